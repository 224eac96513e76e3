"""What the page shows is true of its source, its truth and its models, in Chromium."""

import re

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import perturber
from perturber import State
from perturber.export.frames import SavedFrame, write_frame
from perturber.sources.effects import without_effect
from perturber.state import FACTORS
from tests.ui.odd_models import odd_models

# Holds the server's replies of one type back, until `release()`.
HOLD = """async (type) => {
    const { events } = await import("./assets/channel.js");
    const dispatch = events.dispatchEvent.bind(events);
    window.held = [];
    events.dispatchEvent = (event) => (event.type === type ? held.push(event) : dispatch(event));
    window.release = () => held.splice(0).forEach(dispatch);
}"""


@pytest.fixture(scope="module")
def address():
    playground = perturber.serve(odd_models(), port=0, block=False)
    yield playground.url.rstrip("/")
    playground.stop()


@pytest.fixture
def show_photo(tmp_path):
    def show(tab, colour=(200, 30, 30)):
        name = f"photo-{'-'.join(map(str, colour))}.png"
        photo = Image.new("RGB", (224, 224), colour)
        photo.paste((0, 0, 0), (0, 0, 64, 64))  # A search takes no flat picture.
        photo.save(tmp_path / name)
        tab.choose_file("[data-factor=photo] .upload", tmp_path / name)
        expect(tab["[data-factor=photo]"]).to_contain_text(name)
        tab.settle()

    return show


def state_truth(tab, text):
    tab["[data-factor=truth] input"].fill(text)
    tab.page.keyboard.press("Enter")
    tab.settle()


def marks(tab):
    tab.settle()
    return [mark.inner_text() if mark.is_visible() else "" for mark in tab[".mark"].all()]


def factors(tab, selector):
    return set(tab[selector].evaluate_all("all => all.map(one => one.dataset.factor ?? one.value)"))


def test_only_what_acts_on_the_source_is_offered(open_tab, show_photo):
    tab = open_tab("roll=30")
    assert factors(tab, ".line.idle") == without_effect(State()).keys()
    tab["[data-factor=occluder_x] .name"].hover()
    expect(tab["#tip"]).to_contain_text("since occluder_size is 0")
    show_photo(tab)
    idle = without_effect(tab.state())
    acting = FACTORS.keys() - idle.keys() - {"attack"}
    assert tab.factors("[data-factor]:not(.idle)") == acting
    expect(tab["[data-group=Camera]"]).to_be_hidden()
    assert factors(tab, "#sweep-x option:enabled") == acting - {"photo", "truth", "shader"}
    ticked = tab["#search-summary"].text_content().removeprefix("Over ").split(", ")
    assert len(ticked) > 3 and set(ticked) <= acting
    tab["#to-scene"].click()
    assert tab.state() == State(roll=30)
    expect(tab["#search-summary"]).to_contain_text("yaw")


def test_the_truth_marks_each_model_and_stays_with_its_photo(open_tab, show_photo):
    tab = open_tab("view.model2=cats")
    show_photo(tab)
    assert marks(tab) == ["", ""]
    for truth, expected in {"red": ["✓", "?"], "goldfish": ["?", "✕"], "gren": ["?", "?"]}.items():
        state_truth(tab, truth)
        assert marks(tab) == expected
    expect(tab["#notices"]).to_contain_text("Did you mean 'green'?")
    state_truth(tab, "any cat")
    expect(tab["#notices"]).to_be_empty()
    expect(tab.page).to_have_url(re.compile("truth=any%20cat"))
    assert marks(open_tab(tab.page.url.partition("#")[2])) == ["?", "✓"]
    show_photo(tab, (30, 200, 30))
    assert (tab.state().truth, marks(tab)) == ("", ["", ""])
    tab["#undo"].click()
    assert tab.state().truth == "any cat"


def test_stating_the_truth_keeps_an_opened_frames_pixels(tab, tmp_path):
    old = SavedFrame(State(), perturber.render(State(background="#ff0000", distance=5)))
    write_frame(old, tmp_path / "old.png")
    tab.choose_file("#open", tmp_path / "old.png")
    expect(tab["#difference"]).to_contain_text("saved pixels")
    state_truth(tab, "red")
    assert marks(tab) == ["✓", "✓"]
    again = perturber.load_frame(tab.export(tmp_path / "again.png"))
    assert again.state.truth == "red" and (again.pixels == old.pixels).all()


def test_without_a_truth_each_result_is_a_change_of_answer(tab, show_photo):
    show_photo(tab)
    expect(tab["#find"]).to_have_text("Find a change")
    tab["#find"].click()
    expect(tab["#finds li"]).not_to_have_count(0)
    assert not re.search("fail|los[est]", tab["#evidence"].inner_text(), re.IGNORECASE)
    for name in ("search", "minimal", "sweep"):
        tab[f"[data-tab={name}]"].click()
        expect(tab[f"#{name}-notes"]).to_contain_text("change of answer")
    expect(tab["#plot .ytitle"]).to_have_text("Probability of red")
    tab["#sweep-notes button"].click()
    tab.page.keyboard.type("green\n")
    expect(tab["#plot .ytitle"]).to_have_text("Probability of green")
    expect(tab["#sweep-notes"]).not_to_contain_text("change of answer")
    expect(tab["#finds li"]).to_have_count(0)
    expect(tab["#find"]).to_have_text("Find a failure")


