"""The page's own requests. They are private to it, and may change with it in any release."""

from fastapi import APIRouter, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from plotly.offline import get_plotlyjs

from perturber.disk import store
from perturber.explain import groups
from perturber.export.links import encode_link
from perturber.state import State
from perturber.tasks.prompts import split_prompts
from perturber.ui.handlers.opening import follow_link
from perturber.ui.handlers.tab import Tab
from perturber.ui.messages.base import Failure, explained
from perturber.ui.messages.http import Groups, Lacking, Shader, Start, Text, ViewExport
from perturber.ui.messages.live import FrameSpec
from perturber.ui.messages.photos import SetInfo, SetQuery
from perturber.ui.messages.tasks import Prompts, TypedPrompts
from perturber.ui.models.idle_executor import as_one_tab
from perturber.ui.models.pool import ModelPool
from perturber.ui.server.exports import export_routes, tray_routes
from perturber.ui.server.uploads import upload_routes


async def explain(_request: Request, error: Exception) -> Response:
    """Bad input is an ordinary answer, which the page shows, and not an error in its console."""
    if isinstance(error, RequestValidationError):
        error = explained(error.errors()[0])
    return JSONResponse(Failure(error=str(error)).as_json())


def routes(pool: ModelPool, start: Start) -> APIRouter:
    router = APIRouter(prefix="/_perturber")
    router.include_router(export_routes(pool))
    router.include_router(tray_routes(pool))
    router.include_router(upload_routes(pool))

    @router.websocket("/live")
    async def live(socket: WebSocket) -> None:
        with as_one_tab():
            await Tab(socket, pool).serve()

    @router.post("/link")
    def link(asked: Text) -> Start:
        return follow_link(asked.text, pool, start)

    @router.post("/resume")
    def resume(asked: ViewExport) -> Start:
        return follow_link(encode_link(asked.state, asked.view.link_fields()), pool, start)

    @router.post("/lacking")
    def lacking(asked: FrameSpec) -> Lacking:
        pool.photo_sets.recover(asked.state)
        files = {name: value for name, value in asked.state if store.is_reference(value)}
        lost = [name for name, reference in files.items() if not store.has(reference)]
        return Lacking(factors=lost, offered=list(pool.offered))

    @router.post("/photos")
    def photo_set(asked: SetQuery) -> SetInfo:
        return pool.photo_sets.get(asked.set).info(asked.state)

    @router.post("/shader")
    def shader(asked: Text) -> Shader:
        return Shader(shader=State(shader=asked.text).shader)

    @router.post("/prompts")
    def prompts(asked: TypedPrompts) -> Prompts:
        split = split_prompts(asked.text)
        for name in asked.models:
            pool.loader.submit(pool.prompted_task, name, split).result()
        return Prompts(prompts=split)

    @router.get("/plotly.js")
    def plotly() -> Response:
        return Response(get_plotlyjs(), media_type="text/javascript")

    @router.post("/groups")
    def own_groups() -> Groups:
        return Groups(groups=groups.users_own())

    @router.post("/groups/keep")
    def keep_group(group: groups.Group) -> Groups:
        groups.keep(group)
        return own_groups()

    @router.post("/groups/forget")
    def forget_group(group: groups.Group) -> Groups:
        groups.forget(group.base, group.name)
        return own_groups()

    return router
