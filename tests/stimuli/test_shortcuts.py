"""No simple statistic of a contour's image gives its class away."""

import numpy as np
import pytest
from scipy import ndimage

from perturber.stimuli.contours import draw, sampled

PAIRS = 200


def statistics(image):
    darkness = abs(image[..., 0] - 118.0)
    y, x = np.nonzero(darkness > 40)
    rows, columns = abs(np.diff(darkness, axis=0)).sum(), abs(np.diff(darkness, axis=1)).sum()
    return {
        "ink": darkness.sum(),
        "inked pixels": len(x),
        "variance": darkness.var(),
        "edges": rows + columns,
        "upright against level edges": rows / columns,
        "separate lines": ndimage.label(darkness > 40, np.ones((3, 3)))[1],
        "spread": x.var() + y.var(),
        "bounding box": np.ptp(x) * np.ptp(y),
        "centre": np.hypot(x.mean() - 112, y.mean() - 112),
        "ink at the border": darkness.sum() - darkness[16:-16, 16:-16].sum(),
    }


def table(name, pairs=PAIRS):
    """pairs x 2 classes x statistics, with the ink first."""
    return np.array(
        [
            [list(statistics(draw(seed, kind, sampled(seed, name))).values()) for kind in (0, 1)]
            for seed in range(pairs)
        ]
    )


def best_threshold(values):
    """The accuracy of the best threshold on pairs x 2 values, chosen with the answers in hand."""
    above = (values[..., None] > np.unique(values)).mean(0)
    return 0.5 + abs(above[1] - above[0]).max() / 2


def fitted_together(values):
    """The accuracy on one half of the pairs of a linear discriminant fitted to the other."""
    train, test = np.split(values - values.mean((0, 1)), 2)
    flat = train.reshape(-1, values.shape[2])
    weights = np.linalg.lstsq(flat, np.tile([-1, 1], len(train)), rcond=None)[0]
    return np.mean((test @ weights > 0) == [False, True])


def test_no_statistic_tells_the_standard_twins_apart_alone_or_together():
    values = table("standard")
    alone = [best_threshold(values[..., column]) for column in range(values.shape[2])]
    print(np.round(alone, 3), fitted_together(values))
    assert max(alone) < 0.55
    assert fitted_together(values) < 0.55


def test_ink_tells_nothing_without_flankers_either():
    assert best_threshold(table("no-flankers", 100)[..., 0]) < 0.56


def test_the_same_measure_finds_the_ink_that_a_curvy_open_contour_lacks():
    values = table("curvy-100", 100)
    assert best_threshold(values[..., 0]) == pytest.approx(0.75, abs=0.1)
    assert fitted_together(values) > 0.65
