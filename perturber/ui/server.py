"""Putting the page, its routes and the models together, and serving them."""

import socket
import sys
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from dash import Dash
from fastapi import FastAPI
from starlette.types import ASGIApp

from perturber.errors import PerturberError
from perturber.explain.album import Album
from perturber.export.frames import SavedFrame
from perturber.files import SHIPPED
from perturber.ui import page
from perturber.ui.listening import OwnPagesOnly, address_of, is_loopback
from perturber.ui.opening import Start, first_screen
from perturber.ui.routes import explain, routes
from perturber.ui.studio import Studio


def create_app(studio: Studio, start: Start, loopback_only: bool = True) -> ASGIApp:
    # FastAPI's own documentation pages would load scripts from another host.
    server = FastAPI(openapi_url=None, exception_handlers={PerturberError: explain})
    server.include_router(routes(studio, start))
    dash = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="Perturber",
        update_title="",
        assets_folder=str(SHIPPED / "assets"),
        assets_ignore=r"\.js$",  # They are modules, which the page imports once it is laid out.
    )
    page.install(dash, studio, start)
    return OwnPagesOnly(server, loopback_only)


def run(
    listener: socket.socket,
    models: list[str],
    frame: SavedFrame | None,
    images: Path | None,
    open_browser: bool,
) -> None:
    album = Album(images) if images else None
    _say("Loading the models. The first start takes longer, to prepare them for this machine.")
    with closing(Studio(models, album)) as studio:
        start = first_screen(studio, models, frame)
        studio.watchers(start.view.rows)
        if studio.librarian:
            studio.librarian.want([row.model for row in start.view.rows])
        for notice in start.notices:
            _say(f"Note: {notice}")
        loopback_only = is_loopback(listener.getsockname()[0])
        if not loopback_only:
            _say("Note: anyone who can reach this port can use the playground and store files.")
        config = uvicorn.Config(
            create_app(studio, start, loopback_only),
            log_level="warning",
            ws_per_message_deflate=False,  # It would cost more than the rendering.
            timeout_graceful_shutdown=2,
        )
        print(f"Perturber is at {address_of(listener)} (Ctrl-C stops it)", flush=True)
        if open_browser:
            webbrowser.open(address_of(listener))
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
