"""A network together with its normalisation, its labels and the layers that can be read."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from perturber.devices import has_gpu
from perturber.errors import PerturberError
from perturber.labels import Labels, imagenet
from perturber.nets.fingerprints import Key, settings_of
from perturber.tasks import Classification, Task

LOGITS = "logits"  # What `up_to` calls the output.
# These only describe a model, or follow from its other attributes.
_NOT_SETTINGS = {"name", "base", "source", "usual_layer", "notes", "_spatial"}
_NOT_SETTINGS |= {"resizer", "column_resizer", "built_in_code", "_changed_by_running"}


class _Reached(Exception):
    """Ends a forward pass early, and carries the response."""


class Classifier(nn.Module):
    """Maps N x 3 x H x W RGB images in [0, 1] to logits, or to whatever else its `task` reads.

    `taps` gives, for each layer's name, the path of the ReLU whose input is that layer's response.
    `base` names the weights that this model started from: neurons correspond only within a base.
    """

    layout = torch.channels_last  # The quickest.
    exports = True  # Whether an export to ONNX is worth trying.
    takes_any_size = True  # If not, only whole frames.
    is_onnx = False  # Whether it is a user's ONNX file, which torch does not compute.
    not_settings = frozenset(_NOT_SETTINGS)
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str,
        network: nn.Module,
        mean: Sequence[float],
        std: Sequence[float],
        taps: Mapping[str, str],
    ) -> None:
        super().__init__()
        self.name = name
        self.base = name
        self.source: str | None = None  # What loads it again, from any folder.
        self.network = network
        self.labels = imagenet.labels()
        self.taps = dict(taps)
        self.usual_layer = next(reversed(self.taps), "")
        self.notes: list[str] = []
        self.built_in_code = ""  # The `code_digest` of a built-in model when it was loaded.
        self._changed_by_running: set[Key] = set()  # Such as a counter, or features kept aside.
        self.register_buffer("mean", torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, 3, 1, 1))
        self.eval()

    @property
    def labels(self) -> Labels:
        return self._labels

    @labels.setter
    def labels(self, names: Iterable[str]) -> None:
        self._labels = Labels(names)

    @property
    def task(self) -> Task:
        return Classification(self.name, self.labels)

    @property
    def share_seen(self) -> float:
        """Of the frame's side. Its maps cover only that middle."""
        return 1

    @property
    def device(self) -> torch.device:
        return self.mean.device

    def forward(self, images: Tensor) -> Tensor:
        return self.network((images - self.mean) / self.std)

    def check_layer(self, layer: str) -> None:
        """That it can be read. A subclass may read more layers than it lists."""
        self.check_listed(layer)

    def check_listed(self, layer: str) -> None:
        if layer not in self.taps:
            raise PerturberError(f"{self.name} has no layer {layer!r}: {', '.join(self.taps)}.")

    def check_has_gradient(self, what: str) -> None:
        if self.is_onnx:
            raise PerturberError(
                f"{what} needs a gradient, and {self.name} is an ONNX file, which has none."
            )

    def is_rectified(self, layer: str) -> bool:
        """Whether the next layer gets little or nothing of this one's negative responses."""
        return True

    def with_maps(self, images: Tensor, layers: Iterable[str]) -> tuple[Tensor, dict[str, Tensor]]:
        """The logits, and each layer's signed N x C x H x W response."""
        maps: dict[str, Tensor] = {}
        for layer in (wanted := list(layers)):
            self.check_layer(layer)
        # What comes next may work in place.
        with self.watching(wanted, lambda layer, its: maps.__setitem__(layer, its.clone())):
            return self(images), maps

    def up_to(self, images: Tensor, layer: str) -> Tensor:
        """One layer's signed response, without running the layers after it. Logits are 1 x 1."""
        if layer == LOGITS:
            return self(images)[..., None, None]
        self.check_layer(layer)

        def stop(_layer: str, response: Tensor) -> None:
            raise _Reached(response)

        try:
            with self.watching([layer], stop):
                self(images)
        except _Reached as reached:
            return reached.args[0]
        raise PerturberError(f"{self.name} never runs its layer {layer}.")

    @contextmanager
    def watching(
        self, layers: Iterable[str], report: Callable[[str, Tensor], None], signed: bool = True
    ) -> Iterator[None]:
        """Reports those layers' responses in this thread. Another may be running the model too.

        Unless `signed`, it reports the very tensors that the next layers get; see `as_maps`.
        """
        caller = threading.get_ident()

        def hook(layer: str, _relu: nn.Module, inputs: tuple[Tensor], *output: Tensor) -> None:
            if threading.get_ident() == caller:
                report(layer, (inputs if signed else output)[0])

        with ExitStack() as hooks:
            for layer in layers:
                relu = self.network.get_submodule(self.taps[layer])
                register = relu.register_forward_pre_hook if signed else relu.register_forward_hook
                hooks.enter_context(register(partial(hook, layer)))
            yield

    def as_maps(self, layer: str, output: Tensor) -> Tensor:
        """A layer's output, or its gradient, as N x C x H x W."""
        return output

    def digest(self) -> str:
        """Names the exact weights. Stored records hold this value, so it never changes."""
        digest = hashlib.sha256()
        for name, tensor in self.state_dict().items():
            digest.update(name.encode())
            digest.update(tensor.cpu().contiguous().numpy())
        return digest.hexdigest()[:32]

    def fingerprint(self) -> str:
        """Names the weights, the code and the settings together, for caches and for resuming.

        It is the same in any process of one Python version. For a built-in model as it was loaded,
        it equals `digest()`.
        """
        code, weights = self.code_digest(), self.digest()
        if code == self.built_in_code:
            return weights
        return hashlib.sha256(f"{weights} {code}".encode()).hexdigest()[:32]

    def code_digest(self) -> str:
        """Names the code and the settings, but not the weights."""
        settings = [
            (key, value)
            for key, value in self._settings().items()
            if not any(key[: len(start)] == start for start in self._changed_by_running)
        ]
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:32]

    def _settings(self) -> dict[Key, str]:
        return settings_of(self, without=self.not_settings)


def as_batch(frames: np.ndarray) -> np.ndarray:
    """8-bit RGB frames, H x W x 3 or N x H x W x 3, as the float32 batch that a model takes."""
    planes = frames.reshape(-1, *frames.shape[-3:]).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(planes).astype(np.float32) / np.float32(255)


def best_device() -> torch.device:
    return torch.device("cuda" if has_gpu() else "cpu")
