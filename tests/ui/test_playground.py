"""The scene, its controls and its files, in Chromium."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from perturber import State, load_frame, render
from perturber.export.frames import SavedFrame, write_frame
from perturber.factors import Number
from perturber.state import FACTORS, STIMULUS_FACTORS


def test_drag_slide_attack_export_and_load_again(open_tab, tmp_path):
    tab = open_tab()
    seen = [(tab.top(1), tab.top(2))]
    tab.drag((0.5, 0.5), (0.6, 0.55))
    seen.append((tab.top(1), tab.top(2)))
    tab.slide("texture", 0.8)
    seen.append((tab.top(1), tab.top(2)))
    for row in (0, 1):
        assert seen[0][row] != seen[1][row] != seen[2][row]
    clean = tab.pixels()

    tab["#attack-target"].fill("egyptian cat")
    tab["#attack-run"].click()
    expect(tab["#attack-status.succeeded"]).to_contain_text("Egyptian cat")
    assert tab.top(1)[0][0] == "Egyptian cat"
    assert 0 < np.abs(tab.pixels().astype(int) - clean).max() <= 8

    saved = load_frame(tab.export(tmp_path / "frame.png"))
    assert np.array_equal(saved.pixels, tab.pixels())
    assert saved.state == tab.state()

    other = open_tab()
    other.choose_file("#open", tmp_path / "frame.png")
    expect(other["#attack-clear"]).to_be_enabled()
    assert np.array_equal(other.pixels(), saved.pixels)
    assert (other.state(), other.top(1), other.top(2)) == (saved.state, tab.top(1), tab.top(2))


def test_the_last_frame_painted_is_the_last_state(tab):
    tab.drag((0.9, 0.2), (0.1, 0.6))
    state = tab.state()
    assert state.yaw != 45
    assert state.pitch > 10
    assert np.array_equal(tab.pixels(), render(state))


def test_the_wheel_zooms_and_the_right_button_or_shift_pans(tab):
    tab.drag((0.5, 0.5), (0.7, 0.5), "right")
    tab.page.keyboard.down("Shift")
    tab.drag((0.5, 0.5), (0.5, 0.4))
    tab.page.keyboard.up("Shift")
    tab.page.mouse.wheel(0, 300)
    expect(tab["[data-factor=distance]"]).to_contain_class("changed")
    state = tab.state()
    assert (state.pan_x, state.pan_y, state.yaw) == pytest.approx((0.2, 0.1, 45), abs=0.005)
    assert state.distance > 1


def test_the_occluder_is_dragged_on_the_frame(open_tab):
    tab = open_tab("occluder_size=0.3")
    tab.drag((0.55, 0.5), (0.25, 0.7))
    state = tab.state()
    assert (state.occluder_x, state.occluder_y, state.yaw) == pytest.approx((0.2, 0.7, 45), 0.02)

    tab["#reset-all"].click()
    tab.slide("occluder_share", 0.5)
    tab.settle()
    tab.drag((0.6, 0.5), (0.5, 0.6))
    tab["#frame"].press("d")
    state = tab.state()
    assert (state.occluder_x, state.occluder_y, state.yaw) == pytest.approx((0.425, 0.6, 45), 0.02)


def test_every_factor_has_a_control_that_gives_pythons_frame(tab):
    shown = tab["[data-factor]"].evaluate_all("lines => lines.map(line => line.dataset.factor)")
    assert {*shown, "attack"} == FACTORS.keys()
    values = {
        name: round(getattr(State(), name) + factor.step * (-3 if factor.high == 1 else 3), 2)
        for name, factor in FACTORS.items()
        if isinstance(factor, Number) and name not in STIMULUS_FACTORS
    }
    values = {name: min(abs(value), FACTORS[name].high) for name, value in values.items()}
    for name, value in values.items():
        tab.slide(name, f"{value:g}")
    choices = {"object": "racecar", "background": "snow", "up_axis": "z", "corruption": "fog"}
    for name, value in choices.items():
        tab[f"[data-factor={name}] select"].select_option(values.setdefault(name, value))
    assert np.array_equal(tab.pixels(), render(State(**values)))


def test_a_slider_a_group_and_everything_are_reset(open_tab):
    tab = open_tab("yaw=0&roll=9&pitch=0&hue=40")
    tab["[data-factor=yaw] .reset"].click()
    assert tab.state() == State(roll=9, pitch=0, hue=40)
    tab["[data-reset-group=Camera]"].click()
    assert tab.state() == State(hue=40)
    tab["#reset-all"].click()
    assert np.array_equal(tab.pixels(), render(State()))


def test_the_address_holds_the_state_and_tabs_stay_apart(open_tab):
    first = open_tab()
    first["#attack-step"].click()
    expect(first["#attack-status"]).to_contain_text("after 1 step")
    first.slide("patch_grid", 3)
    expect(first.page).to_have_url(re.compile("patch_grid=3"))
    before = first.pixels()
    second = open_tab(first.page.url.partition("#")[2])
    assert second.state().attack
    assert np.array_equal(second.pixels(), before)
    second["#reset-all"].click()
    assert second.state() == State()
    first.slide("patch_grid", 2)
    first.slide("patch_grid", 3)
    assert np.array_equal(first.pixels(), before)


def test_an_attack_that_cannot_work_is_cancelled(tab):
    tab["#attack-norm"].select_option("l2")
    tab["#attack-eps"].fill("0.01")
    tab["#attack-run"].click()
    expect(tab["#attack-status"]).to_contain_text("No success")
    tab.page.get_by_role("button", name="Cancel").click()
    expect(tab["#attack-status"]).to_contain_text("Cancelled")
    expect(tab["#attack-step"]).to_be_enabled()


def test_a_mistaken_shader_shows_its_line_and_the_last_good_one_stays(tab):
    tab["[data-factor=shader] textarea"].fill("color = color.bgr;")
    expect(tab["[data-factor=shader]"]).to_contain_class("changed")
    tab["[data-factor=shader] textarea"].fill("color = color.bgr;\ncolor = colour;")
    expect(tab["[data-factor=shader] .problem"]).to_contain_text("line 2: 'colour'")
    assert np.array_equal(tab.pixels(), render(State())[..., ::-1])


def test_bad_input_gets_a_message_and_leaves_the_scene(open_tab, tmp_path):
    tab, before = open_tab("yaw=7"), State(yaw=7)
    (tmp_path / "<b>notes.png").write_text("Some notes")
    for mistake, message in [
        (lambda: tab.type("pitch", "900"), "from -90 to 90"),
        (lambda: tab.choose_file("#open", tmp_path / "<b>notes.png"), "<b>notes.png is not an"),
        (lambda: tab["[data-factor=renderer] select"].select_option("pytorch3d"), "conda-forge"),
        (lambda: tab.page.evaluate("location.hash = 'yaww=3'"), "Did you mean 'yaw'"),
    ]:
        mistake()
        expect(tab["#notices"]).to_contain_text(message)
        assert tab.state() == before
        assert np.array_equal(tab.pixels(), render(before))


@pytest.mark.parametrize("factor", ["photo", "background"])
def test_an_image_of_ones_own_is_used(tab, tmp_path, factor):
    Image.new("RGB", (300, 200), "teal").save(path := tmp_path / "mine.png")
    tab.choose_file(f"[data-factor={factor}] .upload", path)
    expect(tab[f"[data-factor={factor}]"]).to_contain_text("mine.png")
    assert np.array_equal(tab.pixels(), render(State(**{factor: path})))


def test_a_frame_that_renders_otherwise_here_shows_its_saved_pixels(tab, tmp_path):
    old = SavedFrame(State(yaw=3), render(State(object="firetruck")))
    write_frame(old, tmp_path / "old.png")
    tab.choose_file("#open", tmp_path / "old.png")
    expect(tab["#difference"]).to_contain_text("Showing the saved pixels")
    assert tab.top(1)[0][0] == "fire engine"
    assert np.array_equal(load_frame(tab.export(tmp_path / "again.png")).pixels, old.pixels)
    tab.slide("yaw", 4)
    assert np.array_equal(tab.pixels(), render(State(yaw=4)))
    expect(tab["#difference"]).to_be_empty()


def test_it_fits_one_screen_and_each_view_switches_off(tab):
    size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert tab.page.evaluate(size) == [1440, 900]
    views = {
        "scene": "#frame",
        "controls": "#controls",
        "neurons": ".maps",
        "predictions": ".model ol",
    }
    for name, part in views.items():
        expect(tab[part].last).to_be_visible()
        tab[f"[data-panel={name}]"].click()
        expect(tab[part].last).to_be_hidden()


def test_a_verdict_is_only_on_the_unfaded_frame_and_the_attacked_model(open_tab):
    tab = open_tab("image_strength=0")
    tab["#attack-target"].fill("Egyptian cat")
    tab["#attack-run"].click()
    expect(tab["#attack-status"]).to_contain_text("Unfaded: Worked")
    tab.slide("image_strength", 1)
    assert tab.top(1)[0][0] == "Egyptian cat"
    tab["#attack-step"].click()
    expect(tab["#attack-status"]).to_contain_text("Worked")
    tab["#model-1 .model-name"].select_option("inception-v1-stylized")
    expect(tab["#attack-status"]).to_contain_text("The overlay stays")
    tab["#attack-step"].click()
    expect(tab["#notices"]).to_contain_text("replaces the earlier overlay")


@pytest.mark.parametrize("view", ["layer1=nope", "channels1=9999", "model1=nope"])
def test_a_link_with_an_unknown_view_keeps_its_scene(open_tab, view):
    tab = open_tab(f"yaw=-60&view.{view}")
    expect(tab["#notices"]).to_contain_text("Showing")
    assert tab.state() == State(yaw=-60)
