import cv2
import numpy as np
import pytest

from perturber.train.restyle import restyle


def disc(size):
    return cv2.circle(np.zeros((size, size), np.uint8), (size // 2,) * 2, size // 3, 1, -1) > 0


def stripes(size, colour):
    """Vertical, 8 px apart."""
    wave = 1 + 0.4 * np.sin(np.arange(size) * np.pi / 4)
    return np.broadcast_to(wave[:, None] * colour, (size, size, 3)).astype(np.uint8)


@pytest.mark.parametrize("seed", range(6))
def test_the_outline_stays_and_the_colour_and_texture_are_the_styles(seed):
    inside = disc(160)
    grain = np.random.default_rng(9).normal(0, 10, (160, 160, 1))
    photo = np.where(inside[..., None], np.add((180, 130, 90), grain), 20)
    style = stripes(224, (40, 90, 170))
    result = restyle(photo.astype(np.uint8), style, np.random.default_rng(seed), 0.8)
    grey = result.mean(2)

    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
    reach = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 3)
    assert grey[inside & (depth < 5)].mean() > grey[~inside & (reach < 5)].mean() + 25
    red, green, blue = result.mean((0, 1))
    assert blue > green > red
    middle = np.s_[55:105, 55:105]
    across, down = (np.abs(np.diff(grey[middle], axis=axis)).mean() for axis in (1, 0))
    assert across > 1.5 * down
    assert np.corrcoef(grey[middle].ravel(), grain[middle].ravel())[0, 1] < 0.25


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 400, 3)])
def test_blank_and_tiny_images_give_finite_levels(level, shape):
    photo, style = np.full((32, 32, 3), level, np.uint8), np.full(shape, level, np.uint8)
    result = restyle(photo, style, np.random.default_rng(0))
    assert result.shape == photo.shape
    assert 0 <= result.min() <= result.max() <= 255
