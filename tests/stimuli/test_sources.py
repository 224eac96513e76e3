"""A stimulus as a source: its frame, its factors, and its truth in everything that scores."""

import numpy as np
import pytest

import perturber
from perturber import PerturberError, State, render
from perturber.export.links import decode_link, encode_link
from perturber.model_set import ModelSet
from perturber.pipeline import object_mask
from perturber.sources import source_of
from perturber.sources.effects import without_effect
from perturber.state import DEFAULT, STIMULUS_FACTORS
from perturber.stimuli import contours, svrt
from perturber.stimuli.settings import STIMULI
from perturber.studies.pixels.masked_images import scenes
from perturber.studies.search.failures import Search, Space, usual_factors
from perturber.studies.search.visibility import is_visible
from perturber.studies.sweep.axes import parse_axes
from perturber.truth import known_reference
from tests.stimuli.observers import loop_finder, untrained

pytestmark = pytest.mark.usefixtures("without_export")

CONTOUR = State(stimulus="contour", stimulus_seed=3)
OWN = {
    "stimulus_seed": 5, "gap": 25, "edges": 8, "contour_size": 110, "curviness": 0.3, "dashes": 0.2,
    "flankers": 12, "flanker_asymmetry": 0.5, "curvy_flankers": 1, "dashed_flanker": 1,
    "line_width": 4, "line_colour": 0.9, "line_style": "outlined", "background_contrast": 0.6,
}  # fmt: skip
OTHERS = {
    "object": "cat", "yaw": 10, "texture": 0.5, "lighting": 0.5, "fit": "pad", "background": "snow",
    "background_blur": 2, "background_saturation": 0.5, "background_rotation": 20, "hue": 40,
    "saturation": 0.7, "rotate": 10, "occluder_share": 0.1,
}  # fmt: skip


def truth_of(state, model):
    (target,) = known_reference(state, ModelSet.on_torch([model])).targets
    return target and (target.name, *target.classes)


def test_each_stimulus_shows_its_generators_pixels_and_mask():
    for stimulus in STIMULI:
        state = State(stimulus=stimulus, stimulus_class=1, stimulus_seed=2)
        generator, asked = contours, (2, 1, contours.Contour())
        if stimulus != "contour":
            generator, asked = svrt, (int(stimulus[5:]), 2, 1)
        assert np.array_equal(render(state), generator.draw(*asked))
        assert np.array_equal(object_mask(state), generator.mask_of(*asked))
        assert source_of(state).rule != source_of(state.replace(stimulus_class=0)).rule


@pytest.mark.parametrize(
    "switch",
    [
        {},
        {"stimulus_class": 1},
        {"curviness": 1},
        {"flankers": 0},
        {"background_contrast": 0},
        {"stimulus": "svrt-4", "stimulus_class": 1},
        {"stimulus": "none", "stimulus_class": 1},
    ],
    ids=str,
)
def test_exactly_the_declared_factors_change_no_pixel(switch):
    assert {*OWN, "stimulus_class"} == {*STIMULUS_FACTORS}
    state = State(**{"stimulus": "contour"} | OWN | OTHERS | switch)
    moved = [name for name, value in state if value != getattr(DEFAULT, name)]
    resets = {name: state.replace(**{name: getattr(DEFAULT, name)}) for name in moved}
    idle = {name for name in moved if np.array_equal(render(resets[name]), render(state))}
    assert idle == without_effect(state).keys() & moved


def test_the_backdrop_fades_in_from_plain_grey():
    plain, half, full = (render(CONTOUR.replace(background_contrast=c)) for c in (0, 0.5, 1))
    assert abs(half - (plain / 2 + full / 2)).mean() < 0.5 < abs(full - plain.astype(int)).mean()


def test_a_link_and_a_saved_frame_keep_it(tmp_path):
    state = State(stimulus="contour", stimulus_class=1, **OWN)
    assert decode_link(encode_link(state, {})).state == state
    perturber.save_frame(state, tmp_path / "frame.png")
    assert perturber.load_frame(tmp_path / "frame.png").state == state


@pytest.mark.parametrize(
    ("stimulus", "labels", "expected"),
    [
        ("contour", ["open", "closed"], ("closed", 1)),
        ("contour", ["Closed", "Open", "neither"], ("Closed", 0)),
        ("contour", ["closed", "ajar"], None),
        ("contour", ["0", "1"], None),
        ("contour", ["open door", "closed door"], None),
        ("svrt-1", ["class 0", "class 1"], ("class 1", 1)),
        ("svrt-1", ["1", "0"], ("1", 0)),
        ("svrt-1", ["class 0", "class 1", "class 2"], None),
        ("svrt-1", ["cat", "dog"], None),
        ("svrt-1", ["open", "closed"], None),
    ],
)
def test_only_a_model_with_both_classes_has_a_truth(stimulus, labels, expected):
    assert truth_of(State(stimulus=stimulus, stimulus_class=1), untrained(labels)) == expected


