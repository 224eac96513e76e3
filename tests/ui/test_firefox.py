"""The main path through the page, in Firefox. Playwright cannot drive Debian's build."""

import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import perturber
from perturber import State

pytestmark = pytest.mark.browser
FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
# Selenium's scripts run apart from the page, and would import copies of its modules.
SETTLED = """const done = arguments[0], script = document.createElement("script");
addEventListener("settled", ({ detail }) => done(JSON.parse(detail)), { once: true });
script.text = `import("./assets/channel.js").then(channel => channel.settled()).then(shown =>
    dispatchEvent(new CustomEvent("settled", { detail: JSON.stringify(shown.state) })))`;
document.body.append(script)"""
# The file dialog is the system's, so the file goes straight to the field that would open it.
KEEP_FIELD = """HTMLInputElement.prototype.click = function () {
    this.id = 'chosen';
    document.body.append(this);
}"""


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (driver := shutil.which("geckodriver"))):
        pytest.skip("It needs Firefox and geckodriver.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_script_timeout(60)
        browser.set_window_size(1440, 990)
        yield browser


def test_drag_slide_attack_export_and_load_again(firefox, address, tmp_path, inception):
    def until(condition):
        return WebDriverWait(firefox, 60).until(lambda _: condition())

    def part(selector):
        return until(lambda: firefox.find_element(By.CSS_SELECTOR, selector))

    def state():
        return State.from_references(firefox.execute_async_script(SETTLED))

    def pixels():
        url = firefox.execute_script("return document.querySelector('#frame').toDataURL()")
        png = io.BytesIO(base64.b64decode(url.partition(",")[2]))
        return np.array(Image.open(png).convert("RGB"))

    def load():
        firefox.get("about:blank")
        firefox.get(address)
        part("#frame:not([data-frame='0'])")

    load()
    drag = ActionChains(firefox).click_and_hold(part("#frame"))
    drag.move_by_offset(20, 10).move_by_offset(30, 10).release().perform()
    part("[data-factor=texture] [type=range]").send_keys(Keys.PAGE_DOWN)
    moved = state()
    assert moved.yaw < 40 and moved.pitch > 12 and moved.texture == 0.9
    assert np.array_equal(pixels(), perturber.render(moved))
    best = next(perturber.predict(inception, moved).itertuples())
    assert part("#model-1 li").text.split("\n") == [best.label, f"{best.probability:.1%}"]
    assert firefox.execute_script(f"return (\n{FAULTS})()") == []

    part("#attack-target").send_keys("egyptian cat")
    part("#attack-run").click()
    part("#attack-status.succeeded")
    attacked = state()
    assert part("#model-1 li .label").text == "Egyptian cat"
    firefox.save_screenshot(tmp_path / "page.png")

    part("#export").click()
    saved = perturber.load_frame(path := until(lambda: finished_download(tmp_path)))
    assert saved.state == attacked and np.array_equal(saved.pixels, pixels())

    load()
    firefox.execute_script(KEEP_FIELD)
    part("#open").click()
    part("#chosen").send_keys(str(path))
    until(lambda: state() == attacked)
    assert np.array_equal(pixels(), saved.pixels)


def finished_download(folder):
    files = [path for path in folder.glob("*.png") if path.name != "page.png"]
    return files and files[0].stat().st_size and not any(folder.glob("*.part")) and files[0]
