"""The page follows its scene, and says what it is doing, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import State
from perturber.export.frames import SavedFrame, write_frame
from tests.mesh_files import card, picture, written, zipped

GROUP = "#model-1 .group option:checked"
CHANNELS = "#model-1 .picker input"


def models(tab):
    return [row["model"] for row in tab.view()["rows"]]


def plot_along(tab, name):
    """Gives the ticks and the first model's bars."""
    tab["#sweep-x select"].select_option(name)
    expect(tab["#plot .xtitle"]).to_have_text(name)
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    return tab["#plot"].evaluate("plot => [plot.data[0].x, plot.data[0].y]")


def test_a_plot_has_the_users_own_files_and_upright_objects(tab, tmp_path):
    mesh = written(tmp_path, {"card.zip": zipped(card())})
    image = written(tmp_path, {"mine.png": picture()})
    for factor, path in {"object": mesh, "background": image}.items():
        tab.choose_file(f"[data-factor={factor}] .upload", path)
        expect(tab[f"[data-factor={factor}] option:checked"]).to_contain_text(path.stem)
    tab["[data-factor=up_axis] select"].select_option("z")
    start, own = tab.state(), tab["[data-factor=object] option:checked"].inner_text()
    tab["[data-factor=occluder_x] .plot"].click()  # It is refused, so it costs nothing.
    assert plot_along(tab, "background")[0][-1] == "mine.png"
    ticks, bars = plot_along(tab, "object")
    assert ticks[-1] == own
    tab.page.wait_for_function("document.querySelector('#plot').layout.shapes?.[0].x0 === 4")
    tab["#plot"].press("ArrowLeft")
    assert tab.state() == start.replace(object=ticks[-2], up_axis="y")
    tab["#sweep-run"].click()
    expect(tab["#plot .xtick"]).to_have_count(4)
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    assert tab["#plot"].evaluate("plot => plot.data[0].y") == pytest.approx(bars[:4], abs=1e-4)


def test_choosing_an_object_or_a_background_shows_it(open_tab, tmp_path):
    tab = open_tab("stimulus=contour")
    plain = tab.pixels()
    tab["[data-factor=background] select"].select_option("street")
    assert not np.array_equal(tab.pixels(), plain)
    for factor, value in {"object": "cat", "background": "snow"}.items():
        tab.choose_file("[data-factor=photo] .upload", written(tmp_path, {"a.png": picture()}))
        menu = tab[f"[data-factor={factor}] select"]
        expect(tab["[data-factor=photo]"]).to_contain_text("a.png")
        menu.select_option(value, force=True)  # It shows until the photo's frame has come.
        assert (tab.state().photo, tab.state().stimulus) == (None, "none")


def test_reset_all_and_an_opened_frame_leave_nothing_of_the_last_scene(tab, tmp_path):
    perturber.save_frame(State(object="cat"), tmp_path / "cat.png")
    tab.open_scenario("badger")
    related = tab.export(tmp_path / "related.png")
    tab.slide("hue", 30)
    tab.choose_file("#open", related)
    expect(tab["[data-factor=hue]"]).not_to_contain_class("changed")
    expect(tab["#scenario"]).to_be_visible()
    expect(tab[GROUP]).to_have_text("Dog")

    tab.choose_file("#open", tmp_path / "cat.png")
    expect(tab[GROUP]).to_have_text("Cat")
    expect(tab["#scenario"]).to_be_hidden()
    tab["#reset-all"].click()
    expect(tab[GROUP]).to_have_text("Dog")
    tab["#undo"].click()
    assert tab.state() == State(object="cat")
    expect(tab[GROUP]).to_have_text("Cat")
    tab.open_scenario("badger")
    tab["#reset-all"].click()
    expect(tab["#scenario"]).to_be_hidden()


def test_which_pixels_follows_its_neuron_until_it_goes(open_tab):
    tab = open_tab("view.channels1=5,9,11&view.pixels.method=gradient&view.pixels.neuron=2")
    for channels, explained in {"11, 5": ":11", "5, 9": "the class"}.items():
        tab[CHANNELS].evaluate("(field, text) => (field.value = text, field.onchange())", channels)
        expect(tab["#pixels-target option:checked"]).to_contain_text(explained)
    assert tab.view()["pixels"]["neuron"] is None


def test_an_exported_frame_brings_back_the_models_that_are_offered(tab, tmp_path, samples):
    usual = models(tab)
    tab["#model-2 .model-name"].select_option(usual[0])
    exported = tab.export(tmp_path / "frame.png")
    tab["#undo"].click()
    assert models(tab) == usual
    tab.choose_file("#open", exported)
    expect(tab["#model-2 .model-name"]).to_have_value(usual[0])

    state, names = State(hue=5), (str(samples / "finetune-v1"), usual[1])
    write_frame(SavedFrame(state, perturber.render(state), models=names), tmp_path / "theirs.png")
    tab.choose_file("#open", tmp_path / "theirs.png")
    expect(tab["#notices"]).to_contain_text("There is no model")
    assert (tab.state(), models(tab)) == (state, usual)


def test_enter_runs_the_attack_and_errors_go_with_their_cause(tab):
    tab["#attack-target"].fill("zzzz")
    tab.page.keyboard.press("Enter")
    expect(tab["#notices"]).to_contain_text("no class 'zzzz'")
    tab["#attack-target"].fill("Egyptian cat")
    tab.page.keyboard.press("Enter")
    expect(tab["#attack-status"]).not_to_be_empty()
    assert not tab["#notices"].inner_text()
    tab["#reset-all"].click()
    tab.type("pitch", "900")
    expect(tab["#notices"]).to_contain_text("from -90 to 90")
    tab.type("pitch", "9")
    assert not tab["#notices"].inner_text()
    tab["[data-factor=occluder_x] .plot"].click()
    expect(tab["#sweep-status"]).to_contain_text("since occluder_size is 0")
    tab.slide("occluder_size", 0.2)
    assert not tab["#sweep-status"].inner_text()


def test_a_sweeps_export_shows_its_progress_and_is_cancelled(tab):
    tab["[data-factor=hue] .plot"].click()
    tab["[data-factor=roll] .plot"].click(modifiers=["Shift"])
    expect(tab["#sweep-status"]).to_contain_text("of 169 frames")
    tab["#sweep-run"].click()
    tab["#sweep-export"].select_option(".zip")
    tab.page.wait_for_function("document.querySelector('#notices progress')?.value > 0")
    tab["#notices .close"].click()
    expect(tab["#sweep-export"]).to_be_enabled()
    expect(tab["#notices"]).to_be_empty()


def test_each_class_is_suggested_by_its_own_name(tab):
    """Firefox searches an option's text if it has one, and only otherwise its value."""
    options = tab["#classes option"].evaluate_all("all => all.map(one => [one.value, one.label])")
    assert len(options) >= 1000
    assert [value for value, text in options if text and not text.startswith(value)] == []
    assert "Tinca tinca" in dict(options)["tench"]
