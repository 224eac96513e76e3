"""Saved frames: a PNG of what the models saw, with its state and overlay in a text chunk."""

import base64
import io
import json
import zlib
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from perturber.disk import store
from perturber.disk.files import OverLimit, check_suffix, write_file
from perturber.disk.versions import check_version
from perturber.errors import PerturberError, counted
from perturber.images import FRAME_SIZE, open_image
from perturber.perturb import overlay
from perturber.perturb.plugins.fingerprints import Records, brief_records, changes_since
from perturber.pipeline import frame_of
from perturber.scene import SCENES_VERSION
from perturber.state import State, plugin_amounts

FORMAT = 1
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
MOST_SCALE = 16
_CHUNK = "perturber"


class NotASavedFrame(PerturberError):
    """A sound image, but not one that Perturber saved."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} It can still be used as the photo.")
        self.cause = cause


@dataclass(frozen=True, eq=False)
class SavedFrame:
    """`pixels` are what the models saw, whatever this release makes of `state`.

    `plugins` has what a file recorded of the user's own perturbations. `models` and `prompts` are
    those that the page showed it with. They are a stranger's text, so never load a model by them.
    """

    state: State
    pixels: np.ndarray
    scenes_version: int = SCENES_VERSION
    plugins: Records = field(default_factory=dict)
    models: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()

    def difference(self) -> str | None:
        """Why rendering the state here does not give the saved pixels, or None if it does."""
        try:
            gap = np.abs(frame_of(self.state).pixels.astype(int) - self.pixels).max()
        except PerturberError as error:
            causes = " ".join(changes_since(self.plugins))
            return f"Its state cannot be rendered here. {causes or error}"
        if not gap:
            return None
        cause = "Its state renders differently here"
        if self.scenes_version != SCENES_VERSION:
            cause = "It was made with another version of the scenes"
        sentence = f"{cause}, by up to {counted(int(gap), 'grey level')}."
        return " ".join([sentence, *changes_since(self.plugins)])


def write_frame(frame: SavedFrame, path: Path, scale: int = 1) -> None:
    check_suffix(path, ".png")
    write_file(path, encode_frame(frame, scale))


def encode_frame(frame: SavedFrame, scale: int = 1) -> bytes:
    """Each pixel becomes a square of `scale`, so that print shows what the models saw."""
    if not isinstance(scale, Integral) or not 1 <= scale <= MOST_SCALE:
        raise PerturberError(f"A frame is enlarged by a whole factor from 1 to {MOST_SCALE}.")
    record = {"format": FORMAT, "scenes": frame.scenes_version, "state": frame.state.model_dump()}
    if plugins := frame.plugins or brief_records(plugin_amounts(frame.state)):
        record["plugins"] = plugins
    if frame.models:
        record["models"] = frame.models
    if frame.prompts:
        record["prompts"] = frame.prompts
    if frame.state.photo and store.is_held(frame.state.photo):
        store.keep(frame.state.photo)  # A webcam's frame or a data set's photo, not yet stored.
    if frame.state.attack:
        record["overlay"] = base64.b64encode(store.get(frame.state.attack)).decode()
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt(_CHUNK, json.dumps(record))
    file = io.BytesIO()
    pixels = frame.pixels.repeat(scale, axis=0).repeat(scale, axis=1)
    # On these frames, run lengths pack about as well as zlib's search, in a third of the time.
    Image.fromarray(pixels).save(file, "PNG", pnginfo=chunks, compress_type=zlib.Z_RLE)
    return file.getvalue()


def decode_frame(data: bytes, name: str) -> SavedFrame:
    image = open_image(data, name)
    if _CHUNK not in image.info:
        raise NotASavedFrame(
            f"{name} carries no Perturber state (editors and chat apps remove it)."
        )
    damaged = PerturberError(f"The state in {name} is damaged.")
    try:
        record = json.loads(image.info[_CHUNK])
        version = record["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    check_version(version, FORMAT, name)
    try:
        values, scenes_version = dict(record["state"]), int(record["scenes"])
        attack = base64.b64decode(record["overlay"]) if values.get("attack") else None
        plugins = {key: dict(its) for key, its in dict(record.get("plugins", {})).items()}
    except (ValueError, KeyError, TypeError, OverflowError):
        raise damaged from None
    if (pixels := _unenlarged(np.asarray(image.convert("RGB")))) is None:
        raise NotASavedFrame(f"{name} was resized or cropped after it was saved.")
    if attack is not None:
        overlay.decode(attack)
        try:
            values["attack"] = store.put(attack)
        except OverLimit:  # A saved frame opens even where the store is full.
            values["attack"] = store.hold(attack)
    used = {key: its for key, its in plugins.items() if key in values}
    state = State.from_references(values, used)
    models, prompts = _texts(record.get("models")), _texts(record.get("prompts"))
    return SavedFrame(state, pixels, scenes_version, used, models, prompts)


def _texts(found: object) -> tuple[str, ...]:
    """Nothing if they are damaged, since the frame is whole without them."""
    if isinstance(found, list) and all(isinstance(text, str) for text in found):
        return tuple(found)
    return ()


def _unenlarged(pixels: np.ndarray) -> np.ndarray | None:
    """The frame, if `pixels` are a whole enlargement of one."""
    scale = max(len(pixels) // FRAME_SIZE, 1)
    frame = pixels[::scale, ::scale].copy()
    whole = np.array_equal(pixels, frame.repeat(scale, axis=0).repeat(scale, axis=1))
    return frame if whole and frame.shape[:2] == (FRAME_SIZE, FRAME_SIZE) else None
