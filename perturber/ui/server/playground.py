"""Putting the page, its routes and the models together, and serving them."""

import logging
import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing, suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import uvicorn
from dash import Dash
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp

from perturber.disk import quotas
from perturber.disk.files import SHIPPED, with_home
from perturber.errors import PerturberError
from perturber.export.frames import SavedFrame
from perturber.nets.classifier import Classifier
from perturber.nets.loading import weights
from perturber.nets.loading.by_name import adopt, known_models, read_prompts
from perturber.nets.loading.catalogue import bases
from perturber.nets.loading.given import Models, named
from perturber.nets.onnx.subprocesses import end_subprocesses
from perturber.pipeline import frame_of, render
from perturber.state import State
from perturber.studies.scan.finished import read_scan
from perturber.torch_modes import in_default_modes
from perturber.ui.handlers.opening import first_screen
from perturber.ui.handlers.scan import with_its_models
from perturber.ui.handlers.scenarios import offer_scenarios
from perturber.ui.layout import page
from perturber.ui.messages.http import Start
from perturber.ui.models.opening import Opening
from perturber.ui.models.pool import ModelPool
from perturber.ui.photos.opening import given_images, scanned_images
from perturber.ui.photos.photo_sets import PhotoSets
from perturber.ui.scenario_files import read_scenarios
from perturber.ui.server import notebook
from perturber.ui.server.access import Access
from perturber.ui.server.gate import Gate
from perturber.ui.server.listening import listen
from perturber.ui.server.routes import explain, routes

# Dash's routes for hot reloading, and for callbacks on the server, of which the page has none.
_UNUSED_ROUTES = ("/_reload-hash", "/_dash-update-component", "/_dash-ws-callback")
_SECONDS_TO_FAIL = 0.5  # Offline, a download fails at once, and the command then says so.
_STOPPED = "This playground has stopped."
_in_cells: dict[int, "Playground"] = {}  # Those that a notebook started, by their ports.


def create_app(pool: ModelPool, start: Start, access: Access) -> ASGIApp:
    # FastAPI's own documentation pages would load scripts from another host.
    server = FastAPI(
        openapi_url=None,
        exception_handlers={PerturberError: explain, RequestValidationError: explain},
    )
    server.include_router(routes(pool, start))
    dash = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="Perturber",
        update_title="",
        assets_folder=str(SHIPPED / "assets"),
        assets_ignore=r"\.js$",  # They are modules, which the page imports once it is laid out.
        routes_pathname_prefix="/",
        requests_pathname_prefix=f"{access.base_path}/",
        enable_mcp=False,
    )
    # Variables such as DASH_UI, perhaps set for another app, would switch these on.
    dash.enable_dev_tools(
        False,
        dev_tools_ui=False,
        dev_tools_props_check=False,
        dev_tools_serve_dev_bundles=False,
        dev_tools_hot_reload=False,
        dev_tools_prune_errors=False,
    )
    page.install(dash, pool, start)
    server.routes[:] = [r for r in server.routes if getattr(r, "path", "") not in _UNUSED_ROUTES]
    # Dash would answer any other path with the page, whose relative addresses fail there.
    server.add_route("/{path:path}", lambda _: PlainTextResponse("There is no such page.", 404))
    return Gate(server, access)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, pool: ModelPool) -> None:
        super().__init__(config)
        self._pool = pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # Here, since the event loop next waits for threads that may be waiting for these.
        self._pool.close()
        end_subprocesses()

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        def until_stopped(_: logging.LogRecord) -> bool:
            """A request that stopping cuts short is no fault."""
            return not self.should_exit

        log = logging.getLogger("uvicorn.error")
        log.addFilter(until_stopped)
        try:
            super().run(sockets)
        finally:
            log.removeFilter(until_stopped)


