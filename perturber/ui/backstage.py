"""Slow work that gives way to frames."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_LULL = 0.25  # Seconds. Longer than the gap between two frames of a drag.
Result = TypeVar("Result")


class Backstage(ThreadPoolExecutor):
    """Runs short jobs in turn, and starts none while frames are being made."""

    def __init__(self) -> None:
        super().__init__(1, "backstage")
        self._quiet_from = 0.0

    def give_way(self) -> None:
        self._quiet_from = time.monotonic() + _LULL

    def wait_for_lull(self) -> None:
        while (wait := self._quiet_from - time.monotonic()) > 0:
            time.sleep(wait)

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        def in_a_lull() -> Result:
            self.wait_for_lull()
            return job(*args, **kwargs)

        return super().submit(in_a_lull)
