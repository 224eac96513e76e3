"""One neuron seen through a frame, its occlusions and real photos (after Borowski 2022)."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from perturber.errors import PerturberError
from perturber.explain.features import check_neuron
from perturber.explain.index import Index, features_of, mean_of
from perturber.explain.photo_folder import read_photo
from perturber.images import FRAME_SIZE, to_bytes
from perturber.nets.classifier import Classifier, as_batch
from perturber.torch_modes import without_tf32

EXAMPLES = 9
OCCLUDER = round(0.4 * FRAME_SIZE)
_CORNERS = np.linspace(0, FRAME_SIZE - OCCLUDER, 5).round().astype(int).tolist()


class Example(NamedTuple):
    pixels: np.ndarray
    map: np.ndarray
    response: float
    path: Path | None = None


class Lookalike(NamedTuple):
    pixels: np.ndarray
    cosine: float
    path: Path


@dataclass(frozen=True)
class Evidence:
    """What a folder of photos says of the neuron and the frame."""

    most: list[Example]
    least: list[Example]
    similar: list[Lookalike]
    responses: np.ndarray


@dataclass(frozen=True)
class Portrait:
    frame: Example
    lowest: Example
    highest: Example
    photos: Evidence | None
    relu: bool  # Whether its responses are means after the ReLU.
    not_numbers: int = 0  # Occlusions that were left out, since their response is not a number.


def portrait_of(
    model: Classifier,
    layer: str,
    channel: int,
    frame: np.ndarray,
    index: Index | None,
    relu: bool = False,
    wait_for_turn: Callable[[], None] = lambda: None,
) -> Portrait:
    model.check_layer(layer)
    check_neuron(model, layer, channel)
    if index:
        check_indexed(model, layer)

    def example(pixels: np.ndarray, path: Path | None = None) -> Example:
        wait_for_turn()
        own = _maps(model, layer, pixels)[channel].copy()
        return Example(pixels, own, float(mean_of(own, relu)), path)

    def examples(paths: list[Path]) -> list[Example]:
        return [example(pixels, path) for path, pixels in _readable(paths)]

    whole = example(frame)
    tried = [example(occluded(frame, top, left)) for top, left in product(_CORNERS, repeat=2)]
    hidden = sorted(filter(_is_number, tried), key=lambda one: one.response)
    if not (_is_number(whole) and hidden):
        where = "any occlusion of this frame" if _is_number(whole) else "this frame"
        raise PerturberError(f"The response of {layer}:{channel} to {where} is not a number.")
    photos = None
    if index and len((extremes := index.extremes(layer, channel, EXAMPLES, relu)).responses):
        features = features_of(_maps(model, list(model.taps)[-1], frame), index.ends_in_relu)
        if not np.isfinite(features).all():
            raise PerturberError(f"The features of {model.name} for this frame are not numbers.")
        cosines = index.nearest(features, EXAMPLES)
        similar = [Lookalike(pixels, cosines[path], path) for path, pixels in _readable(cosines)]
        most, least = examples(extremes.most), examples(extremes.least)
        photos = Evidence(most, least, similar, extremes.responses)
    return Portrait(whole, hidden[0], hidden[-1], photos, relu, len(tried) - len(hidden))


def check_indexed(model: Classifier, layer: str) -> None:
    if layer not in model.taps:
        raise PerturberError(f"Photos are indexed for these layers: {', '.join(model.taps)}.")


def _is_number(example: Example) -> bool:
    return bool(np.isfinite(example.map).all())


@torch.no_grad()
@without_tf32()
def _maps(model: Classifier, layer: str, pixels: np.ndarray) -> np.ndarray:
    images = torch.from_numpy(as_batch(pixels)).to(model.device)
    return model.up_to(images, layer)[0].cpu().numpy()


def _readable(paths: Iterable[Path]) -> Iterator[tuple[Path, np.ndarray]]:
    for path in paths:
        with suppress(PerturberError):  # It has gone since it was indexed.
            yield path, read_photo(path)


def occluded(frame: np.ndarray, top: int, left: int) -> np.ndarray:
    """With a square filled in the mean colour of what it covers."""
    result = frame.copy()
    square = result[top : top + OCCLUDER, left : left + OCCLUDER]
    square[:] = to_bytes(square.mean(axis=(0, 1)))
    return result
