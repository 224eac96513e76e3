"""Opening a checkpoint without running any code in it, or saying what the file is instead."""

import struct
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from perturber.errors import PerturberError, first_line
from perturber.nets.loading import pickles

_SAVE_AGAIN = "Save the network's state_dict() with torch.save."
_DAMAGE = (zipfile.BadZipFile, SafetensorError, EOFError, struct.error)
_OTHER_KINDS = {
    b"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself with git lfs pull.",
    b"<": "is a web page or other markup, and no checkpoint. Fetch the file again.",
    b"\x89HDF": "is an HDF5 file, as from Keras. Perturber reads the weights of torch networks.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
}


def contents_of(path: Path) -> Any:
    """Its first bytes tell its format, whatever its suffix."""
    try:
        with path.open("rb") as file:
            start = file.read(512)
            if start[7:9] == b"\0{":
                return load_file(path)
            if not start.startswith((b"PK", b"\x80")):
                raise PerturberError(f"{path} {_other_kind(start, path.suffix.lower())}")
            file.seek(0)
            # Its errors cannot tell a damaged file from one that it merely refuses.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                return torch.load(file, "cpu", weights_only=True)
            file.seek(0)
            return _from_zip(file, path) if start.startswith(b"PK") else _from_stream(file, path)
    except PerturberError:
        raise
    except OSError as error:
        raise PerturberError(f"Cannot read {path}: {first_line(error)}.") from None
    except pickles.RunsCode as function:
        raise PerturberError(
            f"{path} holds more than tensors and plain data ({function}), and opening it could "
            "run code. If you trust it, open it where it was made, and save the network's "
            "state_dict() alone with torch.save."
        ) from None
    except Exception as error:  # A pickle may hold anything.
        if isinstance(error, _DAMAGE) or "truncated" in str(error):
            raise PerturberError(f"{path} is cut off or damaged. Copy or fetch it again.") from None
        raise PerturberError(f"{path} cannot be read: {first_line(error)}. {_SAVE_AGAIN}") from None


def _from_zip(file: IO[bytes], path: Path) -> Any:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        folder = names[0].partition("/")[0] if names else ""
        if f"{folder}/constants.pkl" in names:
            raise PerturberError(
                f"{path} is TorchScript, and opening it could run code. If you trust it, pass "
                "torch.jit.load(path) to perturber.wrap. Torch 2.16 no longer has that function."
            )
        if f"{folder}/data.pkl" not in names:
            raise PerturberError(f"{path} is a zip archive that torch.save did not write.")
        return pickles.from_archive(archive, folder)


def _from_stream(file: IO[bytes], path: Path) -> Any:
    if pickles.first_value(file) != pickles.MAGIC:
        raise PerturberError(f"{path} is a pickle that torch.save did not write. {_SAVE_AGAIN}")
    return pickles.from_stream(file)


def _other_kind(start: bytes, suffix: str) -> str:
    if suffix == ".onnx" and start.startswith(b"\x08"):
        return "is an ONNX graph, and no torch checkpoint."
    if start[257:262] == b"ustar":
        return (
            "is a tar archive. Unpack it or, if it is from torch 0.1 and you trust it, open it "
            "with torch.load and save it again."
        )
    return kind_by_mark(start) or "is no checkpoint: neither torch.save nor safetensors wrote it."


def kind_by_mark(start: bytes) -> str:
    """What a file that holds no network is, to follow its name. Nothing, if that is unknown."""
    known = (kind for mark, kind in _OTHER_KINDS.items() if start.lstrip().startswith(mark))
    return next(known, "") if start else "is empty."
