"""One tab's WebSocket. A tab sends its whole state each time, and has few frames in flight."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from starlette.websockets import WebSocket, WebSocketDisconnect

from perturber.errors import PerturberError, first_line, suggestion
from perturber.ui.handlers import neurons
from perturber.ui.handlers.attack import Attacking
from perturber.ui.handlers.attribution import attribution
from perturber.ui.handlers.frames import Frames
from perturber.ui.handlers.minimal_image import minimal
from perturber.ui.handlers.neighbours import neighbours
from perturber.ui.handlers.photos import photo, thumbnails
from perturber.ui.handlers.pictures import Pictures
from perturber.ui.handlers.scan import scan
from perturber.ui.handlers.search import search
from perturber.ui.handlers.status import status
from perturber.ui.handlers.sweep import Sweeping
from perturber.ui.handlers.trial import Trying
from perturber.ui.messages import live, photos
from perturber.ui.messages.base import Failure, Message
from perturber.ui.models.pool import ModelPool

_MOST_FRAMES = 2  # One is rendered while the models answer the other.
AnyRequest = TypeVar("AnyRequest", bound=live.Request)
Handler = Callable[[AnyRequest], AsyncIterator[Message | bytes]]  # It yields its replies.
_log = logging.getLogger(__name__)


class Tab:
    def __init__(self, socket: WebSocket, pool: ModelPool) -> None:
        self.socket, self.pool = socket, pool
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self.frames = Frames(pool, self._is_attacking)
        self.frame_tasks: deque[asyncio.Task[None]] = deque()
        self.handlers: dict[str, tuple[type[live.Request], Handler[Any]]] = {}
        sweeping = Sweeping(pool)
        self.on(live.FrameRequest, self.frames.frame)
        self.on(live.SceneRequest, self.frames.scene)
        self.on(live.StatusRequest, partial(status, pool))
        self.on(live.AttackRequest, Attacking(pool).run)
        self.on(live.PicturesRequest, Pictures(pool).serve)
        self.on(live.ChangesRequest, partial(neurons.changes, pool))
        self.on(live.PortraitRequest, partial(neurons.portrait, pool))
        self.on(live.IndexingRequest, partial(neurons.indexing, pool))
        self.on(live.NeighboursRequest, partial(neighbours, pool))
        self.on(live.SweepRequest, sweeping.plot)
        self.on(live.SweepFileRequest, sweeping.export)
        self.on(live.SearchRequest, partial(search, pool))
        self.on(live.AttributionRequest, partial(attribution, pool))
        self.on(live.MinimalRequest, partial(minimal, pool))
        self.on(photos.PhotoRequest, partial(photo, pool))
        self.on(photos.ThumbnailsRequest, partial(thumbnails, pool))
        self.on(photos.TrialRequest, Trying(pool).run)
        self.on(photos.ScanRequest, partial(scan, pool))

    def on(self, kind: type[AnyRequest], handler: Handler[AnyRequest]) -> None:
        self.handlers[kind.model_fields["type"].default] = kind, handler

    async def serve(self) -> None:
        await self.socket.accept()
        try:
            async for values in self.socket.iter_json():
                request = live.Request.checked(values)
                if request.type == "cancel":
                    self._cancel(live.CancelRequest.checked(values).of)
                elif request.type == "frame":
                    self.frame_tasks.append(asyncio.create_task(self._handle(request, values)))
                    self._forget_old_frames()
                else:
                    self._cancel(request.type)
                    self.tasks[request.type] = asyncio.create_task(self._handle(request, values))
        except (ValueError, KeyError):  # It is no JSON, or has no type that a reply could carry.
            await self.socket.close(1003, "Not a Perturber request")
        finally:
            for task in (*self.tasks.values(), *self.frame_tasks):
                task.cancel()
            self.handlers.clear()  # They refer back to this tab, and so would keep its models.
            self.frames.close()

    def _forget_old_frames(self) -> None:
        self.frame_tasks = deque(task for task in self.frame_tasks if not task.done())
        if len(self.frame_tasks) > _MOST_FRAMES:
            self.frame_tasks.popleft().cancel()

    def _is_attacking(self) -> bool:
        return "attack" in self.tasks and not self.tasks["attack"].done()

    def _cancel(self, kind: str) -> None:
        if task := self.tasks.pop(kind, None):
            task.cancel()

    async def _handle(self, request: live.Request, values: object) -> None:
        try:
            if request.type not in self.handlers:
                hint = suggestion(request.type[:80], self.handlers)
                raise PerturberError(f"There is no request {request.type[:80]!r}.{hint}")
            kind, handler = self.handlers[request.type]
            async for reply in handler(kind.checked(values)):
                await self._send(request, reply)
            return
        except WebSocketDisconnect:
            return
        except PerturberError as error:
            message = str(error)
        except Exception as error:  # The tab waits for an answer, whatever went wrong.
            _log.exception("A request failed")
            message = f"Something went wrong in the server: {first_line(error)}."
        with suppress(WebSocketDisconnect, RuntimeError):
            await self._send(request, Failure(error=message))

    async def _send(self, request: live.Request, reply: Message | bytes) -> None:
        if isinstance(reply, bytes):
            await self.socket.send_bytes(reply)
        else:
            await self.socket.send_json(request.as_json() | reply.as_json())
