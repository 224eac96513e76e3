"""The contours keep the paper's rules, and a setting changes only what it names."""

import subprocess
import sys
import zlib
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import pdist

from perturber.errors import PerturberError
from perturber.stimuli.contours import (
    SETS,
    Contour,
    draw,
    layout_of,
    mask_of,
    sampled,
    why_no_class,
)
from perturber.stimuli.settings import LIMITS
from tests.stimuli import slow

SEEDS = range(30)


def pairs(name="standard", seeds=SEEDS):
    return [(settings := sampled(seed, name), layout_of(seed, settings)) for seed in seeds]


def same_lines(these, those):
    return len(these) == len(those) and all(map(np.array_equal, these, those))


def loops(pixels):
    """The regions of background that the lines cut off from the image's edge, in pixels."""
    regions, _ = ndimage.label(np.pad(abs(pixels[..., 0] - 118.0) < 25, 1, constant_values=True))
    return [size for size in np.bincount(regions.ravel())[2:] if size >= 20]


@pytest.mark.parametrize("name", ["standard", "more-edges"])
def test_twins_differ_in_one_corner_which_opens_along_its_radius(name):
    for settings, layout in pairs(name):
        (opened,), (closed,) = layout.twins
        assert len(closed) == len(opened) == settings.edges + 1
        assert np.allclose(closed[0], closed[-1])
        assert np.allclose(closed[1:-1], opened[1:-1])
        assert np.allclose((opened[0] + opened[-1]) / 2, closed[0])
        assert 20 <= settings.gap <= 50
        assert np.hypot(*(opened[0] - opened[-1])) == pytest.approx(settings.gap)
        assert pdist(closed).max() <= 128
        assert opened.min() > 5 and opened.max() < 251 and 5 < closed.min() < closed.max() < 251


@pytest.mark.parametrize("name", ["standard", "more-edges"])
def test_no_corner_is_near_a_line_that_it_is_not_on_and_no_edges_cross(name):
    for _, layout in pairs(name):
        for line in layout.undashed:
            edges = [np.array(edge) for edge in pairwise(line)]
            for corner in line:
                distances = np.array([slow.to_line(corner, edge)[0] for edge in edges])
                assert ((distances < 1e-6) | (distances > 10 - 1e-6)).all()
            for one, other in combinations(edges, 2):
                if pdist(np.vstack([one, other])).min() > 1e-6:
                    assert slow.between(one, other) > 10 - 1e-6


def test_the_standard_set_covers_the_papers_ranges():
    drawn = [sampled(seed) for seed in range(300)]
    assert {settings.edges for settings in drawn} == set(range(3, 10))
    assert {settings.flankers for settings in drawn} == set(range(10, 26))
    assert {settings.gap for settings in drawn} == set(range(20, 51))


def test_flankers_have_one_segment_or_two_equal_ones_at_45_degrees_or_more():
    bent = []
    for settings, layout in pairs():
        assert len(layout.flankers) == settings.flankers
        for line in layout.flankers:
            arms = (line[::2] - line[1]) @ [1, 1j]
            assert 32 <= abs(arms[0]) <= 64
            assert abs(arms[-1]) == pytest.approx(abs(arms[0]))
            assert len(arms) == 1 or abs(np.angle(arms[0] / arms[1], deg=True)) >= 45
            assert (abs(slow.along(line) - 128) < 128).all(1).any()
            bent.append(len(line) == 3)
    assert 0.4 < np.mean(bent) < 0.6


@pytest.mark.parametrize(
    "changes",
    [{}, {"gap": 3}, {"curviness": 0.5, "curvy_flankers": 2}, {"contour_size": 180, "edges": 13}],
    ids=str,
)
def test_flankers_keep_clear_of_both_twins_and_of_each_other(changes):
    for seed in range(3):
        layout = layout_of(seed, replace(Contour(flankers=25), **changes))
        flankers = layout.flankers + layout.curvy_flankers
        for i, line in enumerate(flankers):
            points = slow.along(line)
            for other in [*layout.undashed, *flankers[:i]]:
                assert slow.to_line(points, other).min() > 9.9


