"""The overlays and the minimal images, in Chromium."""

import base64
import io
import re

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

MODELS = ["inception-v1", "inception-v1-adversarial-v2"]


def overlays(tab):
    tab.settle()
    expect(tab["#overlays img:visible"]).to_have_count(2)
    urls = tab["#overlays img"].evaluate_all("images => images.map(image => image.src)")
    return [np.array(Image.open(io.BytesIO(base64.b64decode(u.partition(",")[2])))) for u in urls]


def assert_as_the_command(tab, run, folder, *options):
    shown, frame = overlays(tab), tab.export(folder / "frame.png")
    for model, overlay in zip(MODELS, shown, strict=True):
        common = ["--model", model, "--state", frame, "--scale", 2, "-o", folder / "a.png"]
        assert run("explain", "pixels", *common, *options)[0] == 0
        assert np.abs(overlay.astype(int) - np.array(Image.open(folder / "a.png"))).mean() < 0.1


def test_the_overlays_are_those_of_the_frame_that_a_drag_ends_on(tab, run, tmp_path):
    tab[".which-pixels"].click()
    first, top = overlays(tab), tab.top(1)
    assert tab["#overlays .caption"].first.inner_text().startswith(top[0][0])
    # Notes each frame that is painted beside an overlay.
    tab.page.evaluate("""import('./assets/channel.js').then(({ events }) => {
        window.stale = 0;
        const shown = () => document.querySelectorAll('#overlays img:not([hidden])');
        events.addEventListener('frame', () => (stale += shown().length));
    })""")
    tab.drag((0.3, 0.5), (0.6, 0.5))
    assert not np.array_equal(overlays(tab)[0], first[0])
    assert tab.page.evaluate("stale") == 0
    assert_as_the_command(tab, run, tmp_path)


def test_a_link_brings_back_the_method_and_the_neuron(open_tab, run, tmp_path):
    tab = open_tab("view.pixels.method=gradient")
    tab["#pixels-pooling"].select_option("l2")
    tab["#pixels-target"].select_option("1")
    tab["#pixels-outline"].check()
    expect(tab.page).to_have_url(re.compile("outline=True"))
    again = open_tab(tab.page.url.partition("#")[2])
    options = ["--method", "gradient", "--pooling", "l2", "--neuron", "mixed4d:40", "--outline"]
    assert_as_the_command(again, run, tmp_path, *options)
    expect(again["#overlays .judged"].first).to_contain_text("AP")


def test_a_mistake_shows_no_overlay_and_a_refused_value_keeps_it(open_tab):
    tab = open_tab("view.pixels.method=grad-cam&view.pixels.label=<b>no such")
    expect(tab["#overlays .problem"].first).to_contain_text("no class '<b>no such'")
    expect(tab["#overlays img:visible"]).to_have_count(0)
    tab["#pixels-label"].fill("tabby")
    tab.page.keyboard.press("Enter")
    before = overlays(tab)
    tab.type("yaw", "999")
    assert np.array_equal(overlays(tab), before)
    tab["#evidence .close"].click()
    expect(tab[".maps"].first).to_be_visible()


def test_the_minimal_image_is_the_commands(tab, run, tmp_path):
    tab[".minimal-image"].click()
    expect(tab["#minimal-status"]).to_contain_text("Each step")
    assert run("study", "recognition-gap", "-o", tmp_path)[0] == 0
    part = tab["#minimal-tab section"].first
    expect(part).to_contain_text(pd.read_csv(tmp_path / "table.csv")["verdict"][0])
    expect(part.locator("img")).to_have_count(len(pd.read_csv(tmp_path / "chain.csv")))
    tab.slide("hue", 40)
    expect(tab["#minimal-status"]).to_contain_text("scene has changed")


def test_a_checkpoint_never_passes_for_the_finished_variant(tab):
    tab[".which-pixels"].click()
    tab["#model-2 .checkpoint input"].fill("0")
    tab.settle()
    expect(tab["#model-2 .checkpoint output"]).to_be_visible()
    for name in ("search", "minimal"):
        tab[f"[data-tab={name}]"].click()
    expect(tab["#minimal-tab .model-2 b"].first).to_contain_text("adversarial")
    expect(tab["#speech"]).to_contain_text("adversarial v2 @0")
    labels = tab[":is(#evidence, #controls) :is(b, option)"].all_text_contents()
    named = [label for label in labels if "adversarial" in label]
    assert len(named) >= 4
    assert all("adversarial v2 @0" in label for label in named), named