class Playground:
    """A running server, as `serve` returns it.

    Attributes:
        url: The page's address, with its token if it needs one.
    """

    def __init__(
        self, listener: socket.socket, pool: ModelPool, app: ASGIApp, access: Access
    ) -> None:
        self.url, self._frame = access.url, notebook.frame_html(access.url_in_a_page)
        self._port = listener.getsockname()[1]
        self._cell: int | None = None  # The one that `serve` showed it in.
        self._shown: Any = None
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws_per_message_deflate=False,  # It would cost more than the rendering.
            timeout_graceful_shutdown=1,
        )
        self._server, self._listener, self._pool = _Server(config, pool), listener, pool
        self._thread = threading.Thread(target=self._run, name="playground", daemon=True)

    def stop(self) -> None:
        """Stop serving, and return once the port is free. A second call does nothing."""
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join()
        if _in_cells.get(self._port) is self:
            del _in_cells[self._port]
        if self._shown:
            self._shown = notebook.show(_STOPPED, _STOPPED, replacing=self._shown)

    def __repr__(self) -> str:
        return f"Perturber is at {self.url}"

    def _repr_html_(self) -> str:
        if self._server.should_exit:
            return _STOPPED
        url, is_shown = escape(self.url), self._shown and self._cell == notebook.cell_number()
        link = f'Perturber is at <a href="{url}" target="_blank">{url}</a>'
        return link if is_shown else f"{self._frame}<p>{link}</p>"

    def _show_in_cell(self) -> None:
        _in_cells[self._port], self._cell = self, notebook.cell_number()
        self._shown = notebook.show(self._frame, repr(self))

    def _run(self) -> None:
        with self._listener, closing(self._pool), suppress(KeyboardInterrupt):
            self._server.run([self._listener])


@in_default_modes
def serve(
    models: Models = (),
    *,
    state: State | None = None,
    images: str | os.PathLike[str] | None = None,
    scan: str | os.PathLike[str] | None = None,
    prompts: str | Sequence[str] | None = None,
    scenarios: str | os.PathLike[str] | None = None,
    host: str = "127.0.0.1",
    port: int = 8050,
    allow_host: str | Sequence[str] = (),
    base_path: str = "",
    block: bool | None = None,
    browser: bool = True,
) -> Playground:
    """Start the playground: a page on which to perturb a scene and watch two models.

    In a notebook it returns at once, and shows the page in the cell. Running the cell again
    replaces that playground.

    Args:
        models: A name or a model, several, or a mapping from names of your choice to models. The
            first two are shown, and all join the built-in ones in the menus.
        state: The first frame. By default it is `State()`.
        images: A folder of photos or a CSV list, to step through, to try the sliders on, and for
            the real photos that drive each neuron.
        scan: The folder of a finished scan, to open with its models and photos. If the photos have
            moved, `images` gives their place.
        prompts: The first classes of CLIP or SigLIP, as a list or as `--prompts` takes them.
        scenarios: A folder of scenarios that you saved. The page opens on their gallery.
        host: The address to listen on. Any but the loopback one needs a token.
        port: The port to listen on. With 0, any free one is taken.
        allow_host: The names under which a proxy shows the page.
        base_path: The path at which that proxy shows it, such as "/perturber".
        block: Whether to return only after Ctrl-C. By default it does so, except in a notebook.
        browser: Whether to open the page, if the output is a terminal.

    Returns:
        The server, with its `url` and `stop()`.

    Raises:
        PerturberError: If a model or a folder cannot be loaded, or the port is taken.
    """
    pairs, is_in_notebook = named(models, reserved=known_models()), notebook.in_a_notebook()
    names = [name for name, _ in pairs]
    if not isinstance(images, str | os.PathLike | None):
        raise PerturberError(
            "The page reads photos from a folder or a list. export_dataset writes a Dataset to one."
        )
    if is_in_notebook and port in _in_cells:
        _in_cells[port].stop()
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(listen(host, port))
        hosts = [allow_host] if isinstance(allow_host, str) else allow_host
        access = Access.of(listener, host, hosts, base_path)
        given = {name: adopt(name, model) for name, model in pairs if model is not None}
        frame = SavedFrame(state, render(state)) if state else None
        folder = with_home(images) if images else None
        scanned = with_home(scan) if scan else None
        playground = prepare(
            listener, access, names, frame, folder, scanned, given, prompts, scenarios
        )
        on_failure.pop_all()
    blocks = not is_in_notebook if block is None else block
    if is_in_notebook:
        playground._show_in_cell()
    start(playground, blocks, browser)
    return playground


