import numpy as np
import pytest
import torch

from perturber import PerturberError, State, load_model, render
from perturber.disk.listing import image_files
from perturber.explain import features
from perturber.explain.features import Ascent, Picture, Style, receptive_field
from perturber.explain.gallery import Gallery, picture_of
from perturber.explain.groups import group_for
from perturber.explain.photo_folder import read_photo
from perturber.nets.classifier import LOGITS, as_batch
from perturber.nets.loading.by_name import known_models, load_for_use
from perturber.nets.runner import respond_eagerly
from tests.explain.conftest import LEVEL, RED, SILENT, SUNK, UPRIGHT
from tools.make_scenario_pictures import wanted


@pytest.mark.parametrize("parametrisation", ["fourier", "pixel"])
def test_pictures_show_what_known_neurons_look_for(toy, parametrisation):
    ascent = Ascent(toy, "first", [RED, UPRIGHT, LEVEL], Style(parametrisation))
    red, upright, level = (picture.pixels.astype(float) for picture in ascent.finish())
    assert red[..., 0].mean() > red[..., 1:].mean() + 100
    for picture, axis in [(upright, 1), (level, 0)]:
        across, along = (np.abs(np.diff(picture, axis=a)).mean() for a in (axis, 1 - axis))
        assert across > 2 * along
    (least,) = Ascent(toy, "first", [RED], Style(parametrisation, "min")).finish()
    assert least.pixels[..., 0].mean() < least.pixels[..., 1:].mean() - 100


def test_a_neuron_that_ignores_the_image_or_never_fires_is_dead(toy):
    pictures = Ascent(toy, "first", [RED, SILENT, SUNK], Style()).finish()
    assert [picture.dead for picture in pictures] == [False, True, True]


def test_the_seed_decides_the_picture(toy, monkeypatch):
    monkeypatch.setattr(features, "STEPS", 10)
    state = torch.get_rng_state()
    first, again, other = (
        Ascent(toy, "second", [UPRIGHT], Style(seed=seed)).finish()[0].pixels for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_receptive_fields_follow_from_kernels_and_strides(inception):
    # 7; then a pool and a 3 x 3 at strides 2 and 4; then a pool at 4 and a 5 x 5 at 8.
    expected = {"conv2d0": 7, "conv2d2": 7 + 2 * 2 + 2 * 4, "mixed3a": 19 + 2 * 4 + 4 * 8}
    assert {layer: receptive_field(inception, layer) for layer in expected} == expected


def test_stopping_at_a_layer_gives_its_response_and_runs_no_more(model):
    images, layer = torch.from_numpy(as_batch(render(State()))), list(model.taps)[3]
    with torch.no_grad():
        expected = model.with_maps(images, [layer])[1][layer]
        with model.network.average.register_forward_hook(lambda *_: pytest.fail("It ran on.")):
            assert torch.equal(model.up_to(images, layer), expected)


def test_pictures_beat_real_photos(inception, shared):
    channels, layer = [5, 70, 140, 210], "mixed3a"
    paths = list(image_files(shared / "photos" / "val"))[::10]
    pictures = Ascent(inception, layer, channels, Style()).finish()
    frames = np.stack([*(picture.as_frame() for picture in pictures), *map(read_photo, paths)])
    with torch.no_grad():
        responses = inception.up_to(torch.from_numpy(as_batch(frames)), layer).mean((2, 3))
    assert responses[:, channels].argmax(0).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("layer", "channel"), [("first", 5), ("first", -1), (LOGITS, 9)])
def test_a_channel_that_does_not_exist_gets_the_range(toy, layer, channel):
    with pytest.raises(PerturberError, match="channels 0 to 4"):
        Ascent(toy, layer, [0, channel], Style())


def test_a_picture_is_kept_for_those_weights_and_settings_only(toy):
    made = picture_of(toy, "first", SUNK, Style())
    found = Gallery(toy).find("first", SUNK, Style())
    assert np.array_equal(found.pixels, made.pixels) and found.dead
    for style in (Style("pixel"), Style(direction="min"), Style(seed=1)):
        assert not Gallery(toy).find("first", SUNK, style)
    toy.network.first.weight[0, 0, 0, 0] += 1e-4
    assert not Gallery(toy).find("first", SUNK, Style())


def test_a_cache_that_is_damaged_or_cannot_be_written_costs_only_time(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path))
    picture = Picture(np.zeros((32, 32, 3), np.uint8))
    Gallery(toy).keep("first", RED, Style(), picture)
    (path,) = tmp_path.rglob("*.png")
    path.write_bytes(path.read_bytes()[:40])
    assert not Gallery(toy).find("first", RED, Style())
    monkeypatch.setenv("PERTURBER_CACHE", str(path))
    assert picture_of(toy, "first", SILENT, Style()).dead


@pytest.mark.parametrize(
    "name", [name for name, info in known_models().items() if group_for(info.base, "dog")]
)
def test_the_first_screens_pictures_ship_and_drive_their_neurons(
    name, inception, resnet, tmp_path, monkeypatch
):
    monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path))
    model = load_model(name)
    gallery, group = Gallery(model), group_for(model.base, "dog")
    on_dog = respond_eagerly(model, render(State()), [group.layer])
    assert gallery.find(LOGITS, int(on_dog.answer.logits.argmax()), Style())
    for channel in group.channels:
        frame = gallery.find(group.layer, channel, Style()).as_frame()
        on_picture = respond_eagerly(model, frame, [group.layer]).maps[group.layer]
        assert on_picture[channel].mean() > on_dog.maps[group.layer][channel].mean()


def test_the_scenarios_pictures_ship(inception, resnet, tmp_path, monkeypatch):
    monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path))
    assert wanted()
    for name, group in wanted():
        gallery = Gallery(load_for_use(name))
        assert all(gallery.find(group.layer, n, Style()) for n in group.channels), name
