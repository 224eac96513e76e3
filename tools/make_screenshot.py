"""Make the page's pictures in Chromium: `python -m tools.make_screenshot [FOLDER]`.

With `--tasks`, it makes only the one of DETR beside DINOv2, which downloads both.

The moving one is a screenshot for each small step of the real page, so it is as smooth from a slow
machine as from a fast one. Its pace is therefore no measure of the page's speed.
"""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.page import new_page, playground
from perturber import State, render, serve
from perturber.datasets.views import VIEWS
from perturber.disk.files import SHIPPED
from perturber.state import BACKGROUNDS, OBJECTS

MOST_BYTES = 3_000_000
_SIZE = (1152, 720)
_STEP_MS, _REST_MS = 80, 1500
_SETTLED = "import('./assets/channel.js').then(channel => channel.settled())"
Shot = tuple[Image.Image, int]  # With how long it shows.


def shot(page: Page, milliseconds: int = _STEP_MS) -> Shot:
    page.evaluate(_SETTLED)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return picture.resize(_SIZE, Image.Resampling.LANCZOS), milliseconds


def rest(page: Page) -> Shot:
    """With every feature visualisation finished."""
    page.mouse.move(0, 0)
    page.evaluate(_SETTLED)
    page.locator("#status").wait_for(state="hidden", timeout=0)
    page.wait_for_timeout(1000)
    busy = "[...document.querySelectorAll('#stage [aria-busy=true]')].some(b => b.offsetParent)"
    page.wait_for_function(f"!{busy}", polling=200, timeout=0)
    return shot(page, _REST_MS)


def slide(page: Page, factor: str, start: float, end: float, steps: int) -> Iterator[Shot]:
    line = page.locator(f"[data-factor={factor}]")
    if not line.is_visible():
        tab = page.locator("[data-group]", has=line).get_attribute("data-in-tab")
        page.click(f"[data-controls={tab}]")
    for share in np.linspace(0, np.pi, steps + 1)[1:]:
        value = start + (end - start) * (1 - np.cos(share)) / 2
        digits = 0 if abs(end - start) > 1 else 2
        page.fill(f"[data-factor={factor}] input[type=range]", f"{round(value, digits) + 0:g}")
        page.evaluate("document.activeElement.blur()")
        yield shot(page)


def open_scenario(page: Page, name: str) -> Shot:
    if not page.is_visible("#gallery"):
        page.click("#show-gallery")
    page.click(f"[data-scenario={name}]")
    return rest(page)


def tour(page: Page, still: Path) -> Iterator[Shot]:
    """Orbits, takes two scenarios, and saves `still` under attack on the way."""
    yield rest(page)
    yield from slide(page, "yaw", 45, -45, 18)
    page.click("#show-gallery")
    page.wait_for_function("[...document.querySelectorAll('#gallery img')].every(i => i.complete)")
    yield rest(page)
    yield open_scenario(page, "dog-to-cat")
    yield from slide(page, "texture_morph", 0, 1, 18)
    yield rest(page)
    yield open_scenario(page, "attack")
    while not page.is_visible("#attack-status.succeeded"):
        page.click("#attack-step")
        page.locator("#attack-step[aria-disabled=false]").wait_for(timeout=0)
        page.mouse.move(0, 0)
        page.evaluate(_SETTLED)
        page.locator("#changes[aria-busy=false]").wait_for(timeout=0)
        yield shot(page, _REST_MS // 3)
    yield rest(page)[0], 2 * _REST_MS
    page.screenshot(path=still)


def save_renders(folder: Path, every: int = 2) -> Path:
    """Class folders of the built-in objects, which stand in for photos."""
    for name in OBJECTS:
        (folder / name).mkdir(parents=True)
        for number, view in enumerate(VIEWS[::every]):
            background = BACKGROUNDS[number % len(BACKGROUNDS)]
            frame = render(State(object=name, background=background, **view))
            Image.fromarray(frame).save(folder / name / f"{background}-{number}.png")
    return folder


def accuracy_plot(page: Page, renders: Path, still: Path) -> None:
    """Accuracy along a corruption, with the photos that flipped at one of its points."""
    page.goto(page.url.partition("#")[0] + "#corruption=gaussian_noise&severity=2")
    page.reload()
    page.wait_for_function("document.querySelector('#frame')?.dataset.frame > 0")
    with page.expect_file_chooser() as chooser:
        page.click("[data-factor=photo] .folder")
    chooser.value.set_files(renders)
    page.locator("#to-scene").wait_for()
    page.click("#photos-try")
    page.select_option("#trial-along select", "severity")
    page.locator("#trial-status", has_text="Click a point").wait_for(timeout=0)
    page.wait_for_function("!document.querySelector('.thumbnail:empty')", timeout=0)
    page.evaluate("document.activeElement.blur()")
    rest(page)
    page.screenshot(path=still)


def other_tasks(still: Path) -> None:
    """A detector beside an embedding, without the controls."""
    models = ["hf/facebook/detr-resnet-50", "hf/facebook/dinov2-small"]
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        renders = save_renders(Path(scratch, "renders"), every=7)
        server = serve(models, images=renders, port=0, block=False, browser=False)
        try:
            page = new_page(playwright)
            page.goto(f"{server.url}#corruption=snow&severity=2&view.hidden=controls")
            page.locator("#indexing", has_text=re.compile(r"^\d+ photos")).wait_for(timeout=0)
            page.locator("#model-2 .neighbours[aria-busy=false]").wait_for(timeout=0)
            page.wait_for_timeout(2000)
            page.screenshot(path=still, quality=85)
        finally:
            server.stop()


def main() -> None:
    folders = [Path(argument) for argument in sys.argv[1:] if argument != "--tasks"]
    folder = folders[0] if folders else SHIPPED / "docs" / "images"
    if "--tasks" in sys.argv:
        return other_tasks(folder / "tasks.jpg")
    with TemporaryDirectory() as cache, playground(cache) as (page, _):
        (first, *others), times = zip(*tour(page, folder / "playground.png"), strict=True)
        accuracy_plot(page, save_renders(Path(cache, "renders")), folder / "all-photos.png")
    movie = folder / "playground.webp"
    first.save(movie, save_all=True, append_images=others, duration=times, loop=0, quality=75)
    if movie.stat().st_size > MOST_BYTES:
        sys.exit(f"{movie} is over {MOST_BYTES / 1e6:g} MB. Take fewer steps.")


if __name__ == "__main__":
    main()
