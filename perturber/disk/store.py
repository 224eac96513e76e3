"""The content-addressed store, which turns files into values that a State can hold.

A reference is `sha256:<digest>`, then optionally `:<the file's name>` for people to read.
"""

import hashlib
import re
import threading
from collections import OrderedDict, defaultdict
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from perturber.disk.files import OverLimit, data_dir, read_file, write_file
from perturber.disk.quotas import UPLOADS, as_size
from perturber.errors import PerturberError, first_line

_REFERENCE = re.compile(r"sha256:(?P<digest>[0-9a-f]{64})(?::(?P<name>[^\n]{1,255}))?")
_MOST_HELD = 128
# By name, so that a webcam's frames and an attack's overlays do not push each other out.
_held: defaultdict[str, OrderedDict[str, bytes]] = defaultdict(OrderedDict)
_spared: OrderedDict[str, bytes] = OrderedDict()
_held_lock = threading.Lock()
_lent: dict[str, Path] = {}  # By digest.
# Beside the store's folder, so that they do not change its modification time.
_LOCK_FILE, _SIZE_FILE = ".perturber-store.lock", ".perturber-store.size"


def is_reference(value: object) -> bool:
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


def describe(reference: str) -> str:
    """The file's name if the reference has one, else the start of its digest."""
    parts = _parts(reference)
    return parts["name"] or parts["digest"][:12]


def readable(value: str) -> str:
    """A factor's text as a caption gives it: a stored file goes by its name."""
    return describe(value) if is_reference(value) else " ".join(value.split())


def digest_of(reference: str) -> str:
    return _parts(reference)["digest"]


def put(data: bytes, name: str = "") -> str:
    """Store `data` for good. A full store refuses what is new, and deletes nothing."""
    reference = reference_to(data, name)
    if _from_disk(reference) is None:
        try:
            _add(reference, data)
        except OSError as error:
            raise PerturberError(f"Cannot write to {data_dir()}: {first_line(error)}.") from None
    return reference


def hold(data: bytes, name: str = "") -> str:
    """Remember `data` for a while, in memory. `keep` makes it last."""
    reference = reference_to(data, name)
    _remember(_held[name], reference, data)
    return reference


def spare(reference: str) -> None:
    """Hold on to what is held, however many more of its name come. It stays off the disk."""
    if (data := _from_memory(reference)) is not None:
        _remember(_spared, reference, data)


def lend(reference: str, path: Path) -> None:
    """Let this process read the file where it lies, while it is unchanged. `keep` takes a copy."""
    _lent[digest_of(reference)] = path


def keep(reference: str) -> None:
    put(get(reference))


def is_held(reference: str) -> bool:
    return (_from_memory(reference) or _from_its_place(reference)) is not None


def has(reference: str) -> bool:
    return is_held(reference) or _from_disk(reference) is not None


def get(reference: str) -> bytes:
    data = _from_memory(reference) or _from_disk(reference) or _from_its_place(reference)
    if data is None:
        raise PerturberError(
            f"The file {describe(reference)!r} is not in this machine's store. "
            "Load it again, or open a saved frame that shows it."
        )
    return data


def _remember(held: OrderedDict[str, bytes], reference: str, data: bytes) -> None:
    with _held_lock:
        held[reference] = data
        held.move_to_end(reference)
        while len(held) > _MOST_HELD:
            held.popitem(last=False)


def _add(reference: str, data: bytes) -> None:
    """Listing a large store is slow, so its size is noted with its folder's modification time."""
    path, record = _path(reference), data_dir() / _SIZE_FILE
    _check_room(reference, len(data))  # A store with no room at all leaves the disk untouched.
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(data_dir() / _LOCK_FILE):
        size = _noted_size(record)
        # Only a fresh count may refuse a file, or allow for the damaged copy that it replaces.
        if size is None or size + len(data) > UPLOADS.bound or path.exists():
            size = sum(entry.size for entry in UPLOADS.entries() if path not in entry.paths)
            _check_room(reference, size + len(data))
        record.unlink(missing_ok=True)  # After a kill from here on, the next put counts again.
        write_file(path, data)
        record.write_text(f"{size + len(data)} {path.parent.stat().st_mtime_ns}", "ascii")


def _noted_size(record: Path) -> int | None:
    """None if anything else has added a file to the folder, or deleted one."""
    with suppress(FileNotFoundError, ValueError):
        size, modified = map(int, record.read_text("ascii").split())
        if modified == UPLOADS.folder.stat().st_mtime_ns:
            return size
    return None


def _check_room(reference: str, total: int) -> None:
    if total > UPLOADS.bound:
        raise OverLimit(
            f"The upload store is full: {describe(reference)!r} would take it past "
            f"{as_size(UPLOADS.bound)}. Nothing was deleted. Raise its bound in PERTURBER_BOUNDS, "
            "or empty it with: perturber storage --clear uploads"
        )


def reference_to(data: bytes, name: str) -> str:
    """What `put` would return, without storing anything."""
    readable = "".join(c if c.isprintable() else " " for c in name).strip()[-255:]
    return f"sha256:{hashlib.sha256(data).hexdigest()}" + (f":{readable}" if readable else "")


def _parts(reference: str) -> re.Match[str]:
    if not (parts := _REFERENCE.fullmatch(reference)):
        raise PerturberError(f"{reference[:80]!r} is not a reference to a stored file.")
    return parts


def _path(reference: str) -> Path:
    return UPLOADS.folder / digest_of(reference)


def _from_memory(reference: str) -> bytes | None:
    held = _held.get(_parts(reference)["name"] or "")
    return held.get(reference, _spared.get(reference)) if held else None


def _from_disk(reference: str) -> bytes | None:
    """A damaged file counts as a missing one."""
    path = _path(reference)
    data = path.read_bytes() if path.is_file() else b""
    return data if hashlib.sha256(data).hexdigest() == path.name else None


def _from_its_place(reference: str) -> bytes | None:
    with suppress(KeyError, PerturberError):
        data = read_file(_lent[digest := digest_of(reference)])
        return data if hashlib.sha256(data).hexdigest() == digest else None
    return None
