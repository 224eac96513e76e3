"""Undo and redo, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from perturber import State, render


def test_each_gesture_is_one_step_back_and_one_forward(tab):
    keyboard = tab.page.keyboard

    def drag_a_slider():
        box = tab["[data-factor=hue] input[type=range]"].bounding_box()
        tab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        tab.page.mouse.down()
        tab.page.mouse.move(box["x"] + box["width"] * 0.6, box["y"], steps=10)
        tab.page.mouse.up()

    def hold_a_key():
        tab["[data-factor=roll] input[type=range]"].focus()
        for _ in range(5):
            keyboard.down("ArrowRight")
        keyboard.up("ArrowRight")

    def attack():
        tab["#attack-target"].fill("Egyptian cat")
        tab["#attack-run"].click()
        expect(tab["#attack-status.succeeded"]).not_to_contain_text("after 1 step")

    def shown():
        return tab.state(), tab["#model-2 .model-name"].input_value()

    expect(tab["#undo"]).to_be_disabled()
    seen = [shown()]
    for gesture in [
        lambda: tab.drag((0.5, 0.5), (0.6, 0.55)),
        lambda: tab.drag((0.5, 0.5), (0.55, 0.5)),
        drag_a_slider,
        hold_a_key,
        lambda: tab.type("pitch", "12"),
        lambda: tab["#model-2 .model-name"].select_option("resnet18"),
        attack,
        tab["#reset-all"].click,
    ]:
        gesture()
        seen.append(shown())
    assert len(set(seen)) == len(seen)
    for at, earlier in enumerate(seen[-2::-1]):
        keyboard.press(["Control+z", "Meta+z"][at % 2])
        assert shown() == earlier
    assert np.array_equal(tab.pixels(), render(State()))
    expect(tab["#undo"]).to_be_disabled()
    for at, later in enumerate(seen[1:]):
        keyboard.press(["Control+Shift+Z", "Control+y", "Meta+Shift+Z"][at % 3])
        assert shown() == later
    expect(tab["#redo"]).to_be_disabled()


def test_changes_made_while_a_refused_frame_is_on_its_way_are_kept(open_tab):
    tab = open_tab("hue=9")
    tab.settle()
    tab.page.evaluate(
        """import("./assets/store.js").then(({ setFactors, setView }) => {
            setFactors({ pitch: 900 });
            setFactors({ yaw: 20 });
            setView({ scores: "logit" });
        })"""
    )
    assert tab.state() == State(hue=9, yaw=20)
    assert tab.view()["scores"] == "logit"


def test_a_new_change_ends_the_future_but_a_refused_one_does_not(tab):
    tab.slide("hue", 10)
    tab.slide("hue", 20)
    tab["#undo"].click()
    assert tab.state() == State(hue=10)
    tab.type("pitch", "900")
    expect(tab["#notices"]).to_contain_text("from -90 to 90")
    tab["#redo"].click()
    assert tab.state() == State(hue=20)
    tab["#undo"].click()
    tab.slide("roll", 5)
    expect(tab["#redo"]).to_be_disabled()
    tab["#undo"].click()
    assert tab.state() == State(hue=10)


def test_text_fields_keep_their_own_undo(tab):
    tab.slide("hue", 10)
    for selector in ("#attack-target", "[data-factor=roll] input[type=number]"):
        field = tab[selector]
        before = field.input_value()
        # One key, since Chromium splits its undo where a frame is painted between two.
        field.press("1")
        expect(field).not_to_have_value(before)
        field.press("Control+z")
        expect(field).to_have_value(before)
        assert tab.state() == State(hue=10)
    tab.type("roll", "7")
    tab.page.keyboard.press("Control+z")
    assert tab.state() == State(hue=10)


def test_the_history_keeps_the_last_200_steps(tab):
    tab["[data-factor=seed] input[type=range]"].evaluate(
        """slider => {
            for (let seed = 1; seed <= 250; seed++) {
                slider.value = seed;
                for (const type of ["input", "change"]) {
                    slider.dispatchEvent(new Event(type, { bubbles: true }));
                }
            }
            for (let press = 0; press < 250; press++) document.querySelector("#undo").click();
        }"""
    )
    assert tab.state() == State(seed=50)


def test_undoing_the_overlays_returns_to_the_tab_before(tab):
    tab["#tray"].click()
    tab["[data-tab=pixels]"].click()
    tab["#undo"].click()
    expect(tab["#tray-tab"]).to_be_visible()


def test_a_scenario_shows_its_views_and_plays_as_one_step_whatever_is_pressed(open_tab):
    tab = open_tab("view.hidden=neurons")
    tab["#show-gallery"].click()
    tab["[data-scenario=blur]"].click()
    expect(tab[".maps"].first).to_be_visible()
    start, split = tab.state(), tab["[data-factor=frequency_sigma] input[type=number]"]
    tab["#scenario-play"].click()
    expect(split).not_to_have_value("0.1")
    tab.page.keyboard.press("Tab")
    expect(split).to_have_value("4")
    tab["#undo"].click()
    assert tab.state() == start


@pytest.mark.parametrize("button", ["#attack-run", "#scenario-play"])
def test_an_attack_is_one_step_whatever_is_pressed_meanwhile(tab, button):
    tab.open_scenario("badger")
    start = tab.state()
    tab[button].click()
    expect(tab["#attack-status"]).to_contain_text("step")
    while not tab["#attack-status.succeeded"].count():
        tab.page.keyboard.press("Escape")
        tab.page.wait_for_timeout(50)
    tab.slide("hue", 10)
    attacked = tab.state().replace(hue=0)
    for earlier in (attacked, start):
        tab["#undo"].click()
        assert tab.state() == earlier


@pytest.mark.parametrize("button", ["#scenario-next", "#undo"])
def test_a_drag_ends_when_its_scene_is_replaced(tab, button):
    tab.open_scenario("blur")
    tab["#frame"].hover(position={"x": 50, "y": 50})
    box, mouse = tab["#frame"].bounding_box(), tab.page.mouse
    mouse.down()
    mouse.move(box["x"] + 120, box["y"] + 50)
    tab[button].press("Enter")
    replaced = tab.state()
    mouse.move(box["x"] + 130, box["y"] + 50)
    mouse.up()
    assert tab.state() == replaced
    assert replaced.yaw == State().yaw
