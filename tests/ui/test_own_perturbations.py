"""A user's perturbations on the page, in a browser."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import State, render
from perturber.export.frames import encode_frame
from perturber.export.links import encode_link
from perturber.plugin_registry import forgetting_new_plugins
from tests.photo_sets import save
from tests.plugin_files import DRAIN, GRAIN, notebook, one_line
from tests.tiny_models import colour_model

FRAGILE = one_line("pixels // 2 if 0 < amount < 0.5 else None if amount else pixels")
RED = "background=%23c86400&distance=5"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    for green in (180, 100, 20):
        save(photos / "red" / f"{green}.png", (200, green, 0))
    with forgetting_new_plugins(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("perturber.nets.runner.Runner.speed_up", lambda *_: None)
        patch.setattr("perturber.ui.models.approximations.Approximations.prepare", lambda *_: None)
        notebook()(DRAIN + FRAGILE)
        models = {"one": colour_model(), "two": colour_model()}
        playground = perturber.serve(models, images=photos, port=0, block=False)
        yield playground.url.rstrip("/")
        playground.stop()


def test_a_slider_draws_the_function_and_a_fault_leaves_the_scene(tab):
    tab.slide("drain", 0.5)
    tab.slide("mine", 0.25)
    expected = render(state := State(drain=0.5, mine=0.25))
    assert np.array_equal(tab.pixels(), expected)
    tab.slide("mine", 0.75)
    expect(tab["#notices"]).to_contain_text("The perturbation mine, at 0.75, must return")
    assert tab.state() == state and np.array_equal(tab.pixels(), expected)
    expect(tab["[data-factor=mine] input[type=number]"]).to_have_value("0.25")
    expect(tab.page).to_have_url(re.compile("mine=0.25"))
    with tab.page.expect_event("load"):  # A server that comes back may have other functions.
        tab.page.evaluate("import('./assets/channel.js').then(it => it.announce('closed'))")
    expect(tab["#frame"]).not_to_have_attribute("data-frame", "0")
    assert tab.state() == state
    tab["[data-reset-group='Your own']"].click()
    assert tab.state() == State()


def test_a_plot_and_a_trial_follow_a_function_that_is_defined_again(open_tab, cell):
    def ask(request):
        script = """async (request) => {
            const { events, send } = await import("./assets/channel.js");
            const { page } = await import("./assets/store.js");
            send({ ...request, state: page.state, view: page.view });
            return new Promise((resolve) => events.addEventListener(request.type,
                ({ detail }) => detail.done === detail.total && resolve(detail)));
        }"""
        return tab.page.evaluate(script, request)

    def results():
        along = {"name": "drain", "low": 0, "high": 1}
        plot = ask({"type": "sweep", "factors": [along], "track": "red", "measure": "class"})
        trial = ask({"type": "trial", "set": "given", "along": along})
        shares = [round(3 * point["shares"][0]["value"]) for point in trial["points"]]
        return plot["figure"]["data"][0]["y"][-1] > 0.5, shares

    tab = open_tab(RED)
    cell(DRAIN)
    assert results() == (False, [3, 2, 2, 1, 1, 0])
    cell("LEFT = 1.0\ndef scaled(channel, share): return channel * (LEFT - share / 3)")
    assert results() == (True, [3, 3, 2, 2, 2, 2])


def test_a_frame_and_a_link_open_without_their_plugin(open_tab, tmp_path):
    with forgetting_new_plugins():
        notebook()(GRAIN)
        state = State(grain=40, drain=0.5)
        pixels, link = render(state), encode_link(state, {})
        perturber.save_frame(state, tmp_path / "a.png")
    tab = open_tab(link)
    expect(tab["#notices"]).to_contain_text("The perturbation grain is not loaded")
    assert tab.state() == State(drain=0.5)

    tab.choose_file("#open", tmp_path / "a.png")
    expect(tab["#difference"]).to_contain_text("The perturbation grain is not loaded")
    assert np.array_equal(tab.pixels(), pixels)
    again = replace(perturber.load_frame(tab.export(tmp_path / "b.png")), models=())
    assert encode_frame(again) == (tmp_path / "a.png").read_bytes()
    tab.slide("hue", 30)
    expect(tab["#notices"]).to_contain_text("now drawn without grain")
    assert np.array_equal(tab.pixels(), render(State(drain=0.5, hue=30)))
    tab["#undo"].click()
    assert np.array_equal(tab.pixels(), pixels)
