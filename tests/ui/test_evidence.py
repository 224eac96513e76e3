"""Sweeps, the search, the tray and the exports, in Chromium."""

import zipfile

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

import perturber
from perturber import State
from perturber.labels.imagenet import labels

MODELS = ["inception-v1", "inception-v1-adversarial-v2"]


def plotted(tab, part):
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    return tab["#plot"].evaluate(f"plot => plot.data.map(trace => trace.{part})")


def click_on(tab, mark, x=0.5, y=0.5):
    box = mark.bounding_box()
    tab.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
    expect(tab["#plot .hovertext"]).to_contain_text("Says")
    tab.page.mouse.down()
    tab.page.mouse.up()


def downloaded(tab, menu, choice, folder):
    with tab.page.expect_download() as download:
        tab[menu].select_option(choice)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_one_click_plots_a_factor_and_a_point_puts_the_scene_there(open_tab, tmp_path):
    tab = open_tab("hue=20")
    tab["[data-factor=patch_grid] .plot"].click()
    neuron = tab["#sweep-measure option"].nth(2).get_attribute("value")
    table = perturber.sweep({"patch_grid": "1:32:32"}, MODELS, state=State(hue=20), neurons=neuron)
    for measure, column in [
        ("class", "tracked_probability"),
        ("top", "top_probability"),
        (neuron,) * 2,
    ]:
        tab["#sweep-measure"].select_option(measure)
        expected = table[column].to_numpy().reshape(32, 2).T
        assert np.allclose(plotted(tab, "y"), expected, atol=1e-3)
    rows = pd.read_csv(downloaded(tab, "#sweep-export", ".csv", tmp_path))
    assert np.allclose(rows[neuron], table[neuron], atol=1e-3)

    click_on(tab, tab["#plot .point"].nth(6))
    assert tab.state() == State(hue=20, patch_grid=7)
    tab.slide("hue", 0)
    expect(tab["#sweep-status"]).to_contain_text("The scene has changed")
    tab["#evidence .close"].click()
    expect(tab["#model-1 .maps"]).to_be_visible()


def test_two_factors_give_heat_maps_that_can_be_cancelled(tab, tmp_path):
    tab["[data-factor=roll] .plot"].click()
    tab["[data-factor=hue] .plot"].click(modifiers=["Shift"])
    expect(tab["#sweep-status"]).to_contain_text("of 169 frames")
    tab["#sweep-run"].click()
    expect(tab["#sweep-status"]).to_have_text("Cancelled.")

    tab["#sweep-y select"].select_option("object")
    _, second = plotted(tab, "z")
    table = perturber.sweep({"object": None, "roll": "-180:180:13"}, MODELS[1])
    assert np.allclose(np.ravel(second), table["tracked_probability"], atol=1e-3)
    click_on(tab, tab["#plot .hm image"].nth(1), 8.5 / 13, 2.5 / 4)
    assert tab.state() == State(object="cat", roll=60)
    with zipfile.ZipFile(downloaded(tab, "#sweep-export", ".zip", tmp_path)) as archive:
        assert sum(name.startswith("frames/") for name in archive.namelist()) == 52


def test_a_plot_says_why_it_is_flat_or_cannot_be_made(tab):
    tab["[data-factor=occluder_x] .plot"].click()
    expect(tab["#sweep-status"]).to_contain_text("since occluder_size is 0")
    tab["[data-factor=occluder_size] .plot"].click()
    plotted(tab, "y")
    tab["#sweep-track"].fill("unicorn")
    tab.page.keyboard.press("Enter")
    expect(tab["#sweep-status"]).to_contain_text("no class 'unicorn'")
    expect(tab["#plot .point"]).to_have_count(0)
    expect(tab["#sweep-export"]).to_be_disabled()
    tab["#sweep-x input"].last.fill("7")
    tab.page.keyboard.press("Enter")
    expect(tab["#sweep-status"]).to_contain_text("from 0 to 1")


def test_a_find_loads_on_a_click_and_fools_the_model(tab):
    tab["#find"].click()
    expect(tab["#finds li"]).not_to_have_count(0)
    tab["#search-run"].click()
    says = tab["#finds .verdict"].first.inner_text()
    tab["#finds button"].first.click()
    assert tab.top(1)[0][0] == says
    assert labels().index(says) not in range(151, 269)


def test_the_tray_survives_a_reload_and_exports_together(tab, tmp_path):
    for count, yaw in enumerate((10, 80), 1):
        tab.slide("yaw", yaw)
        tab["#keep"].click()
        expect(tab["#tray"]).to_have_text(str(count))
    tab["#keep"].click()
    expect(tab["#notices"]).to_contain_text("already")
    tab.page.reload()
    expect(tab["#tray"]).to_have_text("2")
    tab["#tray"].click()
    tab["#kept img"].first.click()
    expect(tab["[data-factor=yaw] input[type=number]"]).to_have_value("10")
    with tab.page.expect_download() as download:
        tab["#tray-export"].click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert [perturber.load_frame(p).state.yaw for p in sorted(tmp_path.iterdir())] == [10, 80]
    for left in (1, 0):
        tab["#kept .remove"].first.click()
        expect(tab["#kept li"]).to_have_count(left)


def test_the_other_exports_are_of_the_frame_on_screen(open_tab, tmp_path):
    tab, frame = open_tab("yaw=-12"), perturber.render(State(yaw=-12))
    enlarged = np.array(Image.open(downloaded(tab, "#exports", "scale 4", tmp_path)))
    assert np.array_equal(enlarged[::4, ::4], frame)
    arrays = np.load(downloaded(tab, "#exports", "activations npz", tmp_path))
    assert np.array_equal(arrays["frame"], frame)
    assert arrays[f"{MODELS[1]}:mixed4a"].shape == (512, 14, 14)
    assert downloaded(tab, "#exports", "figure pdf", tmp_path).read_bytes().startswith(b"%PDF")


def test_a_neuron_is_plotted_only_for_the_models_that_share_it(open_tab):
    tab = open_tab("view.model2=resnet18")
    tab["[data-factor=patch_grid] .plot"].click()
    plotted(tab, "y")
    tab["#sweep-measure"].select_option(label=tab["#sweep-measure option"].last.text_content())
    expect(tab["#sweep-notes"]).to_contain_text("inception-v1 has no such neuron")
    first, second = plotted(tab, "y")
    assert set(first) == {None} and None not in second
