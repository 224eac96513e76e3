"""Finding a base model's weights on disk, or downloading them."""

import hashlib
import os
from pathlib import Path

import httpx
import huggingface_hub
import torch
from huggingface_hub import constants as hub_settings
from huggingface_hub.utils import tqdm
from rich.console import Console
from rich.progress import Progress
from safetensors.torch import load_file

from perturber.disk.files import SHIPPED, replacing
from perturber.disk.quotas import as_size
from perturber.errors import PerturberError, first_line
from perturber.nets.loading.catalogue import Base, bases
from perturber.nets.loading.checkpoints import read_checkpoint
from perturber.nets.loading.downloads import DOWNLOADS, Report, reported


def find(base: Base) -> Path | None:
    """The weights, if they are on this machine. Contacts no host."""
    base = bases()[base.weights_of] if base.weights_of else base
    shipped = SHIPPED / "models" / base.name / base.file
    places = [*map(supplied, _file_names(base)), _mirror_copy(base), shipped]
    if found := next((place for place in places if place and place.is_file()), None):
        return found
    cached = base.hub and huggingface_hub.try_to_load_from_cache(base.hub, base.file)
    return Path(cached) if isinstance(cached, str) and cached else None


def supplied(name: str) -> Path | None:
    """That file in the folder PERTURBER_WEIGHTS."""
    folder = os.environ.get("PERTURBER_WEIGHTS")
    return path if folder and (path := Path(folder).expanduser() / name).is_file() else None


def fetch(base: Base) -> Path:
    """The weights, downloaded if need be."""
    base = bases()[base.weights_of] if base.weights_of else base
    if found := find(base):
        return found
    with reported(base.name) as report:
        return _downloaded(base, report)


def _downloaded(base: Base, report: Report) -> Path:
    class Bar(tqdm):
        done = 0.0  # A bar that is switched off does not count.

        def update(self, n: float | None = 1) -> bool | None:
            self.done += n or 0
            report(self.done, self.total)
            return super().update(n)

    failures = []
    try:
        if base.hub:
            return Path(huggingface_hub.hf_hub_download(base.hub, base.file, tqdm_class=Bar))
    except Exception as error:  # The client passes on the errors of several libraries below it.
        failures.append(f"Hugging Face: {first_line(error.__cause__ or error)}")
    if base.mirror and not hub_settings.HF_HUB_OFFLINE:
        try:
            return _download(base.mirror, _mirror_copy(base), base.sha256, report)
        except Exception as error:  # A proxy that httpx cannot use raises no error of httpx's own.
            failures.append(f"{httpx.URL(base.mirror).host}: {first_line(error)}")
    source = f"https://huggingface.co/{base.hub}" if base.hub else base.mirror
    renamed = "" if base.file in _file_names(base) else f" as {base.name}{Path(base.file).suffix}"
    raise PerturberError(
        f"The weights of {base.name} could not be downloaded ({'; '.join(failures) or 'offline'}). "
        f"Fetch {base.file} from {source}, save it{renamed} in a folder, "
        "and point PERTURBER_WEIGHTS at it."
    )


def read(path: Path, suffix: str | None = None) -> dict[str, torch.Tensor]:
    """The named tensors of a safetensors file, an ONNX graph or a torch checkpoint."""
    if (suffix or path.suffix) in (".pth", ".ckpt", ".tar"):
        return read_checkpoint(path).weights
    try:
        if (suffix or path.suffix) != ".onnx":
            return load_file(path)
        import onnx  # It is slow, and only this kind of file needs it.

        graph = onnx.load_model_from_string(path.read_bytes()).graph
        return {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    except Exception as error:  # safetensors and protobuf each have errors of their own.
        raise PerturberError(
            f"{path} is cut off or is no weights file ({first_line(error)}). Fetch it again."
        ) from None


def _file_names(base: Base) -> list[str]:
    suffixes = (".safetensors", ".onnx", ".pth", Path(base.file).suffix)
    # A name such as model.safetensors does not say whose weights they are.
    published = [] if base.file.endswith(".safetensors") else [base.file]
    return [*(base.name + suffix for suffix in suffixes), *published]


def _mirror_copy(base: Base) -> Path:
    return DOWNLOADS.folder / base.name / base.file


def _download(url: str, path: Path, sha256: str | None, report: Report) -> Path:
    with (
        httpx.stream("GET", url, follow_redirects=True, timeout=20) as response,
        replacing(path) as scratch,
    ):
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        room = DOWNLOADS.bound - DOWNLOADS.size()
        with Progress(console=Console(stderr=True)) as progress, scratch.open("wb") as file:
            task = progress.add_task(f"Downloading {path.name}", total=size)
            for chunk in response.iter_bytes():
                if file.tell() + len(chunk) > room:
                    bound = as_size(DOWNLOADS.bound)
                    raise PerturberError(f"the downloads would pass their bound of {bound}")
                progress.advance(task, file.write(chunk))
                report(file.tell(), size)
        if sha256 and hashlib.sha256(scratch.read_bytes()).hexdigest() != sha256:
            raise PerturberError("the download is not the expected file")
        # A proxy's login page, or half a file of unstated length, must not enter the cache.
        try:
            whole = bool(read(scratch, path.suffix))
        except PerturberError:
            whole = False
        if not whole:
            raise PerturberError("the download was cut off or is no weights file")
    return path
