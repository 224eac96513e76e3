"""The gallery, and scenarios that play themselves, in Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from perturber import State, render
from perturber.studies.scenarios import NEWER, VERDICTS, all_scenarios, scenarios, scenarios_in


def models(tab):
    return tuple(row["model"] for row in tab.view()["rows"])


def play(tab):
    tab["#scenario-play"].click()
    expect(tab["#scenario-play"]).to_have_text("Pause")
    expect(tab["#scenario-play"]).to_have_text("Play", timeout=180_000)


def test_the_gallery_has_every_scenarios_rendered_picture_and_invites_only_once(open_tab):
    tab = open_tab()
    expect(tab["#invitation"]).to_be_visible()
    expect(tab["#gallery img[src]"]).to_have_count(0)
    tab["#show-gallery"].click()
    assert [*map(len, all_scenarios().values())] == [12, 12, 2, 3]
    for name, scenario in (pair for its in all_scenarios().values() for pair in its.items()):
        tab[f"[data-base={scenario.base}]"].click()
        expect(tab["[data-scenario]:visible"]).to_have_count(len(all_scenarios()[scenario.base]))
        card = [scenario.title, scenario.watch, VERDICTS[scenario.verdict()]]
        expect(tab[f"[data-scenario={name}] [data-text]"]).to_have_text(card)
        picture = tab[f"[data-scenario={name}] img"]
        expect(picture).to_have_js_property("naturalWidth", 224)
        png = tab.page.request.get(picture.evaluate("image => image.src")).body()
        state = State(**scenario.state | scenario.thumbnail)
        assert np.array_equal(Image.open(io.BytesIO(png)), render(state))
    expect(open_tab()["#invitation"]).to_be_hidden()


@pytest.mark.parametrize("base", scenarios())
def test_each_scenario_sets_the_page_up_and_its_caption_fits(open_tab, base):
    tab = open_tab("hue=50")
    tab["#show-gallery"].click()
    tab[f"[data-base={base}]"].click()
    tab["[data-scenario]"].first.click()
    for scenario in scenarios()[base].values():
        assert (tab.state(), models(tab)) == (State(**scenario.state), scenario.models)
        expect(tab["#model-1 .group option:checked"]).to_have_text(scenario.neurons)
        for text in (scenario.title, scenario.drag, scenario.watch, scenario.paper, scenario.ours):
            expect(tab["#scenario"]).to_contain_text(text)
        expect(tab["#scenario-verdict"]).to_have_text(VERDICTS[scenario.verdict()])
        expect(tab[".to-drag"].first).to_be_in_viewport()
        for name in tab[".line.to-drag .name"].all_inner_texts():
            assert name in scenario.drag
        assert tab["#scenario"].evaluate("bar => bar.scrollHeight <= bar.clientHeight")
        tab["#scenario-next"].click()
    tab["#scenario .close"].click()
    expect(tab[".to-drag"]).to_have_count(0)


def test_playing_moves_sliders_attacks_and_steps_through_checkpoints(tab):
    tab.open_scenario("upside-down")
    play(tab)
    assert tab.state() == State(roll=180, background="street")
    tab["#undo"].click()
    assert tab.state() == State()

    tab.open_scenario("attack")
    play(tab)
    assert (tab.top(1)[0][0], tab.top(2)[0][0]) == ("Egyptian cat", "German shepherd")
    assert np.array_equal(tab.pixels("#pinned"), render(State()))
    expect(tab["#drift .model-1"]).to_be_visible()

    tab.open_scenario("badger")
    play(tab)
    assert tab.top(1)[0][0] == "badger" != tab.top(2)[0][0]

    tab.open_scenario("checkpoints")
    expect(tab["#pinned"]).to_be_hidden()
    expect(tab["#model-2 .checkpoint output"]).to_have_text("step 0")
    play(tab)
    expect(tab["#model-2 .checkpoint output"]).to_have_text("step 8192")


def test_a_newer_scenario_loads_a_model_that_the_server_was_not_started_with(tab):
    scenario = scenarios_in(NEWER)["dinov2"]
    tab["#show-gallery"].click()
    tab["[data-base=newer]"].click()
    tab["[data-scenario=dinov2]"].click()
    expect(tab["#model-1 .layer"]).to_have_value("layernorm", timeout=300_000)
    assert models(tab) == scenario.models
    expect(tab["#scenario"]).to_contain_text(scenario.ours)
    expect(tab["#scenario .of-paper:visible"]).to_have_count(0)
    assert tab["#scenario"].evaluate("bar => bar.scrollHeight <= bar.clientHeight")


def test_a_play_is_paused_resumed_stopped_and_taken_over(tab):
    def moves_on():
        number = tab["[data-factor=texture] input[type=number]"]
        expect(number).not_to_have_value(number.input_value())

    def at_rest():
        state = tab.state()
        tab.page.wait_for_timeout(1500)
        assert tab.state() == state
        return state

    # A longer move, which cannot end before the test has had its turn.
    slower = """({ page }) => Object.values(page.config.scenarios).flat()
        .forEach(({ steps }) => (steps[0].seconds = 60))"""
    tab.page.evaluate(f"import('./assets/store.js').then({slower})")
    button = tab["#scenario-play"]
    tab.open_scenario("texture-removed")
    button.click()
    moves_on()
    button.click()
    expect(button).to_have_text("Resume")
    paused = at_rest()
    button.click()
    moves_on()
    assert 0 < tab.state().texture < paused.texture < 1
    tab["#scenario-stop"].click()
    assert at_rest() == State()

    button.click()
    moves_on()
    tab.slide("hue", 30)
    expect(button).to_have_text("Play")
    taken = at_rest()
    assert (taken.hue, 0 < taken.texture < 1) == (30, True)


def test_without_inception_the_scenarios_run_on_resnet_and_inceptions_say_why_not(
    open_tab, start_server, tmp_path
):
    with start_server(PERTURBER_WEIGHTS=str(tmp_path), HF_HUB_OFFLINE="1") as address:
        tab = open_tab("hue=50", address)
        tab["#show-gallery"].click()
        expect(tab["[data-base][aria-pressed=true]"]).to_have_text("ResNet-18")
        tab["[data-base=inception-v1]"].click()
        tab["[data-scenario=blur]"].click()
        expect(tab["#notices .problem"]).to_contain_text("inception-v1")
        expect(tab["#scenario"]).to_be_hidden()
        assert tab.state() == State(hue=50)

        tab.open_scenario("attack")
        play(tab)
        assert models(tab) == scenarios()["resnet18"]["attack"].models
        assert (tab.top(1)[0][0], tab.top(2)[0][0]) == ("Egyptian cat", "German shepherd")
        tab.page.close()
