"""Starting a server, sending the tabs at it, and checking their pixels afterwards."""

import asyncio
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import httpx
import numpy as np
import psutil

from perturber.disk import store
from perturber.errors import PerturberError, first_line
from perturber.pipeline import frame_of
from perturber.soak import props
from perturber.soak.records import CHORES, Record
from perturber.soak.visitor import Visitor
from perturber.ui.messages.http import Start

_GREETING = "Perturber is at "
_MOST_REDRAWN = 40  # For each tab.
_SECONDS_TO_STOP = 20


def soak(
    tabs: int, seconds: float, progress: Callable[[float], None], options: Sequence[str] = ()
) -> Record:
    """The server shares this machine's caches and weights, but not its uploads or its tray."""
    with (
        TemporaryDirectory(prefix="perturber-soak-") as folder,
        mock.patch.dict(os.environ, PERTURBER_DATA=folder, PERTURBER_TOKEN=""),
    ):
        log = Path(folder, "server.log")
        with _serving(log, options) as (url, process):
            start_of_run = log.stat().st_size
            record = asyncio.run(drive(url, process, tabs, seconds, progress))
        lines = log.read_bytes()[start_of_run:].decode(errors="replace").strip().splitlines()
        if lines:
            record.server_errors.append(f"logged {len(lines)} lines, ending in: {lines[-1]}")
        redraw(record)
    return record


@contextmanager
def _serving(log: Path, options: Sequence[str]) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "perturber", "serve", "--port", "0", "--no-browser"]
    command += options
    with (
        log.open("wb") as errors,
        psutil.Popen(command, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8") as server,
    ):
        try:
            if not (greeting := server.stdout.readline()).startswith(_GREETING):
                last_words = log.read_text("utf-8", "replace").strip().rpartition("\n")[-1]
                raise PerturberError(f"The server did not start. {last_words}")
            yield greeting.removeprefix(_GREETING).split()[0], server
            with suppress(psutil.NoSuchProcess):
                server.terminate()
                server.wait(_SECONDS_TO_STOP)
        except psutil.TimeoutExpired:
            errors.write(b"It did not stop when it was told to.\n")
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    process.kill()


async def drive(
    url: str, server: psutil.Process, tabs: int, seconds: float, progress: Callable[[float], None]
) -> Record:
    """Tabs drag on until the last chore ends, so that no chore can finish by waiting for a lull."""
    async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as http:
        try:
            start = Start.checked((await http.post("/_perturber/link", json={"text": ""})).json())
            # The first mesh on a machine compiles its shader, which is no part of the measure.
            mesh = props.mesh(np.random.default_rng(tabs))
            await http.post("/_perturber/mesh?name=soak", content=mesh)
        except httpx.HTTPError as error:
            raise PerturberError(f"The server does not answer: {first_line(error)}.") from None
        visitors = [Visitor(number, url, start.view, http) for number in range(tabs)]
        began, megabytes = time.monotonic(), []
        least_chores = -(-len(CHORES) // tabs)  # Even the shortest run has one of each kind.
        visits = [asyncio.create_task(v.visit(began + seconds, least_chores)) for v in visitors]
        while not all(visitor.chores_done.is_set() for visitor in visitors):
            with suppress(psutil.Error):  # The tabs report a server that has died.
                megabytes.append(server.memory_info().rss / 2**20)
            progress(time.monotonic() - began)
            await asyncio.sleep(0.5)
        record = Record([v.record for v in visitors], time.monotonic() - began, megabytes)
        for visit in visits:
            visit.cancel()
        for visit in visits:
            with suppress(asyncio.CancelledError):
                await visit
    return record


def redraw(record: Record) -> None:
    """A reply could name the right state, and carry the pixels of another."""
    for tab in record.tabs:
        for state, checksum in tab.samples[:: len(tab.samples) // _MOST_REDRAWN + 1]:
            # An overlay reaches the disk only if its tab comes to rest on it.
            if state.attack and not store.has(state.attack):
                continue
            record.redrawn += 1
            if zlib.crc32(frame_of(state).pixels.tobytes()) != checksum:
                tab.foreign.append("got pixels that its state does not give")