def prepare(
    listener: socket.socket,
    access: Access,
    models: list[str],
    frame: SavedFrame | None,
    images: Path | None,
    scan_folder: Path | None = None,
    given: Mapping[str, Classifier] | None = None,
    prompts: str | Sequence[str] | None = None,
    scenarios: str | os.PathLike[str] | None = None,
) -> Playground:
    quotas.tidy()
    own_scenarios = read_scenarios(with_home(scenarios)) if scenarios else {}
    first_prompts = None if prompts is None else read_prompts(prompts)
    read_given, photo_folder = given_images(images) if images else (None, None)
    if scan := read_scan(scan_folder) if scan_folder else None:
        read_given = partial(scanned_images, scan, images)
    _say("Loading the models.")
    with ExitStack() as on_failure:
        pool = ModelPool(models, photo_folder, given, PhotoSets(read_given))
        on_failure.enter_context(closing(pool))
        if scan:
            pool.scan = with_its_models(scan, pool, models)
            models = list(dict.fromkeys([*pool.scan.offered.values(), *models]))
            scanned = [
                its for name, its in scan.record.prompts.items() if name in pool.scan.offered
            ]
            if scanned and not first_prompts:
                first_prompts = read_prompts(scanned[0])
        offer_scenarios(pool, own_scenarios)
        if first_prompts:
            pool.begin_with(first_prompts)
        first = first_screen(pool, models[:2], frame, loads=False)
        first = _without_waiting_for_downloads(pool, first, models[:2], frame)
        app = create_app(pool, first, access)
        # Numba wakes while the browser loads the page.
        pool.first_scene = pool.frames.submit(frame_of, first.state)
        pool.loader.submit(_get_ready, pool, first)
        on_failure.pop_all()
    if access.token:
        _say("Note: whoever has the token in the address can use the playground and store files.")
    return Playground(listener, pool, app, access)


def _without_waiting_for_downloads(
    pool: ModelPool, expected: Start, asked: list[str], frame: SavedFrame | None
) -> Start:
    loading = pool.loader.submit(first_screen, pool, asked, frame)
    needed = (bases().get(pool.info(row.model).base) for row in expected.view.rows)
    has_weights = all(weights.find(base) for base in needed if base)
    if wait([loading], None if has_weights else _SECONDS_TO_FAIL).done:
        return loading.result()
    pool.opening = Opening(expected, loading)
    return expected


def _get_ready(pool: ModelPool, first: Start) -> None:
    """While the browser loads the page."""
    for notice in pool.opening.notices() if pool.opening else first.notices:
        _say(f"Note: {notice}")
    rows = (pool.opening.start.result() if pool.opening else first).view.rows
    for model in pool.displayed(rows, keep=True):
        if model.run.is_preparing:
            pool.approximations.prepare(model)  # Or the first drag would stutter.
    if pool.photo_indexer:
        # A detector or a segmenter takes seconds a photo, so it waits until a neuron is opened.
        names = [row.model for row in rows if pool.kind(row.model) not in ("boxes", "mask")]
        pool.photo_indexer.want(names)


def start(playground: Playground, block: bool, browser: bool) -> None:
    print(f"{playground} ({'Ctrl-C' if block else '.stop()'} stops it)", flush=True)
    if browser and sys.stdout.isatty():
        webbrowser.open(playground.url)
    if block and not notebook.in_a_notebook():
        return playground._run()
    playground._thread.start()
    if block:  # This thread has the notebook's event loop, and cannot run a second one.
        with suppress(KeyboardInterrupt):
            while playground._thread.is_alive():
                time.sleep(0.1)  # An interrupted join() would take the thread for finished.
        playground.stop()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
