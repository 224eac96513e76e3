"""The playground in a browser, as a user handles it."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from perturber import State

REVEAL = """selector => {
    let part, more = document.querySelector("#more");
    try { part = document.querySelector(selector); } catch {}
    if (more?.popover) more.togglePopover(more.contains(part));
    const group = part?.closest("[data-group]");
    if (!group || group.hidden) return;
    const isBasics = document.querySelector("#controls").dataset.shown === "Basics";
    if (group.matches(".elsewhere") || (isBasics && !part.closest(".basic")))
        document.querySelector(`[data-controls="${group.dataset.inTab}"]`).onclick?.();
}"""


class Tab:
    def __init__(self, page, url, wait=True):
        self.page = page
        page.set_default_timeout(60_000)
        page.goto(url)
        painted = "data-frame" if wait else "data-scene"
        expect(page.locator("#frame")).not_to_have_attribute(painted, "0")

    def __getitem__(self, selector):
        """It first opens the tab of the controls, or the menu, that holds the element."""
        self.page.evaluate(REVEAL, selector)
        return self.page.locator(selector)

    def settle(self):
        self.page.evaluate("import('./assets/channel.js').then(channel => channel.settled())")

    def state(self):
        self.settle()
        script = "import('./assets/store.js').then(store => store.page.state)"
        return State.from_references(self.page.evaluate(script))

    def view(self):
        self.settle()
        return self.page.evaluate("import('./assets/store.js').then(store => store.page.view)")

    def pixels(self, canvas="#frame"):
        self.settle()
        return self.canvas(canvas)

    def canvas(self, canvas="#frame"):
        url = self[canvas].evaluate("canvas => canvas.toDataURL()")
        png = io.BytesIO(base64.b64decode(url.partition(",")[2]))
        return np.array(Image.open(png).convert("RGB"))

    def top(self, row):
        """Each line of a model's top five, as its label and its score."""
        self.settle()
        lines = self[f"#model-{row} li"].all_inner_texts()
        return [tuple(line.splitlines()) for line in lines]

    def factors(self, selector="[data-factor]"):
        """Those whose lines show under any tab of the controls."""
        self.settle()
        found = set()
        for button in self.page.locator("[data-controls]:visible").all():
            button.click()
            lines = self.page.locator(f"{selector}:visible")
            found.update(lines.evaluate_all("all => all.map(line => line.dataset.factor)"))
        return found

    def drag(self, start, end, button="left"):
        """Places are shares of the frame's side."""
        box, mouse = self["#frame"].bounding_box(), self.page.mouse
        first, last = (
            (box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)
        )
        mouse.move(*first)
        mouse.down(button=button)
        mouse.move(*last, steps=25)
        mouse.up(button=button)

    def slide(self, factor, value):
        self[f"[data-factor={factor}] input[type=range]"].fill(str(value))

    def type(self, factor, text):
        self[f"[data-factor={factor}] input[type=number]"].fill(text)
        self.page.keyboard.press("Enter")

    def open_scenario(self, name):
        self["#show-gallery"].click()
        self[f"[data-scenario={name}]"].click()

    def choose_file(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self[button].click()
        chooser.value.set_files(path)

    def export(self, path):
        with self.page.expect_download() as download:
            self["#export"].click()
        download.value.save_as(path)
        return path
