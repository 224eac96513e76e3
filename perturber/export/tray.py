"""The frames that the user has kept: a folder of saved frames, named in the order of keeping."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from perturber.disk.files import read_file, write_file
from perturber.disk.quotas import TRAY, as_size
from perturber.errors import PerturberError
from perturber.export.frames import SavedFrame, encode_frame

MOST_KEPT = 200
_editing = threading.Lock()
_removed: dict[str, bytes] = {}  # The latest, by their names, until the server stops.


def kept() -> dict[str, Path]:
    """By their names, oldest first."""
    return {path.name: path for path in sorted(TRAY.folder.glob("*.png"))}


def keep(frame: SavedFrame) -> bool:
    """False if the tray has that very frame already."""
    png = encode_frame(frame)
    with _editing:
        if _has(png):
            return False
        _add(f"{time.time_ns()}.png", png)
    return True


def read(name: str) -> bytes:
    if not (path := kept().get(name)):
        raise PerturberError("That frame is no longer in the tray.")
    return read_file(path)


def remove(name: str) -> None:
    with _editing:
        if path := kept().get(name):
            with suppress(PerturberError):  # A file that cannot be read must still go.
                _removed[name] = read_file(path)
            path.unlink(missing_ok=True)
        if len(_removed) > MOST_KEPT:
            del _removed[next(iter(_removed))]


def restore(name: str) -> None:
    """Put a removed frame back in its place."""
    with _editing:
        if name in kept():
            return
        if name not in _removed:
            raise PerturberError("The server no longer has that frame.")
        if not _has(_removed[name]):
            _add(name, _removed[name])
        del _removed[name]


def _has(png: bytes) -> bool:
    paths = kept().values()
    return any(path.stat().st_size == len(png) and read_file(path) == png for path in paths)


def _add(name: str, png: bytes) -> None:
    if len(kept()) >= MOST_KEPT:
        raise PerturberError(f"The tray holds {MOST_KEPT} frames. Export it, and remove some.")
    if not TRAY.has_room(len(png)):
        raise PerturberError(
            f"The tray holds {as_size(TRAY.bound)}. Export it, and remove some frames."
        )
    write_file(TRAY.folder / name, png)
