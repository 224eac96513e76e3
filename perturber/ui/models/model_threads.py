"""The threads on which the two rows' models answer at once."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from perturber.nets.runner import Runner
from perturber.nets.threads import confine_this_thread, lower_this_threads_priority

SLOW_SECONDS = 0.2  # Of CPU time for one pass, so that other load makes no model count as slow.


class Pair(NamedTuple):
    first: ThreadPoolExecutor
    second: ThreadPoolExecutor


class ModelThreads:
    """In a drag, slow models run at low priority, so that the scene gets the cores first."""

    def __init__(self, cores_each: int) -> None:
        def start(is_low: bool) -> None:
            if is_low:
                lower_this_threads_priority()
            confine_this_thread(cores_each)

        self.usual, self._low = (
            Pair(*(ThreadPoolExecutor(1, f"{row}-model", start, (low,)) for row in Pair._fields))
            for low in (False, True)
        )
        self.executors = (*self.usual, *self._low)

    def for_a_drag(self, runners: Iterable[Runner]) -> Pair:
        is_slow = any(runner.cpu_seconds > SLOW_SECONDS for runner in runners)
        return self._low if is_slow else self.usual
