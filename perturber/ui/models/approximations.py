"""The 8-bit stand-ins of the models on show, which are made in the background."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from weakref import WeakKeyDictionary, ref

import numpy as np

from perturber.explain.scales import CALIBRATION, calibration_for
from perturber.nets.classifier import Classifier
from perturber.nets.onnx.approximate import quantised
from perturber.nets.runner import Runner
from perturber.pipeline import frame_of
from perturber.state import DEFAULT
from perturber.tasks import Task
from perturber.ui.memory import trim_heap
from perturber.ui.models.displayed import DisplayedModel


class Approximations:
    """Each lives as long as the exact runner that it stands in for."""

    def __init__(
        self,
        model: Callable[[str], Classifier],
        pool: Executor,
        threads: int,
        wait_for_lull: Callable[[], None],
    ) -> None:
        self._wait_for_lull = wait_for_lull
        self._model, self._pool, self._threads = model, pool, threads
        self._made: WeakKeyDictionary[Runner, Future[Runner | None]] = WeakKeyDictionary()

    def of(self, model: DisplayedModel) -> Runner | None:
        """None until it is ready, and for good where it cannot be made or is not worth it."""
        made = self._made.get(model.run)
        is_ready = made and made.done() and not (made.cancelled() or made.exception())
        return made.result() if made and is_ready else None

    def prepare(self, model: DisplayedModel) -> Future[Runner | None]:
        if model.run not in self._made:
            self._made[model.run] = self._pool.submit(self._make, model.name, ref(model.run))
        return self._made[model.run]

    def _make(self, name: str, shown: Callable[[], Runner | None]) -> Runner | None:
        if (runner := shown()) is None or runner.on_torch:
            return None
        if runner.task.kind != "classes":  # A copy is judged by its top classes.
            return None
        frames = partial(_calibration_frames, runner.task)
        graph = quantised(self._model(name), runner.layers, frames, self._wait_for_lull)
        trim_heap()
        return runner.with_graph(graph, self._threads) if graph else None


def _calibration_frames(task: Task) -> np.ndarray:
    if (states := calibration_for(task)) is CALIBRATION:
        # This has sharp edges all over, which drive the first layers far harder than a scene.
        states += (DEFAULT.replace(high_gain=3, patch_grid=4, noise=0.05),)
    return np.stack([frame_of(state).pixels for state in states])
