"""What each factor of the scene does to the picture."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import center_of_mass, gaussian_filter

from perturber import State, render
from perturber.pipeline import frame_of
from perturber.scene.mesh import PARTNERS
from perturber.state import BACKGROUNDS, OBJECTS

ASIDE = {"pan_x": 1, "pan_y": 1, "shadow": 0}


def mask(**factors):
    return frame_of(State(**factors)).mask


def levels(**factors):
    return render(State(**factors)).astype(float)


@pytest.mark.parametrize("name", OBJECTS)
def test_distance_1_frames_the_object_from_every_side(name):
    for yaw, pitch in ((0, 0), (90, 0), (-135, 40), (20, -90), (0, 90)):
        outline = mask(object=name, yaw=yaw, pitch=pitch)
        assert outline[[0, -1]].max() < 255 > outline[:, [0, -1]].max()
        assert outline.mean() > 0.08 * 255


def test_distance_pan_and_roll_move_the_object_as_their_help_says():
    far = mask(distance=2)
    assert mask(distance=4).sum() / far.sum() == pytest.approx(1 / 4, rel=0.05)
    moved = np.subtract(center_of_mass(mask(distance=2, pan_x=0.2, pan_y=0.1)), center_of_mass(far))
    assert moved == pytest.approx((-0.1 * 224, 0.2 * 224), abs=1.5)
    assert np.abs(mask(distance=2, roll=90).astype(int) - np.rot90(far, -1)).mean() < 0.01


def test_yaw_90_is_side_on_and_a_positive_pitch_looks_down():
    widths = [mask(object="firetruck", yaw=yaw).any(axis=0).sum() for yaw in (0, 90)]
    assert widths[1] > 2 * widths[0]
    above, below = (
        levels(object="firetruck", pitch=pitch, lighting=0)[100:124, 100:124] for pitch in (80, -80)
    )
    assert above.mean() > 2 * below.mean()


def test_the_up_axis_turns_the_mesh():
    upside_down = mask(up_axis="-y", yaw=0, pitch=0)
    assert np.abs(upside_down.astype(int) - np.rot90(mask(yaw=0, pitch=0), 2)).mean() < 0.01


@pytest.mark.parametrize("name", OBJECTS)
def test_the_morphs_lead_smoothly_to_the_partner(name):
    both = levels(object=name, shape_morph=1, texture_morph=1)
    assert np.array_equal(both, levels(object=PARTNERS[name]))
    assert np.array_equal(mask(object=name, texture_morph=1), mask(object=name))
    for factor in ("shape_morph", "texture_morph"):
        for start in (0, 0.5, 0.9999):
            a, b = (levels(object=name, **{factor: start + step}) for step in (0, 0.0001))
            assert np.abs(a - b).mean() < 0.1


def test_no_texture_and_no_lighting_is_a_flat_silhouette():
    frame = frame_of(State(texture=0, lighting=0, background="#000000"))
    assert np.abs(frame.pixels.astype(int) - frame.mask[..., None]).max() <= 1


@pytest.mark.parametrize("factor", ["texture", "lighting"])
def test_an_influence_blends_in_a_straight_line(factor):
    rest = {"lighting": 0, "shadow": 0}
    none, half, full = (levels(**rest | {factor: share}) for share in (0, 0.5, 1))
    assert np.abs(half - (none + full) / 2).max() <= 1


def test_texture_blur_keeps_the_outline_and_the_mean_colour():
    inside = cv2.erode(mask(), np.ones((5, 5))) == 255
    sharp, soft, softer = (levels(lighting=0, texture_blur=sigma) for sigma in (0, 2, 6))
    detail = [np.abs(np.gradient(each, axis=1))[inside].mean() for each in (sharp, soft, softer)]
    assert detail[0] > 1.5 * detail[1] > 2 * detail[2]
    assert softer[inside].mean(axis=0) == pytest.approx(sharp[inside].mean(axis=0), abs=8)
    assert np.array_equal(mask(texture_blur=6), mask())


def test_the_light_comes_from_where_it_is_put():
    def bright_side(**light):
        lit = levels(texture=0, shadow=0, background="#000000", **light)[..., 0]
        return np.array(center_of_mass(lit))

    right, left = (bright_side(light_azimuth=angle, light_elevation=0) for angle in (90, -90))
    above, below = (bright_side(light_elevation=angle) for angle in (90, -90))
    assert right[1] > left[1] + 2
    assert above[0] < below[0]


def test_the_shadow_only_darkens_the_ground_and_can_be_switched_off():
    plain, shaded = (levels(background="#c0c0c0", shadow=strength)[..., 0] for strength in (0, 1))
    assert (plain[mask() == 0] == 0xC0).all()
    darker = plain - shaded
    assert darker.min() == 0 == darker[mask() == 255].max() == darker[:120].max()
    assert darker.max() > 100


@pytest.mark.parametrize("factor", ["blur", "saturation", "rotation"])
def test_a_background_factor_leaves_the_object_alone(factor):
    changed = levels(**{f"background_{factor}": 1.9}) != levels()
    assert changed.any()
    assert not changed[mask() == 255].any()


def test_the_background_blurs_greys_and_turns():
    plain = levels(**ASIDE)
    blurred = gaussian_filter(plain, (4, 4, 0))
    assert np.abs(levels(background_blur=4, **ASIDE) - blurred)[20:-20, 20:-20].max() < 1
    assert np.ptp(levels(background_saturation=0, **ASIDE), axis=2).max() <= 1
    assert np.abs(levels(background_rotation=90, **ASIDE) - np.rot90(plain, -1)).max() <= 1


@pytest.mark.parametrize("background", [*BACKGROUNDS, "#80a0c0", "own"])
def test_a_turned_background_has_no_empty_corner(background, tmp_path):
    if background == "own":
        Image.new("RGB", (90, 40), "orange").save(background := tmp_path / "own.png")
    turned = levels(background=background, background_rotation=45, **ASIDE)
    assert turned[::223, ::223].max(axis=2).min() > 15


def test_a_photo_of_the_frames_size_is_shown_as_it_is(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "photo.png")
    assert np.array_equal(render(State(photo=path, yaw=10)), pixels)