def test_an_attack_is_not_called_more_than_it_is(open_tab, show_photo):
    tab = open_tab("view.model1=cats")
    show_photo(tab, (104, 100, 94))
    tab["#attack-target"].fill("tabby")
    tab["#attack-run"].click()
    expect(tab["#attack-remark"]).to_contain_text("on top already")
    assert tab.state().attack is None
    expect(tab["#attack-status.succeeded"]).to_have_count(0)
    tab["#attack-target"].fill("")
    tab["#attack-run"].click()
    expect(tab["#attack-remark"]).to_contain_text("still any cat")
    assert tab.top(1)[0][0] == "Persian cat"
    tab["#attack-leave"].click()
    expect(tab["#attack-status.succeeded"]).to_contain_text("goldfish")
    expect(tab["#attack-leave"]).to_be_hidden()
    tab["#attack-model"].select_option("1")
    expect(tab["#attack-status"]).not_to_contain_text("goldfish")
    tab["#attack-model"].select_option("0")
    show_photo(tab, (0, 0, 0))  # The ReLU passes no gradient on.
    tab["#attack-run"].click()
    expect(tab["#attack-status"]).to_contain_text("Stalled after 1 step")
    expect(tab["#attack-run"]).to_have_text("Run")


def test_what_is_not_a_number_is_named_and_the_other_model_goes_on(tab, show_photo):
    show_photo(tab)
    tab["#pin"].click()
    tab.slide("hue", -120)
    assert (tab.top(1)[0][0], tab.top(2)) == ("blue", [])
    expect(tab["#model-2 .no-answer"]).to_be_visible()
    expect(tab["#model-2 .top-picture"]).to_be_hidden()
    expect(tab["#model-2 figcaption span"]).to_have_text(["not a number"] * 3)
    expect(tab["#drift-gaps"]).to_have_text(re.compile("^Second model: no number in"))
    expect(tab["#drift .model-2 circle"]).to_have_count(0)
    tab["#model-2 .maps button"].first.click()
    expect(tab["#portrait .status"]).to_contain_text("not a number")
    tab.page.keyboard.press("Escape")
    tab[".minimal-image"].click()
    expect(tab["#minimal-tab .model-2 .verdict"]).to_contain_text("not a number")
    expect(tab["#minimal-tab .model-1 .verdict"]).to_contain_text("blue")
    tab["[data-tab=pixels]"].click()
    expect(tab["#overlays .model-2 .problem"]).to_contain_text("not a number")
    expect(tab["#overlays img:visible"]).to_have_count(1)

    tab["[data-factor=hue] .plot"].click()
    tab["#sweep-measure"].select_option("top")
    expect(tab["#plot .ytitle"]).to_contain_text("top class")
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    sound, fragile = tab["#plot"].evaluate("plot => plot.data.map(trace => trace.y)")
    assert None not in sound and 0 < fragile.count(None) < 41
    expect(tab["#sweep-notes"]).to_have_text(
        f"fragile gives no number at {fragile.count(None)} of 41 points.", use_inner_text=True
    )
    tab.slide("hue", 0)
    assert tab.top(2)[0][0] == "red"


def test_results_stay_with_the_model_that_made_them(tab, show_photo, tmp_path):
    show_photo(tab)
    tab["#find"].click()
    expect(tab["#finds li"]).not_to_have_count(0)
    tab["[data-factor=alpha] .plot"].click()
    neuron = tab["#sweep-measure option"].nth(2).get_attribute("value")
    tab["#sweep-measure"].select_option(neuron)
    expect(tab["#sweep-notes"]).to_contain_text("fragile has no such neuron")
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    expect(tab["#plot .ytitle"]).to_have_text(f"Response of {neuron}")
    plotted = tab["#plot"].evaluate("plot => plot.data[0].y")

    tab["#pin"].click()
    expect(tab["#drift circle"]).not_to_have_count(0)
    tab.page.evaluate(HOLD, "changes")
    tab.slide("hue", 60)
    tab.page.wait_for_function("held.length")
    # The old model's reply lands after the change, and before the next request.
    tab["#model-1 .model-name"].evaluate(
        "menu => (menu.value = 'cats', menu.onchange(), release())"
    )
    tab.settle()
    expect(tab["#drift circle, #ranking li, #finds li"]).to_have_count(0)

    def exported(kind):
        with tab.page.expect_download() as download:
            tab["#sweep-export"].select_option(kind)
        return download.value.path()

    rows = pd.read_csv(exported(".csv")).set_index("model")[neuron]
    assert rows["colours"].tolist() == pytest.approx(plotted, abs=1e-4)
    assert rows["fragile"].isna().all()
    report = exported(".html").read_text("utf-8")
    assert f"Response of {neuron}" in report and "Probability of red" not in report
