"""Repainting a photo with another image's colours and texture, so that only its shape is left."""

import cv2
import numpy as np

from perturber.train.photos import random_crop

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CANDIDATES = 200
_GLIMPSE = 4


def restyle(
    photo: np.ndarray, style: np.ndarray, random: np.random.Generator, strength: float = 1.0
) -> np.ndarray:
    """Float32 levels. The photo is square."""
    swatch = random_crop(style, int(random.integers(88, 176)), (0.4, 0.9), random).astype(
        np.float32
    )
    outline = _outline(photo, random)
    patch = 2 * _GLIMPSE * int(random.integers(2, 8))
    texture = _quilt(outline, swatch, patch, random)
    # The style's coarse light and shade would draw a second shape over the photo's.
    texture -= _blurred(texture, random.uniform(3, 12)) * np.float32(random.uniform(0.6, 1))
    texture -= texture.mean((0, 1))
    texture *= np.float32(strength * random.uniform(15, 38) / (texture.std() + 4))
    # Gatys's style transfer, too, leaves flat regions flatter than those that had detail.
    busy = _blurred(np.abs(outline - _blurred(outline, 3)), 5)
    texture *= ((busy / (busy.mean() + 1e-3) + 0.3) / 1.3)[..., None] ** np.float32(
        random.uniform(0, 0.5)
    )
    return (_painted(outline, swatch, random) + texture).clip(0, 255)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.stackBlur(image, (2 * round(2 * sigma) + 1,) * 2)


def _outline(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Brightness without fine detail but with sharp edges, at mean 0 and deviation about 1."""
    grey = photo.astype(np.float32) @ _LUMA
    # Evening out the contrast keeps the contours that lie in shade, such as a black dog's eyes.
    broad = _blurred(grey, random.uniform(5, 14))
    contrast = _blurred(np.abs(grey - broad), 6) + 4
    grey = (grey - broad) * (contrast.mean() / contrast) ** np.float32(0.7)
    # With little of its broad shading, a region is told from its surround mostly by the edge.
    grey += (broad - broad.mean()) * np.float32(random.uniform(0.15, 0.8))
    grey /= grey.std() + 4
    grey = cv2.medianBlur(grey, 3 if random.random() < 0.7 else 5)
    for _ in range(2):
        grey = cv2.bilateralFilter(grey, 7, 0.4, 2.5)
    return np.tanh(grey / (1.6 * grey.std() + 0.05)) * np.float32(2)


def _quilt(
    outline: np.ndarray, swatch: np.ndarray, patch: int, random: np.random.Generator
) -> np.ndarray:
    """Overlapping patches of the swatch, each the one most like the outline beneath it.

    This is texture transfer (Efros and Freeman 2001), with faded seams in place of cut ones.
    """
    size, stride = len(outline), patch // 2
    cells = -(-size // stride) + 1
    extent = (cells + 2) * stride
    padded = np.pad(outline, (stride, extent - stride - size), "edge")
    grid = np.mgrid[:cells, :cells].reshape(2, -1) * stride
    # A regular grid would be a texture of its own, the same in every sample.
    grid += random.integers(0, stride * 3 // 4, grid.shape)
    corners = random.integers(0, len(swatch) - patch + 1, (2, _CANDIDATES))
    likeness = _glimpses(padded, grid, patch) @ _glimpses(swatch @ _LUMA, corners, patch).T
    best = (likeness + random.uniform(0, 0.25, likeness.shape)).argmax(1)

    ramp = np.hanning(patch + 2)[1:-1].astype(np.float32) ** 3
    window = cv2.merge([np.outer(ramp, ramp)] * 3)
    canvas, weight = np.zeros((2, extent, extent, 3), np.float32)
    for (y, x), (top, left) in zip(grid.T, corners.T[best], strict=True):
        canvas[y : y + patch, x : x + patch] += (
            swatch[top : top + patch, left : left + patch] * window
        )
        weight[y : y + patch, x : x + patch] += window
    inside = np.s_[stride : stride + size, stride : stride + size]
    return canvas[inside] / weight[inside]


def _glimpses(grey: np.ndarray, corners: np.ndarray, patch: int) -> np.ndarray:
    """A coarse view of the patch at each corner, as a row of mean 0 and length at most 1."""
    cell = patch // _GLIMPSE
    means = cv2.blur(grey / (grey.std() + 1e-3), (cell, cell))
    offsets = np.mgrid[:_GLIMPSE, :_GLIMPSE].reshape(2, 1, -1) * cell + cell // 2
    rows = means[tuple(corners[..., None] + offsets)]
    rows -= rows.mean(1, keepdims=True)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.5)


def _painted(outline: np.ndarray, swatch: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The outline in the swatch's colours, from its darker to its lighter ones."""
    colours = swatch[::3, ::3].reshape(-1, 3)
    mean, light = colours.mean(0), colours @ _LUMA
    slope = ((light - light.mean()) @ (colours - mean) / len(light) + 25) / (light.var() + 25)
    contrast = random.uniform(22, 44)
    mean += np.clip(light.mean(), 85, 175) - light.mean()
    return (mean + outline[..., None] * (contrast * slope)).astype(np.float32)
