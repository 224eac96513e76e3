"""The routes that make a file of the frame on the page, and those of the tray."""

import io
import zipfile
from dataclasses import replace

from fastapi import APIRouter, Response

from perturber.explain.depiction import depict
from perturber.explain.features import Style
from perturber.export import tray
from perturber.export.activations import encode_activations
from perturber.export.frames import SavedFrame, encode_frame
from perturber.nets.classifier import Classifier
from perturber.state import State
from perturber.ui.handlers.frame_reply import pinned_frame, shown_frame
from perturber.ui.handlers.neighbours import nearest_photos
from perturber.ui.handlers.opening import open_file
from perturber.ui.messages.http import (
    FigureExport,
    FrameExport,
    OpenedFrame,
    OpenedPhoto,
    Tray,
    TrayItem,
    ViewExport,
)
from perturber.ui.messages.live import FrameSpec
from perturber.ui.models.pool import ModelPool


def export_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter()

    def model(name: str, prompts: tuple[str, ...]) -> Classifier:
        return pool.loader.submit(pool.offered_model, name, prompts).result()

    @router.post("/export")
    def frame(asked: FrameExport) -> Response:
        shown = _shown(asked.state, asked.saved)
        if rows := asked.rows:
            models, prompts = (rows[0].model, rows[1].model), rows[0].prompts or rows[1].prompts
            shown = replace(shown, models=models, prompts=prompts)
        return Response(encode_frame(shown, asked.scale), media_type="image/png")

    @router.post("/export/activations")
    def activations(asked: ViewExport) -> Response:
        models = [
            model(*its) for its in {row.model: row.prompts for row in asked.view.rows}.items()
        ]
        return _file(encode_activations(_shown(asked.state, asked.view.saved), models))

    @router.post("/export/figure")
    def figure(request: FigureExport) -> Response:
        from perturber.studies.figures.comparison import (  # It brings Matplotlib.
            draw_comparison,
            side_of,
        )

        state, asked, kind = request.state, request.view, request.kind
        shown, style = _shown(state, asked.saved), Style(asked.parametrisation, asked.direction)
        displayed = pool.loader.submit(pool.displayed, asked.rows).result()
        channels = [() if "neurons" in asked.hidden else row.channels for row in asked.rows]
        pinned, sides = pinned_frame(request.pinned), []
        for one, its in zip(displayed, channels, strict=True):
            side = side_of(model(*one.identity), shown.pixels, one.layer, its, one.scales, style)
            # The nearest of half an index would pass for the nearest of all.
            is_whole = pool.photo_indexer and pool.photo_indexer.status(one.name).finished
            near = nearest_photos(pool, one, shown) if is_whole else []
            sides.append(side._replace(depiction=depict(one.run, shown, pinned), neighbours=near))
        pin = pinned.state if pinned else None
        return _file(draw_comparison(shown, sides, kind, asked.scores, asked.hidden, pin))

    return router


def tray_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter(prefix="/tray")

    @router.post("")
    def names() -> Tray:
        return Tray(names=list(tray.kept()))

    @router.get("/frames/{name}")
    def picture(name: str) -> Response:
        return Response(tray.read(name), media_type="image/png")

    @router.post("/keep")
    def keep(asked: FrameSpec) -> Tray:
        return Tray(new=tray.keep(_shown(asked.state, asked.saved)), names=list(tray.kept()))

    @router.post("/open")
    def open_kept(item: TrayItem) -> OpenedFrame | OpenedPhoto:
        return open_file(tray.read(item.name), "That frame", pool)

    @router.post("/remove")
    def remove(item: TrayItem) -> Tray:
        tray.remove(item.name)
        return names()

    @router.post("/restore")
    def restore(item: TrayItem) -> Tray:
        tray.restore(item.name)
        return names()

    @router.post("/export")
    def together() -> Response:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for number, name in enumerate(tray.kept(), 1):
                archive.writestr(f"frame-{number:03}.png", tray.read(name))
        return _file(file.getvalue())

    return router


def _shown(state: State, saved: str | None) -> SavedFrame:
    """Without the models of an opened frame, which need not be those on the page."""
    return replace(shown_frame(state, saved)[0], models=(), prompts=())


def _file(data: bytes) -> Response:
    return Response(data, media_type="application/octet-stream")