def test_a_stated_truth_stays_with_its_class():
    state, model = State(stimulus="svrt-1", truth="unlike"), untrained(["unlike", "alike"])
    assert truth_of(state.replace(stimulus_seed=1), model) == ("unlike", 0)
    for changes in ({"stimulus_class": 1}, {"stimulus": "svrt-2"}, {"stimulus": "none"}):
        assert state.replace(**changes).truth == ""


@pytest.mark.parametrize("kind", [0, 1])
def test_without_a_gap_neither_twin_has_a_truth(kind):
    state = CONTOUR.replace(gap=0, stimulus_class=kind)
    reference = known_reference(state, ModelSet.on_torch([loop_finder()]))
    assert reference.targets == (None,) and "the gap is 0" in reference.problems[0]
    assert source_of(state).caption == "contour 3"


@pytest.mark.parametrize("start", [0, 35])
def test_a_sweep_scores_each_twin_by_its_own_class_and_none_without_one(start, caplog):
    vary = {"stimulus_class": None, "gap": [0, 20, 50]}
    rows = perturber.sweep(vary, {"m": loop_finder()}, state=CONTOUR.replace(gap=start))
    scored = rows[rows["gap"] > 0]
    assert scored["tracked_class"].tolist() == ["open", "open", "closed", "closed"]
    assert (scored["tracked_probability"] > 0.99).all()
    assert rows.loc[rows["gap"] == 0, "tracked_probability"].isna().all()
    assert "is not scored, where the gap is 0" in caplog.text


def test_a_sweep_names_lines_that_vanish_midway_and_takes_random_classes(caplog):
    vary = {"line_colour": [0, 0.1, 0.2, 0.3, 0.46, 1]}
    rows = perturber.sweep(vary, {"m": loop_finder()}, state=CONTOUR)
    assert rows["tracked_rank"].isna().tolist() == [False] * 4 + [True, False]
    assert "background's grey" in caplog.text
    vary = {"stimulus_class": "0:1", "stimulus_seed": "0:999"}
    rows = perturber.sweep(vary, {"m": loop_finder()}, state=CONTOUR, samples=8)
    assert rows["tracked_class"].tolist() == [contours.CLASSES[n] for n in rows["stimulus_class"]]


def test_a_model_without_the_classes_is_not_called_right_or_wrong(caplog):
    rows = perturber.sweep({"noise": [0, 0.1]}, {"m": untrained("abc")}, state=CONTOUR)
    assert (rows["tracked_basis"] == "change of answer").all()
    assert "Its classes are not 'open' and 'closed'" in caplog.text


def test_it_can_be_attacked_and_explained():
    model = untrained(contours.CLASSES)
    attack = perturber.attack(model, CONTOUR)
    assert attack.state.stimulus == "contour" and attack.steps
    assert 0 < abs(render(attack.state).astype(int) - render(CONTOUR)).max() <= 8
    assert perturber.attribute(model, CONTOUR, target="closed").any()
    frames = scenes(CONTOUR, (), 3)
    assert len({render(state).tobytes() for state in frames}) == 3


def test_a_search_finds_no_failure_in_a_contour_without_a_class():
    models = ModelSet.on_torch([loop_finder()])
    search = Search(Space(CONTOUR, parse_axes(["gap"])), models, None, "lose")
    search.try_points([np.array([share]) for share in (0, 0.02, 0.6)])
    assert not search.finds()
    search = Search(
        Space(CONTOUR.replace(stimulus_class=1), parse_axes(["dashes"])), models, None, "lose"
    )
    search.try_points([np.array([0.4])])
    assert [find.state.dashes for find in search.finds()] == [0.32]
    with pytest.raises(PerturberError, match="which is the truth"):
        Space(CONTOUR, parse_axes(["stimulus_class=0:1"]))


@pytest.mark.parametrize("stimulus", ["contour", "svrt-14"])
def test_a_search_needs_all_of_it_in_view(stimulus):
    state = State(stimulus=stimulus)
    assert is_visible(state) and is_visible(state.replace(noise=0.1, alpha=0.5))
    assert not any(
        is_visible(state.replace(**its)) for its in ({"alpha": 0.02}, {"occluder_share": 0.2})
    )
    assert len(usual_factors(state)) > 4 and "hue" not in usual_factors(state)
