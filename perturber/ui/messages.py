"""What the handlers of a tab's requests share."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from perturber.images import as_png

Result = TypeVar("Result")
Request = dict[str, Any]
Answer = Callable[..., Awaitable[None]]  # Takes the request, then the answer's fields.


async def run_in(pool: Executor | None, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


def as_url(pixels: np.ndarray) -> str:
    return f"data:image/png;base64,{base64.b64encode(as_png(Image.fromarray(pixels))).decode()}"
