"""A tab's questions about neurons: which ones moved, what one looks for, how far the index is."""

import asyncio
from typing import Any

import numpy as np
import typer

from perturber.explain.portrait import portrait_of
from perturber.explain.ranking import Difference
from perturber.explain.tiles import Tile, tiles_of
from perturber.nets.runtime import respond_eagerly
from perturber.state import State
from perturber.ui.messages import Answer, Request, as_url, run_in
from perturber.ui.replies import shown_frame
from perturber.ui.studio import Studio

_LISTED = 7


class Neurons:
    def __init__(self, studio: Studio, answer: Answer) -> None:
        self._studio, self._answer = studio, answer

    async def changes(self, request: Request) -> None:
        """How each model moved from the pinned frame, and how related models differ now."""
        studio, names = self._studio, request["models"]
        first, second = (studio.info(name).base for name in names)
        now = [await run_in(studio.backstage, self._maps, name, request["now"]) for name in names]
        linear = {name: studio.linear_layers(name) for name in names}
        between = (
            _described(Difference(now[0], now[1], linear[names[0]])) if first == second else None
        )
        moved = []
        for name, maps in zip(names, now, strict=True) if request["pinned"] else ():
            before = await run_in(studio.backstage, self._maps, name, request["pinned"])
            moved.append(_described(Difference(before, maps, linear[name])))
        await self._answer(request, moved=moved, between=between)

    async def portrait(self, request: Request) -> None:
        self._studio.info(request["model"])
        await self._answer(request, **await run_in(self._studio.backstage, self._portrait, request))

    async def indexing(self, request: Request) -> None:
        """Reports until these models' indexes are whole."""
        librarian, names = self._studio.librarian, request["models"]
        for name in names:
            self._studio.info(name)
        while librarian:
            shelves = {name: librarian.shelf(name) for name in names}
            finished = all(shelf.finished for shelf in shelves.values())
            librarian.want(names)
            reports = {name: vars(shelf) | {"index": None} for name, shelf in shelves.items()}
            await self._answer(request, shelves=reports)
            if finished:
                break
            await asyncio.sleep(0.5)

    def _maps(self, name: str, frame: dict[str, Any]) -> dict[str, np.ndarray]:
        model = self._studio.model(name)
        return respond_eagerly(model, self._pixels(frame), list(model.taps)).maps

    def _pixels(self, frame: dict[str, Any]) -> np.ndarray:
        state = State.from_references(frame["state"])
        return self._studio.frames.submit(shown_frame, state, frame["saved"]).result()[0].pixels

    def _portrait(self, request: Request) -> dict[str, Any]:
        studio, name = self._studio, request["model"]
        index = studio.librarian.shelf(name).index if studio.librarian else None
        neuron = request["layer"], int(request["channel"])
        pixels = self._pixels(request["now"])
        tiles = tiles_of(
            portrait_of(studio.model(name), *neuron, pixels, index, bool(request["relu"]))
        )
        return {
            "frames": [*map(self._tile, tiles.frames)],
            "photos": {title: [*map(self._tile, some)] for title, some in tiles.photos.items()},
            "histogram": tiles.histogram and tiles.histogram._asdict(),
            "key": tiles.key,
        }

    def _tile(self, tile: Tile) -> dict[str, str]:
        file = ""
        if tile.path and self._studio.librarian:
            file = typer.format_filename(tile.path.relative_to(self._studio.librarian.album.folder))
        return {"url": as_url(tile.pixels), "caption": tile.caption, "file": file}


def _described(difference: Difference) -> dict[str, Any]:
    return {
        "drift": difference.drift(),
        "overall": difference.largest(_LISTED),
        "layers": {layer: difference.largest(_LISTED, layer) for layer in difference.scores},
    }
