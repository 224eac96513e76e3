"""Weights that came from a mirror. They need a network to come back, so none is ever evicted.

Those from Hugging Face are in its own cache, which other programs share.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from perturber.disk.files import cache_dir
from perturber.disk.quotas import Area
from perturber.nets.loading.catalogue import bases

DOWNLOADS = Area(
    "weights",
    cache_dir,
    "weights",
    # A base that has no mirror now may have had one.
    tuple(f"{base.name}/{base.file}" for base in bases().values()),
)

Report = Callable[[float, float | None], None]  # It is told the bytes so far, and the total.
# For each base whose weights are being fetched, the share that has come, if that is known.
under_way: dict[str, float | None] = {}


@contextmanager
def reported(name: str) -> Iterator[Report]:
    def report(done: float, total: float | None) -> None:
        under_way[name] = min(done / total, 1) if total else None

    under_way[name] = None
    try:
        yield report
    finally:
        under_way.pop(name, None)
