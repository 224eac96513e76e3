"""Class 1 keeps each problem's rule, and class 0 breaks it by a margin."""

from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from perturber.errors import PerturberError
from perturber.images.fitting import fitted
from perturber.stimuli.svrt import PROBLEMS, draw, layout_of, mask_of
from tests.stimuli import slow
from tests.stimuli.svrt_rules import ALSO, COPIES, RULES, Outline, copies, counts, is_inside

SEEDS = range(10)
every_problem = pytest.mark.parametrize("problem", range(1, 24))


def outlines(problem, seed, kind):
    shapes = [Outline(placed.outline) for placed in layout_of(problem, seed, kind)]
    return sorted(shapes, key=lambda shape: -shape.size)


@every_problem
@pytest.mark.parametrize("kind", [0, 1])
def test_the_rule_holds_in_class_1_alone(problem, kind):
    measure, most, least = RULES[problem]
    for seed in SEEDS:
        shapes = outlines(problem, seed, kind)
        assert measure(shapes) <= most if kind else measure(shapes) >= least
        assert problem not in COPIES or counts(copies(shapes)) == COPIES[problem][kind]
        assert problem not in ALSO or ALSO[problem](shapes, kind)


@every_problem
def test_the_pixels_show_each_outline_whole_closed_and_apart_from_the_others(problem):
    for seed in SEEDS[:6]:
        layout, image = layout_of(problem, seed, seed % 2), draw(problem, seed, seed % 2, 128)
        assert set(np.unique(image)) == {0, 255}
        ink = image[..., 0] == 0
        assert ink[1:-1, 1:-1].sum() == ink.sum()
        lines = [Outline(placed.outline).line for placed in layout]
        inked = np.argwhere(ink)[:, ::-1]
        assert np.min([slow.to_line(inked, line) for line in lines], 0).max() < 1.3
        assert cdist(np.vstack(lines), inked).min(1).max() < 1.8
        touches = {3: 2, 11: seed % 2}.get(problem, 0)
        assert ndimage.label(ink, np.ones((3, 3)))[1] == len(layout) - touches
        filled = ndimage.binary_fill_holes(ink)
        assert np.array_equal(mask_of(problem, seed, seed % 2, 128) > 0, filled) or touches
        assert filled.sum() > ink.sum()


@pytest.mark.parametrize("problem", [3, 11])
def test_touching_shapes_share_a_pixel_and_hardly_overlap(problem):
    for seed in SEEDS:
        layout = layout_of(problem, seed, 1)
        assert set(layout[0].pixels) & set(layout[1].pixels)
        for one, other in combinations([Outline(placed.outline) for placed in layout], 2):
            within = [point for point in one.line if slow.winds_round(other.line, point)]
            assert not within or slow.to_line(within, other.line).max() < 2.5


def test_copies_and_mirror_images_have_exactly_those_pixels():
    for seed in SEEDS:
        image = draw(16, seed, 1, 128)
        assert np.array_equal(image, image[:, ::-1])
        regions, _ = ndimage.label(draw(1, seed, 1, 128)[..., 0] == 0, np.ones((3, 3)))
        one, other = (regions[box] == n for n, box in enumerate(ndimage.find_objects(regions), 1))
        assert np.array_equal(one, other)


@pytest.mark.parametrize("problem", [8, 23])
def test_class_0_breaks_the_rule_in_both_ways(problem):
    nested = [is_inside(*outlines(problem, seed, 0)[1::-1]) for seed in range(60)]
    assert 0.3 < np.mean(nested) < 0.7


def test_a_frame_is_the_small_image_opened_as_a_photo():
    assert np.array_equal(draw(5, 3, 1), fitted(draw(5, 3, 1, 128), "square"))


def test_the_seed_and_class_decide_the_image():
    first = draw(1, 4, 0)
    layout_of.cache_clear()
    assert np.array_equal(draw(1, 4, 0), first)
    assert len({draw(1, seed, kind).tobytes() for seed in SEEDS for kind in (0, 1)}) == 20
    with pytest.raises(PerturberError, match="1 to 23"):
        draw(len(PROBLEMS) + 1, 0, 0)


def test_a_seed_keeps_its_pixels():
    """Links and sweeps store only the seed. A change here needs a new SCENES_VERSION."""
    inks = ([draw(problem, 0, kind, 128)[..., 0] == 0 for kind in (0, 1)] for problem in PROBLEMS)
    assert [sum(np.argwhere(ink).sum() for ink in its) for its in inks] == [
        39979, 71220, 56091, 73124, 82652, 42010, 107741, 67616, 37708, 45612, 56358, 58173,
        105002, 42128, 36640, 53820, 37808, 41327, 43079, 33361, 42358, 23298, 82996,
    ]  # fmt: skip
