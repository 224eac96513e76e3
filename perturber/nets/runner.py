"""Running a model on frames: in ONNX Runtime on a CPU, and in torch everywhere else."""

import copy
import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch

from perturber.errors import first_line
from perturber.images import FRAME_SIZE
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.onnx.cache import prepared
from perturber.nets.onnx.graphs import graph_of, refuse
from perturber.nets.onnx.sessions import INPUT, open_session
from perturber.nets.threads import usable_cores
from perturber.tasks import Answer, Task
from perturber.torch_modes import without_tf32

_log = logging.getLogger(__name__)


class ModelOutput(NamedTuple):
    """One model on one frame."""

    answer: Answer
    maps: dict[str, np.ndarray]  # For each layer, C x H x W before the ReLU.

    def pooled(self) -> "ModelOutput":
        """With each map reduced to its mean, as C x 1 x 1."""
        means = {layer: maps.mean((1, 2), keepdims=True) for layer, maps in self.maps.items()}
        return ModelOutput(self.answer, means)


def respond_eagerly(
    model: Classifier, frame: np.ndarray, layers: Sequence[str] = ()
) -> ModelOutput:
    """For one frame and one model, where an export would take longer than it saves."""
    return Runner(model, layers, on_torch=True)(frame)


def _run_eagerly(model: Classifier, frames: np.ndarray, layers: Sequence[str]) -> list[np.ndarray]:
    with torch.no_grad(), without_tf32():
        output, maps = model.with_maps(torch.from_numpy(as_batch(frames)).to(model.device), layers)
    return [tensor.cpu().numpy() for tensor in (output, *(maps[name] for name in layers))]


def has_fast_path(model: Classifier) -> bool:
    return model.device.type == "cpu" and model.exports


class Runner:
    """Gives one model's answer and some of its layers, by the quickest exact route.

    With `keep`, its whole graph goes to the cache, so that the next start is quicker.
    """

    def __init__(
        self,
        model: Classifier,
        layers: Sequence[str] = (),
        threads: int = 0,
        batched: bool = False,
        keep: bool = False,
        on_torch: bool = False,
    ) -> None:
        for layer in layers:
            model.check_layer(layer)
        self.name, self.task = model.name, model.task
        self.share_seen = model.share_seen
        self.layers, self._batched = tuple(layers), batched
        # A session has its own copy of the weights, so the model is kept only in its absence.
        self._engine: Classifier | onnxruntime.InferenceSession = model
        self.is_preparing = False  # Whether another thread is about to speed it up.
        self.cpu_seconds = 0.0  # What its last pass took of the thread that called it.
        if has_fast_path(model) and not on_torch:
            self.speed_up(model, threads or usable_cores(), keep)

    def speed_up(self, model: Classifier, threads: int, keep: bool) -> None:
        """Moves it to ONNX Runtime, if it exports. Other threads may run it meanwhile."""
        # The exporter and the runtime have many errors of their own.
        try:
            session = self._session(model, threads, keep)
            self._batched = session.get_inputs()[0].shape[0] != 1
            self._engine = session
        except Exception as error:
            _log.warning("%s runs on torch, which is slower: %s.", model.name, first_line(error))
            if set(self.layers) <= set(model.taps):
                refuse(model, first_line(error))

    @property
    def is_slower(self) -> bool:
        model = self._engine
        if self.is_preparing or not isinstance(model, Classifier):
            return False
        return model.device.type == "cpu" and not model.is_onnx

    @property
    def on_torch(self) -> bool:
        return isinstance(self._engine, Classifier)

    def with_graph(self, graph: bytes, threads: int) -> "Runner":
        """A copy that runs another graph with the same outputs, such as an 8-bit one."""
        other = copy.copy(self)
        other._engine, other._batched = open_session(graph, threads), False
        return other

    def with_task(self, task: Task) -> "Runner":
        """A copy that reads the same outputs in another way, such as by other prompts."""
        other = copy.copy(self)
        other.task = task
        return other

    def __call__(self, frame: np.ndarray) -> ModelOutput:
        return self._run(frame)[0]

    def each(self, frames: np.ndarray) -> list[ModelOutput]:
        """For N x H x W x 3 frames: in one pass, if this runner is `batched` and can be."""
        return self._run(frames) if self._batched else [*map(self, frames)]

    def _run(self, frames: np.ndarray) -> list[ModelOutput]:
        started = time.thread_time()
        if isinstance(engine := self._engine, Classifier):
            arrays = _run_eagerly(engine, frames, self.layers)
        else:
            arrays = engine.run(None, {INPUT: as_batch(frames)})
        self.cpu_seconds = time.thread_time() - started
        return [
            ModelOutput(self.task.answer(output), dict(zip(self.layers, maps, strict=True)))
            for output, *maps in zip(*arrays, strict=True)
        ]

    def _session(self, model: Classifier, threads: int, keep: bool) -> onnxruntime.InferenceSession:
        """A cached graph may be of code that has since changed, and be wrong without any error."""
        if unlisted := set(self.layers) - set(model.taps):
            raise ValueError(f"{min(unlisted)} is not among its listed layers")
        frame = np.random.default_rng(0).integers(0, 256, (FRAME_SIZE, FRAME_SIZE, 3), np.uint8)
        expected = _run_eagerly(model, frame, self.layers)
        for afresh in (False, True):
            make = partial(graph_of, model, self.layers, afresh)
            graph = prepared(model, f"graph {self.layers}", make, afresh) if keep else make()
            session = open_session(graph, threads, self._batched)
            pairs = zip(session.run(None, {INPUT: as_batch(frame)}), expected, strict=True)
            if all(np.allclose(a, b, rtol=0, atol=1e-3 * abs(b).max()) for a, b in pairs):
                return session
        raise ValueError("its exported graph gives other results")
