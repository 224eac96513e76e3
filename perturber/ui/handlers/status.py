"""Telling the page what the models are waiting for."""

import asyncio
from collections.abc import AsyncIterator

from perturber.nets.loading import downloads
from perturber.ui.messages.live import StatusReply, StatusRequest
from perturber.ui.models.pool import ModelPool

_SECONDS_BETWEEN_LOOKS = 0.2


async def status(pool: ModelPool, _request: StatusRequest) -> AsyncIterator[StatusReply]:
    """It replies at each change, for as long as the tab is open."""
    said = StatusReply()
    while True:
        if (now := _status_of(pool)) != said:
            yield (said := now)
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)


def _status_of(pool: ModelPool) -> StatusReply:
    text, share = "", None
    if pool.first_scene and not pool.first_scene.done():
        text = "Preparing the renderer"
    elif fetching := [*downloads.under_way.items()]:
        name, done = fetching[0]
        text, share = f"Downloading {pool.title(name)}", done and round(done, 2)
    elif loading := [*pool.loading]:
        text = f"Loading {pool.title(loading[0])}"
    elif preparing := [*pool.fast_paths.under_way]:
        text = f"Speeding up {pool.title(preparing[0])}. Its answers are exact meanwhile"
    notices = pool.opening.notices() if pool.opening else []
    return StatusReply(text=text, share=share, notices=notices, slower=[*pool.fast_paths.failed])
