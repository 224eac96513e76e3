"""Slow work that gives way to frames, but never for good."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

# All in seconds.
_LULL = 0.25  # Longer than the gap between two frames of a drag.
_PRESENCE = 3  # Longer than the gap between a tab's frames, when it takes turns with others.
_LONGEST_DRAG = 30  # Frames that go on for longer come from a webcam, or from a scene that plays.
_TURN = 0.5
_GLANCE = 0.05
_tab: ContextVar[object | None] = ContextVar("tab", default=None)
Result = TypeVar("Result")


@contextmanager
def as_one_tab() -> Iterator[None]:
    """The frames and jobs of this block, and of the tasks that it starts, are one tab's."""
    earlier = _tab.set(object())
    try:
        yield
    finally:
        _tab.reset(earlier)


class IdleExecutor(ThreadPoolExecutor):
    """Runs short jobs in turn.

    A tab that is alone has every core while it drags. Where tabs share the server, or frames never
    pause, jobs may start in every other half second.
    """

    def __init__(self) -> None:
        super().__init__(1, "idle")
        self._busy_from = self._quiet_from = 0.0
        self._last_frames: dict[object, float] = {}
        self._owners: dict[Future[Any], object] = {}
        self._closed = False

    def give_way(self) -> None:
        now = time.monotonic()
        if now > self._quiet_from:
            self._busy_from = now
        self._quiet_from = now + _LULL
        self._last_frames = self._present(now) | {_tab.get(): now}

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For as long as a frame waits for its models, which may be longer than a lull."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def again() -> None:
            nonlocal timer
            self.give_way()
            timer = loop.call_later(_GLANCE, again)

        timer = loop.call_later(_GLANCE, again)
        try:
            yield
        finally:
            timer.cancel()

    def wait_for_lull(self) -> None:
        """Or for slow work's turn. Raises CancelledError once the server stops."""
        while not self._closed:
            now = time.monotonic()
            if now >= self._quiet_from or (self._is_shared(now) and now % (2 * _TURN) < _TURN):
                return
            time.sleep(_GLANCE)
        raise CancelledError

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        def in_a_lull() -> Result:
            self.wait_for_lull()
            return job(*args, **kwargs)

        future = super().submit(copy_context().run, in_a_lull)
        self._owners[future] = _tab.get()
        future.add_done_callback(self._owners.pop)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed |= cancel_futures
        super().shutdown(wait, cancel_futures=cancel_futures)

    def _present(self, now: float) -> dict[object, float]:
        return {tab: last for tab, last in self._last_frames.items() if now - last < _PRESENCE}

    def _is_shared(self, now: float) -> bool:
        tabs = {*self._present(now), *self._owners.copy().values(), _tab.get()} - {None}
        return len(tabs) > 1 or now - self._busy_from > _LONGEST_DRAG
