"""A tab's frames: the scene alone, or the scene with the models' answers."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from perturber.disk import store
from perturber.errors import PerturberError
from perturber.ui.handlers.frame_reply import reply_to, scene_reply, shown_frame
from perturber.ui.handlers.helpers import run_in
from perturber.ui.handlers.opening import with_groups
from perturber.ui.messages.live import FrameRequest, SceneRequest
from perturber.ui.models.displayed import DisplayedModel
from perturber.ui.models.pool import ModelPool
from perturber.ui.view import View

_SECONDS_TO_STAY = 0.5


class Frames:
    def __init__(self, pool: ModelPool, is_attacking: Callable[[], bool]) -> None:
        self._pool, self._is_attacking = pool, is_attacking
        # Holding them keeps their models loaded.
        self._displayed: list[DisplayedModel] = []
        self._turn = asyncio.Lock()  # Answers go out in the order of their requests.
        self._staying: asyncio.TimerHandle | None = None
        self._unkept_overlay: str | None = None
        self._kept_overlay: str | None = None
        self._is_first = True

    async def scene(self, request: SceneRequest) -> AsyncIterator[bytes]:
        self._pool.idle_executor.give_way()
        yield await run_in(self._pool.frames, scene_reply, request.state, request.view)

    async def frame(self, request: FrameRequest) -> AsyncIterator[bytes]:
        pool, state = self._pool, request.state
        pool.idle_executor.give_way()
        # This frame is rendered while the models still answer the one before.
        rendering = pool.frames.submit(shown_frame, state, request.view.saved)
        async with self._turn:
            self._stop_staying()
            view = with_groups(await self._as_opened(request.view), state, pool)
            if not (self._displayed and all(map(DisplayedModel.shows, self._displayed, view.rows))):
                with pool.idle_executor.giving_way():
                    self._displayed = await run_in(pool.loader, pool.displayed, view.rows)
            shown = await asyncio.wrap_future(rendering)
            threads = pool.model_threads.usual
            if request.quick:
                threads = pool.model_threads.for_a_drag(model.run for model in self._displayed)
            # Rounding to 8 bits would wash out part of an attack.
            models = pool.model_set(self._displayed, request.quick and not state.attack, threads)
            answer = partial(reply_to, pinned=request.pinned)
            with pool.idle_executor.giving_way():
                reply = await run_in(threads.first, answer, shown, view, self._displayed, models)
            pool.idle_executor.give_way()
            self._unkept_overlay = state.attack
            if not self._is_attacking():
                self._keep_overlay()
            # The next frame ends this wait, so a model that is only passed by costs nothing.
            wait = 0 if request.quick else _SECONDS_TO_STAY
            self._staying = asyncio.get_running_loop().call_later(wait, self._prepare_stand_ins)
        yield reply

    def close(self) -> None:
        self._stop_staying()
        self._displayed = []
        self._keep_overlay()

    async def _as_opened(self, view: View) -> View:
        """The page may have been served before it was known that its first models would load."""
        opening, is_first, self._is_first = self._pool.opening, self._is_first, False
        if not (opening and is_first and opening.expects(view)):
            return view
        start = await asyncio.shield(asyncio.wrap_future(opening.start))
        if opening.expects(start.view):
            return view
        return view.model_copy(update={"rows": start.view.rows})

    def _stop_staying(self) -> None:
        if self._staying:
            self._staying.cancel()

    def _prepare_stand_ins(self) -> None:
        with suppress(RuntimeError):  # The server is stopping.
            for model in self._displayed:
                self._pool.approximations.prepare(model)

    def _keep_overlay(self) -> None:
        """Only an overlay that a tab comes to rest on goes to disk, for its link's sake."""
        if self._unkept_overlay not in (None, self._kept_overlay):
            self._kept_overlay = self._unkept_overlay
            with suppress(PerturberError):  # Frames and exports work without the disk.
                store.keep(str(self._kept_overlay))
