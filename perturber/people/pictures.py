"""An experiment's pictures, under names and at sizes that say nothing of the answers."""

import hashlib
import io
from collections import defaultdict

import numpy as np
from PIL import Image

from perturber.errors import PerturberError

MOST_BYTES = 150 * 2**20  # In base64 that is 200 MB.


def lossless(pixels: np.ndarray) -> bytes:
    is_grey = (pixels == pixels[..., :1]).all()
    return _encoded(pixels[..., 0] if is_grey else pixels, "PNG")


def lossy(pixels: np.ndarray) -> bytes:
    """A quarter of the size, for trials that no model takes."""
    return _encoded(pixels, "JPEG", quality=90, subsampling=0)


def decoded(data: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def id_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _encoded(pixels: np.ndarray, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


class Pictures:
    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._groups: dict[str, set[str]] = defaultdict(set)
        self._bytes = 0

    def add(self, data: bytes, group: str = "") -> str:
        """Gives its id. The pictures of a `group` are padded to one size."""
        if (name := id_of(data)) not in self._files:
            self._files[name] = data
            self._bytes += len(data)
            _check_size(self._bytes)
        if group:
            self._groups[group].add(name)
        return name

    def padded(self, used: set[str]) -> dict[str, bytes]:
        """In the order of their ids. Decoders ignore what follows the end of a PNG or a JPEG."""
        sizes = {name: len(self._files[name]) for name in sorted(used)}
        groups = [names for group in self._groups.values() if (names := group & used)]
        # A picture may be in two groups, which must then agree too.
        while uneven := [names for names in groups if len({sizes[n] for n in names}) > 1]:
            for names in uneven:
                sizes |= dict.fromkeys(names, max(sizes[name] for name in names))
        _check_size(sum(sizes.values()))
        return {name: _padded(self._files[name], size) for name, size in sizes.items()}


def _padded(data: bytes, size: int) -> bytes:
    return data + hashlib.shake_256(data).digest(size - len(data))


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise PerturberError("The page would be over 200 MB. Take fewer trials or conditions.")
