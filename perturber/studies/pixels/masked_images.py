"""Frames whose true outline is known: rendered ones, and photos with masks."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageOps
from scipy import ndimage

from perturber.datasets.views import VIEWS, view_name
from perturber.disk import store
from perturber.disk.files import read_file
from perturber.disk.listing import image_files
from perturber.errors import PerturberError
from perturber.images import FRAME_SIZE, fill_square, open_image, read_image
from perturber.pipeline import frame_of, object_mask
from perturber.sources import source_of
from perturber.state import BACKGROUNDS, OBJECTS, State
from perturber.studies.pixels.outlines import outline_of

_MASK_ENDING = re.compile(r"[._ -]mask$", re.IGNORECASE)


class MaskedImage(NamedTuple):
    name: str
    pixels: np.ndarray
    outline: np.ndarray


def varied_factors(base: State, held: Collection[str]) -> list[str]:
    """Those that `scenes` sets. A file of the user's stays, as a `held` factor does."""
    names = ["stimulus_seed"] if source_of(base).classes else ["object", "background", *VIEWS[0]]
    free = (name for name in names if name not in held)
    return [name for name in free if not store.is_reference(getattr(base, name))]


def scenes(base: State, held: Collection[str], count: int) -> list[State]:
    """Objects and backgrounds take turns, each pair in views of its own. `held` factors stay."""
    if not source_of(base).has_mask:
        raise PerturberError("A photo has no outline. Give a folder with masks to --images.")
    varied = varied_factors(base, held)
    if source_of(base).classes:
        return [base.replace(stimulus_seed=seed) for seed in range(count)] if varied else [base]
    pairs = [
        {"object": OBJECTS[n % 4], "background": BACKGROUNDS[(n + n // 12) % 6]} for n in range(24)
    ]
    random = np.random.RandomState(0)
    orders = np.array([random.permutation(len(VIEWS)) for _ in pairs]).T
    changes = dict.fromkeys(
        tuple(item for item in (pair | VIEWS[view]).items() if item[0] in varied)
        for views in orders
        for pair, view in zip(pairs, views, strict=True)
    )
    return [base.replace(**dict(change)) for change in islice(changes, count)]


def rendered(state: State) -> MaskedImage:
    return MaskedImage(view_name(state), frame_of(state).pixels, outline_of(object_mask(state)))


def masked_photos(folder: Path, masks: Path | None) -> list[tuple[Path, Path]]:
    """Each photo with its mask, which has its name in `masks`, or `_mask` after it."""
    if not masks and (folder / "masks").is_dir():
        masks = folder / "masks"
        folder = folder / "images" if (folder / "images").is_dir() else folder
    photos, found = list[Path](), dict[str, list[Path]]()
    apart = list(image_files(masks)) if masks and masks.resolve() != folder.resolve() else []
    for path in apart:
        found.setdefault(_key(path, masks or folder), []).append(path)
    known = {path.resolve() for path in apart}
    for path in image_files(folder):
        if path.resolve() not in known:
            is_mask = _MASK_ENDING.search(path.stem)
            (found.setdefault(_key(path, folder), []) if is_mask else photos).append(path)
    if not photos:
        raise PerturberError(f"{folder} has no photos.")
    return list(_paired(photos, found, folder))


def _key(path: Path, folder: Path) -> str:
    return _MASK_ENDING.sub("", str(path.relative_to(folder).with_suffix(""))).casefold()


def _paired(
    photos: list[Path], masks: dict[str, list[Path]], folder: Path
) -> Iterator[tuple[Path, Path]]:
    for photo in photos:
        match masks.get(_key(photo, folder), []):
            case [mask]:
                yield photo, mask
            case []:
                raise PerturberError(
                    f"{photo} has no mask. Put {photo.stem}_mask.png beside it, or "
                    f"{photo.stem}.png in a folder that --masks names."
                )
            case [one, other, *_]:
                raise PerturberError(f"{photo} has two masks: {one} and {other}.")


def photographed(photo: Path, mask: Path, folder: Path) -> MaskedImage:
    """Both are cropped to their central square, as any photo is."""
    pixels, inside = read_image(photo), _read_mask(mask)
    if inside.shape != pixels.shape[:2]:
        (height, width), (its_height, its_width) = inside.shape, pixels.shape[:2]
        raise PerturberError(
            f"{mask} is {width} x {height}, but its photo is {its_width} x {its_height}."
        )
    outline = outline_of(fill_square(inside * np.uint8(255), FRAME_SIZE))
    return MaskedImage(
        photo.relative_to(folder).as_posix(), fill_square(pixels, FRAME_SIZE), outline
    )


def _read_mask(path: Path) -> np.ndarray:
    """The object is what is opaque in a cut-out, and otherwise what is not black."""
    image = ImageOps.exif_transpose(open_image(read_file(path), str(path)))
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
    else:
        colours = np.asarray(image.convert("RGBA"))
        levels, opacity = colours[..., :3].max(axis=-1), colours[..., 3]
        is_painted = np.unique(levels[opacity > 127]).tolist() == [0, 255]
        if opacity.min() < opacity.max():
            levels = np.minimum(levels, opacity) if is_painted else opacity
    inside = levels > (0 if _has_labels(levels) else levels.max() / 2)
    if inside.all():
        raise PerturberError(f"{path} has no background. That must be black or transparent.")
    return inside


def _has_labels(levels: np.ndarray) -> bool:
    """Low labels fill flat areas. A soft edge, or the specks of a lossy file, do not."""
    faint = (levels > 0) & (levels <= levels.max() / 2)
    flat = ndimage.minimum_filter(levels, 3) == ndimage.maximum_filter(levels, 3)
    return bool((faint & flat).sum() > 0.6 * faint.sum())
