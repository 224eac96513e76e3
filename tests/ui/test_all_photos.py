"""From a folder or a scan to the neurons of one failing photo, in Chromium."""

import time
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber.datasets import read_dataset
from perturber.ui.photos.trial import Trial
from tests.photo_sets import COLOURS
from tests.ui.photo_sets import answers, graded, lost, models, right, state_of
from tests.ui.test_layout import FAULTS

# A curve is drawn again some frames after the window has changed.
RESIZED = """([width, height]) => innerWidth === width && innerHeight === height
    && [...document.querySelectorAll(".curve")].every((box) => !box.offsetParent
        || box.layout?.width === box.clientWidth && box.layout.height === box.clientHeight)"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return graded(tmp_path_factory.mktemp("sets") / "<b>tints", each=4)


@pytest.fixture(scope="module")
def address(photos):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("perturber.nets.runner.Runner.speed_up", lambda *_: None)
        # Feature visualisations would take the time that these tests wait for.
        patch.setattr("perturber.ui.handlers.pictures.Pictures._batched", lambda *_: [])
        perturber.scan(models(), photos, only=["hue", "flip"], output=photos.parent / "scan")
        playground = perturber.serve(models(), scan=photos.parent / "scan", port=0, block=False)
        yield playground.url.rstrip("/")
        playground.stop()


@pytest.fixture
def tab(open_tab):
    tab = open_tab()
    expect(tab["#photo-name"]).to_have_text("blue/0.png")
    return tab


def listed(tab, pane):
    return set(tab[f"#{pane}-tab [data-photo]"].evaluate_all("l => l.map(b => b.dataset.photo)"))


def click_point(tab, pane, number):
    """Plotly takes a click for the point that it has last seen the pointer over."""
    point = tab[f"#{pane}-tab .scatterlayer .point"].nth(number)
    expect(point).to_be_attached()
    box = point.evaluate("point => point.getBoundingClientRect().toJSON()")
    tab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(tab[f"#{pane}-tab .hovertext"].first).to_be_attached()
    tab.page.mouse.down()
    tab.page.mouse.up()


def assert_shows(tab, photos, name, **factors):
    item = next(item for item in read_dataset(photos).items if item.name == name)
    expect(tab["#photo-name"]).to_have_text(name)
    assert tab.state() == state_of(item, **factors)
    assert np.array_equal(tab.pixels(), perturber.render(state_of(item, **factors)))


def assert_laid_out(tab):
    tab.settle()
    tab.page.mouse.move(0, 0)
    for width, height in [(1024, 690), (1280, 600), (1440, 900)]:
        tab.page.set_viewport_size({"width": width, "height": height})
        tab.page.wait_for_function(RESIZED, arg=[width, height])
        assert not tab.page.evaluate(FAULTS), (width, height)


def places(tab, pane):
    """Of each model's points, from left to right."""
    script = "points => points.map(point => point.getBoundingClientRect().x)"
    return np.reshape(tab[f"#{pane}-tab .scatterlayer .point"].evaluate_all(script), (2, -1))


def saved_texts(tab, pane):
    with tab.page.expect_download() as download:
        tab[f"#{pane}-tab .modebar-btn"].dispatch_event("click")
    return [*ElementTree.parse(download.value.path()).getroot().itertext()]


def seed_of_set(tab):
    return tab.page.evaluate(
        """async () => (await import("./assets/photos/photo_set.js"))
            .shared((await import("./assets/store.js")).page.state).seed"""
    )