@pytest.mark.parametrize("size", [50, 100, 150])
def test_a_curvy_contour_is_two_sine_waves_on_a_circle_and_opens_by_60_degrees(size):
    for _, layout in pairs(f"curvy-{size}", range(10)):
        opened, closed = layout.undashed
        assert pdist(closed).max() == pytest.approx(size, rel=0.01)
        # Opposite points lie on a line through the centre, so two such lines give it.
        a, b, c, d = closed[[0, 120, 60, 180]]
        centre = a + np.linalg.solve(np.column_stack([b - a, c - d]), c - a)[0] * (b - a)
        waves = abs(np.fft.rfft(np.hypot(*(closed[:-1] - centre).T)))
        (present,) = np.nonzero(waves[1:] > 1e-6)
        assert 1 <= len(present) <= 2 and present.max() < 6
        first, last = (opened[[0, -1]] - centre) @ [1, 1j]
        assert abs(np.angle(first / last, deg=True)) == pytest.approx(60)
        assert slow.to_line(opened, closed).max() < 0.1


def test_a_dashed_contour_lacks_half_of_itself_in_twenty_parts():
    for _, layout in pairs("dashed", range(10)):
        dashes, whole = layout.twins[1], layout.undashed[1]
        assert np.allclose(dashes[0][0], dashes[-1][-1])  # One dash lies across the start.
        assert len(dashes) == 21
        assert sum(map(slow.length, dashes)) / slow.length(whole) == pytest.approx(0.5, abs=0.02)
        assert slow.to_line(np.vstack(dashes), whole).max() < 0.1
        assert len(layout.twins[0]) == 17


@pytest.mark.parametrize(
    "changes",
    [{"gap": 0}, {"gap": 50}, {"dashes": 0.5}, {"line_width": 7}, {"line_colour": 1}],
    ids=str,
)
def test_these_settings_move_neither_the_closed_twin_nor_a_flanker(changes):
    for seed, (settings, before) in enumerate(pairs()):
        after = layout_of(seed, replace(settings, **changes))
        assert np.array_equal(after.undashed[1], before.undashed[1])
        assert same_lines(after.flankers, before.flankers)


def test_the_flankers_settings_add_or_shorten_flankers_and_move_nothing():
    for seed in SEEDS:
        many, few, uneven = (
            layout_of(seed, Contour(flankers=count, flanker_asymmetry=asymmetry))
            for count, asymmetry in ((25, 0), (7, 0), (25, 1))
        )
        assert same_lines(few.flankers, many.flankers[:7])
        assert same_lines(few.undashed, many.undashed)
        for even, line in zip(many.flankers, uneven.flankers, strict=True):
            assert np.array_equal(line[:2], even[:2])
            assert np.allclose(4 * (line[2:] - line[1]), even[2:] - even[1])


def test_one_more_edge_adds_a_corner_and_most_flankers_stay():
    stayed = []
    for seed in SEEDS:
        fewer, more = (layout_of(seed, Contour(edges=edges)) for edges in (5, 6))
        old, new = (layout.undashed[1] - layout.undashed[1][0] for layout in (fewer, more))
        assert all(np.hypot(*(new - corner).T).min() < 1e-6 for corner in old)
        stayed += [any(np.array_equal(a, b) for b in more.flankers) for a in fewer.flankers]
    assert np.mean(stayed) > 0.95


def test_curviness_changes_the_line_gradually():
    for seed in range(5):
        lines = [layout_of(seed, Contour(curviness=c)).undashed[0] for c in (0, 0.02, 0.98, 1)]
        assert slow.to_line(lines[1], lines[0]).max() < 3 > slow.to_line(lines[2], lines[3]).max()
        assert slow.to_line(lines[3], lines[0]).max() > 10


def test_twins_pixels_differ_only_along_the_two_edges_that_open():
    for seed, (settings, layout) in enumerate(pairs(seeds=range(10))):
        opened, closed = (draw(seed, kind, settings, size=256)[..., 0] for kind in (0, 1))
        changed = np.argwhere(opened != closed)[:, ::-1] + 0.5
        edges = [line[part] for line in layout.undashed for part in (slice(2), slice(-2, None))]
        assert len(changed) > 20
        assert np.min([slow.to_line(changed, edge) for edge in edges], 0).max() < 1.5


def test_there_are_fifteen_other_sets_and_each_differs():
    assert len(SETS) == 16
    assert len({draw(0, 0, sampled(0, name)).tobytes() for name in SETS}) == 16
    with pytest.raises(PerturberError, match="Did you mean 'white'"):
        sampled(0, "whit")


@pytest.mark.parametrize("name", SETS)
def test_every_pair_of_a_set_has_its_classes(name):
    assert not any(why_no_class(seed, sampled(seed, name)) for seed in range(40))


