import math

import numpy as np
import pytest

from perturber.explain.ranking import Difference


@pytest.fixture
def pair():
    random = np.random.default_rng(0)
    shapes = {"early": (6, 5, 5), "late": (9, 2, 2)}
    return [{name: random.normal(size=shape) for name, shape in shapes.items()} for _ in "ab"]


def test_scores_and_drift_follow_the_formula(pair):
    difference = Difference(*pair)
    for layer in pair[0]:
        a, b = ([[max(v, 0) for v in channel.flat] for channel in maps[layer]] for maps in pair)
        power = sum(v * v for maps in (a, b) for channel in maps for v in channel) / 2
        changes = [math.dist(*channels) ** 2 for channels in zip(a, b, strict=True)]
        scores = [math.sqrt(len(a) * change / power) for change in changes]
        assert difference.scores[layer] == pytest.approx(scores)
        assert difference.drift()[layer] == pytest.approx(math.sqrt(sum(changes) / power))


def test_a_layers_scale_does_not_change_the_ranking(pair):
    scaled = [maps | {"early": 1000 * maps["early"]} for maps in pair]
    plain, loud = (Difference(*maps).largest(8) for maps in (pair, scaled))
    assert [n[:2] for n in plain] == [n[:2] for n in loud]
    assert {n.layer for n in plain} == {"early", "late"}
    assert [n.score for n in plain] == sorted((n.score for n in plain), reverse=True)


def test_only_neurons_that_changed_are_listed(pair):
    changed = {layer: maps.copy() for layer, maps in pair[0].items()}
    changed["late"][4] += 5
    difference = Difference(pair[0], changed)
    assert [n[:2] for n in difference.largest(8)] == [("late", 4)]
    assert difference.largest(8, "early") == []


def test_a_silent_layer_has_not_moved():
    assert Difference(*[{"only": -np.ones((2, 3, 3))}] * 2).drift() == {"only": 0}
