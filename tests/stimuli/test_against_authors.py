"""Ours look like the authors' images, and theirs keep the rules as we state them."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from perturber.stimuli import contours, svrt
from tests.stimuli.svrt_rules import COPIES, RULES, Outline, copies, counts


def images_in(folder):
    return [np.asarray(Image.open(path).convert("L")) for path in sorted(folder.glob("*.png"))]


def holes(ink):
    """The outline of each shape, from the pixels round its inside. The largest is first."""
    lines, nesting = cv2.findContours(ink.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    inner = [
        line[:, 0] for line, (*_, parent) in zip(lines, nesting[0], strict=True) if parent >= 0
    ]
    shapes = [Outline(line @ [1, 1j]) for line in inner if cv2.contourArea(line) > 14]
    return sorted(shapes, key=lambda shape: -shape.size)


def contour_measures(image):
    ink = image < 90
    lines, count = ndimage.label(ink, np.ones((3, 3)))
    main = holes(ink)[0]
    darkness = (118 - image[image < 118]) / 118
    return {
        "lines": count,
        "lines that leave the image": len({*lines[[0, -1]].ravel(), *lines[:, [0, -1]].ravel()})
        - 1,
        "ink": darkness.sum(),
        "darkness of the inked pixels": darkness.mean(),
        "size of the main contour": main.size,
        "its reach": abs(main.own).max(),
        "its distance from the middle": abs(main.centre - 128 - 128j),
    }


def test_the_contours_measure_as_the_authors_do(shared):
    theirs = [contour_measures(image) for image in images_in(shared / "stimuli/contours/closed")]
    drawn = (contours.draw(seed, 1, contours.sampled(seed), size=256) for seed in range(100))
    ours = [contour_measures(image[..., 0]) for image in drawn]
    for name in theirs[0]:
        their, our = (np.mean([row[name] for row in rows]) for rows in (theirs, ours))
        print(f"{name}: {their:.2f} and {our:.2f}")
        assert our == pytest.approx(their, rel=0.03 if "darkness" in name else 0.1), name


@pytest.mark.parametrize("problem", svrt.PROBLEMS)
def test_svrt_has_as_much_ink_as_the_authors_and_shapes_as_large(shared, problem):
    def measures(images):
        return np.mean(
            [
                [(image == 0).sum(), ndimage.binary_fill_holes(image == 0).sum() ** 0.5]
                for image in images
            ],
            0,
        )

    theirs = [
        image for kind in "01" for image in images_in(shared / f"stimuli/svrt/{problem}/{kind}")
    ]
    ours = [svrt.draw(problem, seed, seed % 2, 128)[..., 0] for seed in range(30)]
    print(problem, measures(ours) / measures(theirs))
    assert measures(ours) == pytest.approx(measures(theirs), rel=0.15)


@pytest.mark.parametrize("problem", svrt.PROBLEMS)
def test_our_measure_of_each_rule_parts_the_authors_classes(shared, problem):
    misses = [[], []]
    for kind in (0, 1):
        for image in images_in(shared / f"stimuli/svrt/{problem}/{kind}"):
            shapes = holes(image == 0)
            if len(shapes) == len(svrt.layout_of(problem, 0, 0)):  # A neck can cut a shape in two.
                misses[kind].append(RULES[problem][0](shapes))
                assert problem not in COPIES or counts(copies(shapes)) == COPIES[problem][kind]
    assert min(map(len, misses)) >= 7
    print(problem, np.mean(np.greater.outer(*misses)), list(map(len, misses)))
    assert np.mean(np.greater.outer(*misses)) >= 0.9
