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
    """Slow models have a pair at low priority, so that a dragged scene gets the cores first."""

    def __init__(self, cores_each: int) -> None:
        def start(is_for_slow_models: bool) -> None:
            if is_for_slow_models:
                lower_this_threads_priority()
            confine_this_thread(cores_each)

        self._quick, self._slow = (
            Pair(*(ThreadPoolExecutor(1, f"{row}-model", start, (slow,)) for row in Pair._fields))
            for slow in (False, True)
        )
        self.executors = (*self._quick, *self._slow)

    def pair_for(self, runners: Iterable[Runner]) -> Pair:
        is_slow = any(runner.cpu_seconds > SLOW_SECONDS for runner in runners)
        return self._slow if is_slow else self._quick
