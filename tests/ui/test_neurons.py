"""Pictures, groups, the pin and a neuron's dialog, in Chromium."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from perturber import State, load_model, render
from perturber.explain.features import Style
from perturber.explain.gallery import Gallery
from perturber.explain.ranking import Difference
from perturber.nets.runner import respond_eagerly

CHANNELS = "#model-1 .picker input"


def shown(image):
    png = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return np.array(Image.open(io.BytesIO(png)))


def maps(model, state):
    return respond_eagerly(model, render(state), list(model.taps)).maps


def test_the_first_screen_has_the_dog_group_with_its_shipped_pictures(tab, inception):
    expect(tab["#model-1 .group"]).to_have_value("Dog")
    expect(tab["#models .picture[aria-busy=false]"]).to_have_count(10)
    first = int(tab[CHANNELS].input_value().split(",")[0])
    base, variant = (shown(tab[f"#model-{row} .maps img"].first) for row in (1, 2))
    assert np.array_equal(base, Gallery(inception).find("mixed4d", first, Style()).pixels)
    assert not np.array_equal(base, variant)


def test_the_objects_group_follows_the_object_but_other_neurons_stay(tab):
    for before, after in [("Dog", "Fire truck"), ("Oriented edges", "Oriented edges")]:
        tab["#model-1 .group"].select_option(before)
        tab["[data-factor=object] select"].select_option("firetruck")
        expect(tab["#model-1 .group"]).to_have_value(after)


def test_other_pictures_are_made_on_demand_in_the_chosen_style(tab, inception):
    tab["#model-1 .group"].select_option("Oriented edges")
    tab["#style"].select_option("pixel min")
    tab.settle()
    expect(tab[".maps .picture[aria-busy=false]"]).to_have_count(8)
    first = int(tab[CHANNELS].input_value().split(",")[0])
    kept = Gallery(inception).find("conv2d2", first, Style("pixel", "min"))
    assert np.array_equal(shown(tab["#model-1 .maps img"].first), kept.pixels)
    assert "view.parametrisation=pixel" in tab.page.url


def test_a_group_is_named_kept_for_other_tabs_and_deleted(open_tab):
    name, tab = "<b>mine</b>", open_tab("view.layer1=conv2d0&view.channels1=5,9")
    tab["#model-1 .group"].select_option("Keep these as a group…")
    tab.page.keyboard.press("Enter")
    expect(tab["#naming .problem"]).to_contain_text("Give the group a name")
    tab["#naming input"].fill(name)
    tab.page.keyboard.press("Enter")
    expect(tab["#model-1 .group"]).to_have_value(name)
    expect(tab["#naming"]).to_be_hidden()

    other = open_tab()
    other["#model-1 .group"].select_option(name)
    expect(other[CHANNELS]).to_have_value("5, 9")
    other["#model-1 .group"].select_option(f"Delete “{name}”")
    expect(other["#model-1 .group"]).not_to_contain_text(name)


def test_a_pin_shows_what_moved_and_leads_to_those_neurons(tab, inception):
    tab["#pin"].click()
    expect(tab["#changes"]).to_have_attribute("aria-busy", "false")
    expect(tab["#ranking li"]).to_have_count(0)
    tab.slide("hue", 90)
    now = maps(inception, State(hue=90))
    moved = Difference(maps(inception, State()), now)
    expect(tab["#ranking li"]).to_contain_text([f"{n[0]}:{n[1]}" for n in moved.largest(3)])
    points = [f"{layer}: {drift:.2f}" for layer, drift in moved.drift().items()]
    expect(tab["#drift .model-1 title"]).to_have_text(points)
    assert np.array_equal(tab.pixels("#pinned"), render(State()))

    between = Difference(now, maps(load_model("inception-v1-adversarial-v2"), State(hue=90)))
    for choice, difference in [("Changed most since the pin", moved), ("Most different", between)]:
        tab["#model-1 .group"].select_option(
            tab["#model-1 option"].get_by_text(choice).text_content()
        )
        channels = [str(neuron.channel) for neuron in difference.largest(4, "mixed4d")]
        expect(tab[CHANNELS]).to_have_value(", ".join(channels))
    tab["#ranking button"].first.click()
    expect(tab["#model-1 .layer"]).to_have_value(moved.largest(1)[0].layer)
    expect(tab["#model-2 figcaption b"].first).to_have_text(str(moved.largest(1)[0].channel))


def test_without_a_folder_a_neuron_shows_occlusions_and_says_how_to_add_photos(open_tab, inception):
    tab = open_tab("view.layer1=conv2d2&view.channels1=7")
    tab["#model-1 .maps button"].click()
    expect(tab["#portrait .advice"]).to_contain_text("--images")
    frame, lowest, highest = (
        float(text.split()[-1]) for text in tab["#portrait .frames figcaption"].all_inner_texts()
    )
    assert frame == pytest.approx(maps(inception, State())["conv2d2"][7].mean(), abs=0.06)
    assert lowest < highest
    tab["#relu"].select_option("after")
    expect(tab["#key"]).to_contain_text("after the ReLU")
    firing = float(tab["#portrait .frames figcaption"].first.inner_text().split()[-1])
    assert firing == pytest.approx(maps(inception, State())["conv2d2"][7].clip(0).mean(), abs=0.06)


def test_with_a_folder_it_shows_real_photos(start_server, open_tab, resnet, tmp_path):
    (tmp_path / "German shepherd").mkdir()
    (tmp_path / "bad.jpg").write_text("no photo")
    Image.fromarray(render(State(yaw=0))).save(tmp_path / "German shepherd" / "<i>.png")
    Image.fromarray(render(State(object="racecar"))).save(tmp_path / "car.png")
    with start_server("--images", str(tmp_path)) as address:
        tab = open_tab("view.layer1=conv2d2&view.channels1=7", at=address)
        expect(tab["#indexing"]).to_have_text("2 photos, 1 passed over")
        tab["#indexing"].click()
        expect(tab["#notices"]).to_contain_text("bad.jpg is not an image")
        expect(tab["#model-1 .top-picture"]).to_have_attribute("data-kind", "photo")
        assert np.array_equal(shown(tab["#model-1 .top-picture img"]), render(State(yaw=0)))
        tab["#model-1 .maps button"].click()
        expect(tab["#portrait .histogram"]).to_contain_text("of 2 photos")
        expect(tab["#portrait .photos"].last.locator("img").first).to_have_attribute(
            "alt", "German shepherd/<i>.png"
        )
        tab.page.close()
