"""Exporting the models on show in the background. They answer on torch until that is done."""

from collections.abc import Callable
from concurrent.futures import Executor
from weakref import ref

from perturber.errors import PerturberError
from perturber.nets.classifier import Classifier
from perturber.nets.runner import Runner
from perturber.nets.wrapped.wrap import copy_of


class FastPaths:
    def __init__(self, executor: Executor, threads: int) -> None:
        self._executor, self._threads = executor, threads
        self.under_way: list[str] = []  # Names of models.
        self.failed: set[str] = set()

    def prepare(self, runner: Runner, model: Classifier, keep: bool) -> None:
        try:
            own = copy_of(model)  # A frame puts hooks on the model, which must not be exported.
        except PerturberError:
            return runner.speed_up(model, self._threads, keep)
        runner.is_preparing = True
        self.under_way.append(model.name)
        self._executor.submit(self._speed_up, ref(runner), own, keep)

    def _speed_up(self, shown: Callable[[], Runner | None], model: Classifier, keep: bool) -> None:
        try:
            if runner := shown():
                runner.speed_up(model, self._threads, keep)
                runner.is_preparing = False
                self.failed = self.failed | {model.name} if runner.is_slower else self.failed
        finally:
            self.under_way.remove(model.name)