def test_with_any_settings_a_pair_that_has_classes_shows_them():
    random, with_classes = np.random.default_rng(0), 0
    for seed in range(150):
        values = {name: random.uniform(*limits) for name, limits in LIMITS.items()}
        values |= {
            name: round(values[name]) for name in values if type(getattr(Contour, name)) is int
        }
        values |= {"dashes": 0, "line_colour": seed % 2, "line_width": max(values["line_width"], 2)}
        settings = Contour(**values, line_style="binarised" if seed % 3 else "plain")
        if why_no_class(seed, settings):
            continue
        with_classes += 1
        for kind in (0, 1):
            alone = replace(settings, flankers=0, dashed_flanker=0, curvy_flankers=0)
            assert bool(loops(draw(seed, kind, alone))) == kind
        assert len(layout_of(seed, settings).flankers) == settings.flankers
    assert 90 < with_classes < 145


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"gap": 0}, "the gap is 0"),
        ({"gap": 2}, "shuts the open twin"),
        ({"gap": 6, "line_width": 8}, "shuts the open twin"),
        ({"gap": 1, "curviness": 1}, "shuts the open twin"),
        ({"line_colour": 0.46}, "background's grey"),
        ({"dashes": 0.5, "dashed_flanker": 1}, "dashed flanker"),
        ({"dashes": 0.7, "curviness": 1, "gap": 9}, "between dashes"),
    ],
    ids=str,
)
def test_twins_that_closure_does_not_tell_apart_have_no_classes(changes, reason):
    assert all(reason in why_no_class(seed, Contour(**changes)) for seed in range(5))


def test_the_mask_is_what_the_main_contour_surrounds():
    places = np.random.default_rng(0).integers(256, size=(300, 2))
    for seed, (settings, layout) in enumerate(pairs(seeds=range(4))):
        for kind, line in enumerate(layout.undashed):
            mask = mask_of(seed, kind, settings, 256)
            far = places[slow.to_line(places + 0.5, np.vstack([line, line[:1]])) > 2]
            inside = [slow.winds_round(line, place + 0.5) for place in far]
            assert any(inside) and np.array_equal(mask[far[:, 1], far[:, 0]] == 255, inside)


def test_the_styles_have_their_levels():
    def levels(name):
        return set(np.unique(draw(1, 1, sampled(1, name), size=256)))

    assert set(np.unique(draw(1, 1, sampled(1, "binarised")))) == {0, 118}
    assert (min(levels("standard")), max(levels("standard"))) == (0, 118)
    assert (min(levels("white")), max(levels("white"))) == (118, 255)
    assert {0, 118, 255} < levels("black-white-black")


@pytest.mark.parametrize("style", ["plain", "outlined", "binarised"])
def test_a_backdrop_replaces_the_grey_and_nothing_else(style):
    settings = Contour(line_style=style, line_colour=0.9)
    backdrop = np.full((256, 256, 3), (118, 0, 255), np.float32)
    plain, over = draw(3, 0, settings), draw(3, 0, settings, backdrop)
    assert np.array_equal(over[..., 0], plain[..., 0])
    assert tuple(np.median(over, (0, 1))) == (118, 0, 255)


def test_a_setting_out_of_range_is_refused():
    for changes in ({"edges": 2}, {"gap": float("nan")}, {"line_style": "dotted"}):
        with pytest.raises(PerturberError, match=f"{next(iter(changes))} must be"):
            Contour(**changes)


def test_a_fresh_process_draws_the_same_without_torch_or_state():
    code = (
        "import sys, zlib; from perturber.stimuli.contours import draw, sampled;"
        "print(zlib.crc32(draw(7, 0, sampled(7))), {'torch', 'perturber.state'} & set(sys.modules))"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert said.stdout == f"{zlib.crc32(draw(7, 0, sampled(7)))} set()\n"


def test_a_seed_keeps_its_lines():
    """Links and sweeps store only the seed. A change here needs a new SCENES_VERSION."""
    for name, expected in {"standard": 31352.256, "dashed-flanker": 326829.392}.items():
        layouts = [layout for _, layout in pairs(name, range(3))]
        lines = [
            line for its in layouts for line in its.twins[0] + its.flankers + its.curvy_flankers
        ]
        assert np.vstack(lines).sum() == pytest.approx(expected, abs=0.001)