def test_a_scans_curve_leads_to_a_photos_neurons_and_pixels(tab, photos):
    expect(tab["#scan-ranking button"]).to_have_text(["Shifted hue", "Mirroring"])
    expect(tab["#scan-tab h3 b"]).to_have_text("Hue 60°")
    expect(tab["#scan-tab .scatterlayer .point"]).to_have_count(12)
    x = places(tab, "scan")[0]
    assert 180 * (x - x[0]) / np.ptp(x) == pytest.approx([0, 15, 30, 60, 120, 180], abs=1)
    basis = "Accuracy on 12 photos · 95% Wilson intervals · ImageNet fit"
    expected = {"Accuracy by hue", basis, "plain", "reddish", "Accuracy", "Hue (°)"}
    assert expected <= set(saved_texts(tab, "scan"))
    tab["#scan-tab .curve"].press("ArrowRight")
    expect(tab["#scan-tab h3 b"]).to_have_text("Hue 120°")
    now = answers(photos, hue=120)
    assert listed(tab, "scan") == lost(answers(photos), now)
    assert_laid_out(tab)
    name = tab["#scan-tab [data-photo]"].nth(1).get_attribute("data-photo")
    tab["#scan-tab [data-photo]"].nth(1).click()
    assert_shows(tab, photos, name, hue=120)
    assert [tab.top(row)[0][0] for row in (1, 2)] == now[name]
    expect(tab["#model-1 .maps canvas"].first).to_be_visible()
    assert tab.view()["rows"][0]["channels"][0] == COLOURS.index(now[name][0])
    expect(tab["#photo-answers .answer"].first).to_contain_text(f"→ {now[name][0]}")
    expect(tab["#photo-truth"]).to_have_text(name.partition("/")[0])
    expect(tab["#photo-truth"]).to_be_visible()
    assert_laid_out(tab)

    # Its answers go with the model, the truth or the pixels that they were for.
    said = tab["#photo-answers .answer"]
    tab["#model-1 .model-name"].select_option("reddish")
    expect(said).to_have_count(1)
    assert said.get_attribute("title").startswith("reddish")
    tab["#model-1 .model-name"].select_option("plain")
    for factor in ("truth", "seed", "hue"):
        expect(said).to_have_count(2)
        tab[f"[data-factor={factor}] .reset"].click()
        expect(said).to_have_count(0)
        expect(tab["#photo-truth"]).to_have_text(name.partition("/")[0])
        tab["#undo"].click()

    tab["#photos-back"].click()
    tab["#scan-tab [data-photo]"].nth(1).hover()
    tab["#scan-tab .its-pixels"].nth(1).click()
    expect(tab["#overlays img:visible"]).to_have_count(2)
    tab["#photo-previous"].click()
    assert_shows(tab, photos, min(listed(tab, "scan")), hue=120)
    tab.slide("hue", 10)
    tab["#photo-next"].click()
    assert_shows(tab, photos, name, hue=10)


def test_stepping_keeps_the_sliders_and_no_photos_seed_becomes_the_sets(tab, photos):
    # In one turn of the page, so that the photo is still on its way.
    tab.page.evaluate("""() => {
        document.querySelector("#photo-next").click();
        const slider = document.querySelector("[data-factor=noise] [type=range]");
        slider.value = 0.3;
        slider.dispatchEvent(new Event("input"));
    }""")
    assert_shows(tab, photos, "blue/1.png", noise=0.3)
    tab["[data-factor=seed] .reset"].click()
    assert seed_of_set(tab) == 0
    tab.type("seed", "7")
    assert seed_of_set(tab) == 7
    for name in ("blue/2.png", "blue/3.png"):
        tab["#photo-next"].click()
        assert_shows(tab, photos, name, noise=0.3, seed=7)
    tab["#undo"].click()
    tab["#to-scene"].click()
    assert seed_of_set(tab) == 7

    tab.page.wait_for_url(lambda url: "&photo=&" in url)
    tab.page.reload()
    expect(tab["#photo-count"]).to_have_text("12 photos")
    expect(tab["#photo-number"]).to_be_hidden()
    tab["#photo-next"].click()
    assert_shows(tab, photos, "blue/0.png", noise=0.3, seed=7)


