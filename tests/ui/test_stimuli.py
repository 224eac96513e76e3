"""Contours and SVRT on the page, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import State, render
from perturber.sources import source_of
from perturber.state import FACTORS, STIMULUS_FACTORS
from tests.stimuli.observers import loop_finder, untrained
from tests.stimuli.test_sources import OWN
from tests.ui.test_layout import FAULTS, SIZES


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("perturber.nets.runner.Runner.speed_up", lambda *_: None)
        patch.setattr("perturber.ui.handlers.pictures.Pictures._batched", lambda *_: [])
        models = {"loops": loop_finder(), "letters": untrained("abc")}
        playground = perturber.serve(models, images="contour-fixed:4", port=0, block=False)
        yield playground.url.rstrip("/")
        playground.stop()


def marks(tab):
    tab.settle()
    return [mark.inner_text() if mark.is_visible() else "" for mark in tab[".mark"].all()]


def test_only_the_chosen_stimulus_has_controls_and_they_give_pythons_frame(open_tab):
    tab = open_tab("stimulus=none")
    assert not tab.factors() & {*STIMULUS_FACTORS}
    for stimulus in ("svrt-4", "contour"):
        tab["[data-factor=stimulus] select"].select_option(stimulus)
        ignored = source_of(State(stimulus=stimulus)).ignored_factors()
        assert tab.factors() == FACTORS.keys() - ignored.keys() - {"attack"}
    for name, value in OWN.items():
        if name == "line_style":
            tab["[data-factor=line_style] select"].select_option(value)
        else:
            tab.slide(name, value)
    assert np.array_equal(tab.pixels(), render(State(stimulus="contour", **OWN)))
    tab["#to-scene"].click()
    assert np.array_equal(tab.pixels(), render(State()))


def test_the_switch_flips_the_twins_and_their_rule_and_truth(open_tab):
    tab = open_tab("stimulus=contour&stimulus_seed=3&truth=open")
    rule, truth = tab["#stimulus-rule"], tab["[data-factor=truth] input"]
    expect(rule).to_contain_text("do not meet")
    assert marks(tab) == ["✓", "?"]
    tab.page.get_by_role("button", name="closed", exact=True).click()
    assert tab.state() == State(stimulus="contour", stimulus_seed=3, stimulus_class=1)
    expect(truth).to_have_attribute("placeholder", "closed")
    assert marks(tab) == ["✓", "?"]
    tab.slide("gap", 0)
    expect(rule).to_have_text("It has no class, since the gap is 0.")
    expect(truth).to_have_attribute("placeholder", "Unknown")
    assert marks(tab) == ["", ""]
    tab["[data-factor=stimulus] select"].select_option("svrt-1")
    expect(rule).to_have_text("The two shapes are the same.")
    assert marks(tab) == ["?", "?"]


def test_a_plot_of_a_sets_accuracy_leaves_out_the_gaps_without_a_class(open_tab):
    tab = open_tab("stimulus=contour")
    tab["#photo-next"].click()
    expect(tab["#photo-name"]).to_have_text("open/000001")
    tab["#photos-try"].click()
    expect(tab["#trial-tab"]).to_contain_text("Accuracy on 4 images")
    tab["[data-factor=gap] .plot"].click()
    expect(tab["#trial-tab"]).to_contain_text("Left out: gap=0, where the gap is 0.")
    expect(tab["#trial-tab"]).to_contain_text("letters cannot be scored")


@pytest.mark.parametrize("stimulus", ["contour", "svrt-8"])
def test_its_controls_are_laid_out_at_every_size(open_tab, stimulus):
    tab = open_tab(f"stimulus={stimulus}")
    tab["body"].evaluate("body => body.style.fontFamily = 'DejaVu Sans, Verdana, sans-serif'")
    tab.settle()
    for width, height in SIZES:
        tab.page.set_viewport_size({"width": width, "height": height})
        assert not tab.page.evaluate(FAULTS), (width, height)
