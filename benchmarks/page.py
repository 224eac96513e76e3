"""Time the page in Chromium against a real server: `python -m benchmarks.page`.

With `--slow-models`, it times only a drag with ViT-B beside DETR, which it downloads.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from unittest.mock import patch

import psutil
from playwright.sync_api import Page, Playwright, sync_playwright

from benchmarks.bare_chromium import BareTab, bare_tab
from perturber.bench import MODELS, bare_passes
from perturber.explain.attribution.methods import METHODS
from perturber.nets.loading.by_name import load_model

_SETTLED = "import('./assets/channel.js').then(channel => channel.settled())"
_PICTURES_AT = """share => [...document.querySelectorAll('.maps .picture')]
    .every(picture => picture.style.getPropertyValue('--done') >= share)"""
_OVERLAID = "document.querySelectorAll('#overlays img:not([hidden])').length == 2"
_SLOW_MODELS = ("hf/google/vit-base-patch16-224", "hf/facebook/detr-resnet-50")
_WIDTH, _HEIGHT = 1440, 900
_DRAG_SECONDS = 5
_MOVES_A_SECOND = 60


@contextmanager
def playground(cache: str, *arguments: str) -> Iterator[tuple[Page, psutil.Process]]:
    with (
        sync_playwright() as playwright,
        _shown_in(page := new_page(playwright), cache, *arguments) as server,
    ):
        wait_for_first(page, "frame")
        yield page, server


def new_page(playwright: Playwright) -> Page:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    return browser.new_page(viewport={"width": _WIDTH, "height": _HEIGHT})


@contextmanager
def without_playwright(page: Page) -> Iterator[BareTab]:
    """The same address in a second browser, once it has its first answers."""
    browser = page.context.browser
    assert browser
    executable = shutil.which("chromium") or browser.browser_type.executable_path
    with bare_tab(executable, page.url, _WIDTH, _HEIGHT) as tab:
        while not painted(tab, "frame"):
            time.sleep(0.1)
        yield tab


@contextmanager
def _shown_in(page: Page, cache: str, *arguments: str) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", "perturber", "--port", "0", *arguments]
    environment = os.environ | {"PERTURBER_CACHE": cache}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            assert server.stdout
            page.goto(server.stdout.readline().split()[3], wait_until="commit")
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def wait_for_first(page: Page, what: str) -> None:
    """`what` is "scene", or "frame" for a scene with its answers."""
    condition = f"document.querySelector('#frame')?.dataset.{what} > 0"
    page.wait_for_function(condition, polling=20, timeout=0)


def painted(page: Page | BareTab, what: str) -> int:
    return int(page.evaluate(f"document.querySelector('#frame')?.dataset.{what}") or 0)


def wait_until_idle(server: psutil.Process) -> None:
    """Until its exports, its 8-bit models and its pictures are done."""
    while server.cpu_percent(1) > 10 or server.children():
        pass


def drag_rate(page: Page | BareTab, what: str = "frame") -> float:
    """Frames or scenes painted a second while the pointer keeps moving."""
    page.mouse.move(60, 260)
    page.mouse.down()
    first, started = painted(page, what), time.perf_counter()
    while (passed := time.perf_counter() - started) < _DRAG_SECONDS:
        page.mouse.move(60 + 380 * passed / _DRAG_SECONDS, 260)
        time.sleep(-(time.perf_counter() - started) % (1 / _MOVES_A_SECOND))
    rate = (painted(page, what) - first) / (time.perf_counter() - started)
    page.mouse.up()
    page.evaluate(_SETTLED)
    return rate


def slowest_checkpoint(page: Page) -> float:
    """Seconds from moving the slider to the painted frame."""
    slider, times = page.locator("#model-2 .checkpoint input"), []
    for place in range(int(slider.get_attribute("max") or 0) + 1):
        started = time.perf_counter()
        slider.fill(str(place))
        page.evaluate(_SETTLED)
        times.append(time.perf_counter() - started)
    return max(times)


def picture_seconds(page: Page) -> dict[str, float]:
    """Until eight new mixed4a pictures have had a quarter of their steps, and all of them."""
    page.select_option("#model-1 .layer", "mixed4a")
    page.evaluate(_SETTLED)
    page.fill("#model-1 .picker input", "10, 150, 250, 400")
    page.keyboard.press("Enter")
    page.evaluate(_SETTLED)
    started, times = time.perf_counter(), {}
    for name, share in (("pictures_quarter_s", 0.25), ("pictures_done_s", 1)):
        page.wait_for_function(_PICTURES_AT, arg=share, polling=200, timeout=0)
        times[name] = time.perf_counter() - started
    return times


def overlay_seconds(page: Page) -> float:
    """The longest wait of any method, from the end of a drag to both models' overlays."""
    page.click(".which-pixels")
    times = []
    for method in METHODS:
        page.select_option("#pixels-method", method)
        page.wait_for_function(_OVERLAID)
        page.hover("#frame", position={"x": 200, "y": 200})
        page.mouse.down()
        page.mouse.move(260, 260, steps=10)
        started = time.perf_counter()
        page.mouse.up()
        page.wait_for_function(_OVERLAID, polling=20)
        times.append(time.perf_counter() - started)
    page.click("#evidence .close")
    return max(times)


