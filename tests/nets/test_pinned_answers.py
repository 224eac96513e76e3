"""Each shipped variant's weights give its pinned answers, and those add up to its card's figures.

`python -m tools.pin_answers` writes the pins.
"""

import pandas as pd
import pytest

from perturber.nets.loading.by_name import load_for_use
from perturber.nets.loading.variants import imagenet_variants, shipped
from tools.pin_answers import PINS, answers

ROUNDING = 0.01  # In logits. Two answers this close may swap on another processor.
each_variant = pytest.mark.parametrize("name", imagenet_variants())


def pinned(name):
    return pd.read_csv(PINS / f"{name}.csv", index_col="photo")


def changed_photos(model, shared, pins):
    now = answers(model, shared / "photos", pins.index)
    moved = (now[["lead", "top5_lead"]] - pins[["lead", "top5_lead"]]).abs().max(axis=1)
    swapped = (now.answer != pins.answer) & (pins.lead > ROUNDING)
    return list(pins.index[~(moved <= ROUNDING) | swapped])


@each_variant
def test_the_weights_give_the_pinned_answers(name, shared, inception, resnet):
    assert not changed_photos(load_for_use(name), shared, pinned(name)[::20])


def test_weights_that_are_a_little_off_do_not(shared, resnet):
    model, pins = load_for_use("resnet18-adversarial"), pinned("resnet18-adversarial")[::200]
    assert not changed_photos(model, shared, pins)
    model.network.fc.weight *= 1.01
    assert changed_photos(model, shared, pins)


@each_variant
def test_the_pinned_answers_add_up_to_the_cards_figures(name):
    pins, figures = pinned(name), shipped()[name].figures()
    photos = pins[pins.truth.notna()]
    cues = pins.index.to_series().str.extract(r"^cue-conflict/(?:.*/)?(\D+)\d*-(\D+)\d*\.").dropna()
    cues = cues[cues[0] != cues[1]]
    stimuli = pins.loc[cues.index]
    for figure, hits, lead in [
        ("top1", photos.answer == photos.truth, photos.lead),
        ("top5", photos.top5_lead > 0, photos.top5_lead.abs()),
        ("shape_answers", stimuli.answer == cues[0], stimuli.lead),
        ("texture_answers", stimuli.answer == cues[1], stimuli.lead),
    ]:
        near_ties = lead <= ROUNDING
        sure = (hits & ~near_ties).sum()
        assert len(hits) == figures[figure]["n"]
        assert sure <= figures[figure]["count"] <= sure + near_ties.sum(), figure
    shape, texture = (figures[f"{cue}_answers"]["count"] for cue in ("shape", "texture"))
    assert (figures["shape_bias"]["count"], figures["shape_bias"]["n"]) == (shape, shape + texture)