def test_a_chosen_folder_is_stepped_through_tried_and_plotted(tab, photos):
    tab["#photo-next"].click()
    expect(tab["#photo-name"]).to_have_text("blue/1.png")
    tab.choose_file("[data-factor=photo] .folder", photos)
    expect(tab["#photo-name"]).to_have_text("blue/0.png")
    expect(tab["#photos-title"]).to_have_text("<b>tints")
    factors = {"hue": 50, "noise": 0.3}
    for name, value in factors.items():
        tab.slide(name, value)
    tab["#photo-previous"].click()
    assert_shows(tab, photos, "red/3.png", **factors)
    tab["#undo"].click()
    assert_shows(tab, photos, "blue/0.png", **factors)

    tab["#photos-try"].click()
    expect(tab["#trial-status"]).to_contain_text("Click a photo")
    clean, now = answers(photos), answers(photos, **factors)
    figures = [f"{share:.1%}" for share in right(now).mean(axis=0)]
    expect(tab["#trial-tab .shares output"]).to_have_text(figures)
    lead = -100 * np.diff(right(now).mean(axis=0))[0]
    expect(tab["#trial-tab .leads"]).to_contain_text(f"plain is ahead by {lead:.1f}")
    assert listed(tab, "trial") == lost(clean, now)
    expect(tab["#trial-tab .thumbnail img"]).to_have_count(len(lost(clean, now)))
    stale = tab["#trial-tab .stale"]
    tab["#photo-next"].click()
    assert_shows(tab, photos, "blue/1.png", **factors)
    expect(stale).to_be_empty()
    tab.slide("noise", 0)
    expect(stale).to_contain_text("sliders have moved")

    tab["[data-factor=hue] .plot"].click()
    expect(tab["#trial-status"]).to_contain_text("Click a point")
    expect(stale).to_be_empty()
    expect(tab["#trial-tab .scatterlayer .point"]).to_have_count(18)
    click_point(tab, "trial", 2)
    expect(tab["#trial-tab h3 b"]).to_have_text("Hue −90°")
    expect(tab["#trial-status"]).to_contain_text("Click a point")
    assert listed(tab, "trial") == lost(clean, answers(photos, hue=-90))
    assert_laid_out(tab)
    name = tab["#trial-tab [data-photo]"].first.get_attribute("data-photo")
    tab["#trial-tab [data-photo]"].first.click()
    expect(tab["#evidence"]).to_be_hidden()
    assert_shows(tab, photos, name, hue=-90)
    tab["#model-2 .model-name"].select_option("plain")
    tab["#photos-back"].click()
    expect(stale).to_contain_text("models have changed")
    expect(tab["#trial-tab .shares b"]).to_have_text(["plain", "reddish"])


def test_frames_go_on_during_a_trial_which_stops_with_its_photos_so_far(tab, photos, monkeypatch):
    def stall_after_three(trial, _seconds, wait_for_turn):
        if trial.done < 3:
            advance(trial, 0, wait_for_turn)
        else:
            time.sleep(0.2)

    advance = Trial.advance
    monkeypatch.setattr(Trial, "advance", stall_after_three)
    devtools = tab.page.context.new_cdp_session(tab.page)
    data = {"items": [], "files": [str(path) for path in photos.iterdir()], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})
    expect(tab["#photos-title"]).to_have_text("Dropped photos")
    expect(tab["#photo-name"]).to_have_text("blue/0.png")
    tab["[data-tab=sweep]"].click()
    tab["#sweep-measure"].select_option("accuracy")
    expect(tab["#trial-status"]).to_contain_text("3 of 12")
    expect(tab["#trial-tab .curve"]).to_be_visible()
    expect(tab["#trial-tab .basis"]).to_contain_text("3 photos so far")
    expect(tab["#trial-tab .leads"]).to_contain_text("at the end")
    tab.slide("alpha", 0)
    assert not tab.pixels().any()
    tab["#trial-run"].click()
    expect(tab["#trial-tab .leads"]).to_contain_text(
        "Stopped early: these figures are for 3 photos"
    )
    expect(tab["#trial-tab .leads"]).to_contain_text("No clear difference")
    expect(tab["#trial-tab .basis"]).to_contain_text("3 photos, a sample of 12")
    expect(tab["#trial-tab .stale"]).to_contain_text("sliders have moved")

    tab["#trial-along select"].select_option("fit")
    expect(tab["#trial-tab .scatterlayer .point"]).to_have_count(8)
    assert np.diff(np.sort(places(tab, "trial").ravel())).min() > 7  # The width of a point.
    assert any("3 photos so far" in text for text in saved_texts(tab, "trial"))