def start_seconds(cache: str) -> dict[str, float]:
    """From the command to the first scene and answers, in a browser that is open already."""
    with sync_playwright() as playwright:
        page = new_page(playwright)
        time.sleep(1)  # The browser is busy for a moment after it opens.
        started, times = time.perf_counter(), {}
        with _shown_in(page, cache):
            page.locator("#controls").wait_for(timeout=0)
            times["page"] = time.perf_counter() - started
            for what in ("scene", "frame"):
                wait_for_first(page, what)
                times[what] = time.perf_counter() - started
    return times


def first_start_seconds(compiles: bool) -> dict[str, float]:
    """With the weights on disk and an empty cache. Numba `compiles` once after each install."""
    with TemporaryDirectory() as cache, patch.dict(os.environ):
        os.environ.update({"NUMBA_CACHE_DIR": cache} if compiles else {})
        name = "first_start_compiling" if compiles else "first_start"
        return {f"{name}_{what}_s": its for what, its in start_seconds(cache).items()}


def drag_figures(page: Page, server: psutil.Process) -> dict[str, float]:
    """Drags and floors take turns, so that a busy spell hits all alike."""
    floor, rounds = floor_timer(), []
    with without_playwright(page) as tab:
        for _ in range(3):
            rates = []
            for dragged in (tab, page):
                wait_until_idle(server)  # It draws the last drag's top classes.
                rates.append(drag_rate(dragged))
            server.suspend()
            rounds.append((*rates, floor()))
            server.resume()
    rate, driven, bare = (median(its) for its in zip(*rounds, strict=True))
    return {
        "floor_ms": bare,
        "drag_fps": rate,
        "drag_over_floor": 1000 / rate / bare,
        "drag_fps_in_playwright": driven,
        "drag_over_floor_in_playwright": 1000 / driven / bare,
    }


def floor_timer() -> Callable[[], float]:
    run = bare_passes([load_model(name) for name in MODELS])
    return lambda: 1000 * median(repeat(run, number=1, repeat=30))


def slow_model_figures(cache: str) -> dict[str, float]:
    with playground(cache, *(f"--model={name}" for name in _SLOW_MODELS)) as (page, _):
        figures = {"scene_fps_while_exporting": drag_rate(page, "scene")}
        page.locator("#status").wait_for(state="hidden", timeout=0)
        figures["scene_fps_in_playwright"] = median(drag_rate(page, "scene") for _ in range(3))
        with without_playwright(page) as tab:
            page.close()  # Or its pictures would take turns with the other tab's drag.
            figures["scene_fps"] = median(drag_rate(tab, "scene") for _ in range(3))
        return figures


def resident_gigabytes(server: psutil.Process) -> float:
    return sum(p.memory_info().rss for p in [server, *server.children(recursive=True)]) / 1e9


def main() -> None:
    with TemporaryDirectory() as cache:
        figures = (slow_model_figures if "--slow-models" in sys.argv else usual_figures)(cache)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


def usual_figures(cache: str) -> dict[str, float]:
    with playground(cache) as (page, server):
        figures = {"scene_fps_while_exporting": drag_rate(page, "scene")}
        wait_until_idle(server)
        figures |= drag_figures(page, server) | {"opened_gb": resident_gigabytes(server)}
        figures["overlay_s"] = overlay_seconds(page)
        figures |= picture_seconds(page)
        page.select_option("#style", "pixel max")
        page.wait_for_function(_PICTURES_AT, arg=0.05, polling=200)
        figures["drag_fps_during_pictures"] = drag_rate(page)
        figures["checkpoint_s"] = slowest_checkpoint(page)
        page.click("#attack-run")
        page.locator("#attack-status.succeeded").wait_for()
        figures["after_attack_gb"] = resident_gigabytes(server)
        page.click("#attack-clear")
        page.select_option("#model-1 .layer", "mixed4b")
        page.evaluate(_SETTLED)
        figures["drag_fps_on_a_new_layer"] = drag_rate(page)
        figures["on_a_new_layer_gb"] = resident_gigabytes(server)
    warm = medians([start_seconds(cache) for _ in range(5)])
    figures |= {f"warm_start_{what}_s": its for what, its in warm.items()}
    figures |= medians([first_start_seconds(compiles=False) for _ in range(3)])
    return figures | first_start_seconds(compiles=True)


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: median(run[name] for run in runs) for name in runs[0]}


if __name__ == "__main__":
    main()
