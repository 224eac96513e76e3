"""A blank map, or a response that is not a number, never passes without a word."""

import numpy as np
import pytest
import torch
from PIL import Image

from perturber import PerturberError
from perturber.explain.attribution.methods import METHODS
from perturber.explain.attribution.scores import Target, attribute
from perturber.explain.features import Ascent, Style
from perturber.explain.gallery import Gallery, picture_of
from perturber.explain.index import Index
from perturber.explain.photo_folder import PhotoFolder
from perturber.explain.portrait import portrait_of
from perturber.explain.ranking import Difference, strongest
from perturber.explain.scales import scales_of
from perturber.explain.tiles import tiles_of
from perturber.nets.runner import Runner
from tests.explain.conftest import RED, SILENT
from tests.tiny_models import colour_model

GREY = np.full((224, 224, 3), 128, np.uint8)


def spoil(toy, when):
    """Its responses are NaN for the images that `when` picks."""
    toy.network.first.register_forward_hook(
        lambda _, inputs, output: output * torch.nan if when(inputs[0]) else output
    )
    return toy


def explained(then, method="gradient", channel=None):
    model = colour_model(then=then).requires_grad_(False)
    found = attribute(model, GREY, METHODS[method], Target(channel=channel))
    return found.caption(model)


@pytest.mark.parametrize("method", ["gradient", "lrp-eps1", "lrp-a1b0"])
def test_a_constant_logits_blank_map_is_named(method, caplog):
    gains = torch.tensor([0.0, -1, -1])
    assert "zero" not in explained(lambda means: means * gains, method, 1) and not caplog.text
    assert explained(lambda means: means * gains, method).endswith("every score is zero")
    assert "for red is blank" in caplog.text and "explain another class" in caplog.text


def test_channels_that_cancel_are_named():
    assert explained(lambda means: means - means.roll(1, 1)).endswith("the channels sum to zero")


def test_a_map_that_is_not_a_number_is_refused(toy):
    with pytest.raises(PerturberError, match=r"gradient map of .* is not a number"):
        explained(lambda means: (means - means).abs().sqrt())
    spoil(toy, lambda images: True)
    for target in (Target(), Target(channel=1), Target("second", RED)):
        with pytest.raises(PerturberError, match="not a number"):
            attribute(toy, GREY, METHODS["gradient"], target)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_rankings_take_no_such_value(value):
    maps = np.arange(3.0).reshape(3, 1, 1).repeat(2, 1)
    spoilt = maps.copy()
    spoilt[0, 0] = value
    assert strongest(spoilt, 2) == (2, 1)
    with pytest.raises(PerturberError, match="in layer are not numbers"):
        Difference({"layer": maps}, {"layer": spoilt})


def test_colour_scales_come_from_the_other_frames(toy, caplog):
    frames = iter(range(6))
    scales = scales_of(
        Runner(spoil(toy, lambda _: next(frames) == 2), ["first"], on_torch=True), "first"
    )
    assert np.isfinite(scales).all() and scales[SILENT] == pytest.approx(0.5)
    assert "not numbers" in caplog.text


def test_the_index_reports_such_a_photo_and_leaves_it_out(toy, reds, monkeypatch):
    spoil(toy, lambda images: images[:, 2].min() > 0.9)
    monkeypatch.setattr(Runner, "speed_up", lambda *_: None)
    Image.new("RGB", (9, 9), "blue").save(reds / "blue.png")
    index = Index(PhotoFolder(reds), toy)
    (problem,) = [problem for progress in index.build(toy) for problem in progress.problems]
    extremes = index.extremes("first", RED, 1)
    assert "blue.png" in problem and "not numbers" in problem
    assert (len(extremes.responses), extremes.most[0].stem) == (20, "19")


def test_a_portrait_counts_such_occlusions_and_refuses_such_a_frame(toy):
    spoil(toy, lambda images: images.max() < 0.9)
    frame = GREY.copy()
    frame[0, 0] = 255
    portrait = portrait_of(toy, "first", RED, frame, None)
    assert np.isfinite([portrait.lowest.response, portrait.highest.response]).all()
    assert "For 1 of the occlusions" in tiles_of(portrait).key
    with pytest.raises(PerturberError, match="to this frame is not a number"):
        portrait_of(toy, "first", RED, GREY, None)


def test_no_picture_is_made_of_such_a_gradient(toy):
    with pytest.raises(PerturberError, match="not a number"):
        Ascent(spoil(toy, lambda images: True), "second", [RED], Style()).step()


def test_a_model_with_other_code_does_not_get_these_pictures(toy):
    picture_of(toy, "first", RED, Style())
    assert Gallery(toy).find("first", RED, Style())
    assert not Gallery(spoil(toy, lambda images: False)).find("first", RED, Style())
