"""Indexing the album backstage, for each model as it comes to be shown."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field

from perturber.errors import PerturberError
from perturber.explain.album import Album
from perturber.explain.index import Index, Progress
from perturber.nets.classifier import Classifier

_PROBLEMS_KEPT = 100


@dataclass
class Shelf:
    """One model's index, and how far it is."""

    index: Index | None = None
    done: int = 0
    total: int = 0
    finished: bool = False
    problems: list[str] = field(default_factory=list)
    passed_over: int = 0
    failure: str | None = None


class Librarian:
    def __init__(self, album: Album, model: Callable[[str], Classifier], pool: Executor) -> None:
        self.album, self._model, self._pool = album, model, pool
        self._shelves: dict[str, Shelf] = {}
        self._wanted: Sequence[str] = ()
        self._current: tuple[str, Iterator[Progress]] | None = None
        self._working = threading.Lock()

    def shelf(self, name: str) -> Shelf:
        return self._shelves.setdefault(name, Shelf())

    def want(self, names: Sequence[str]) -> None:
        """Work on these, in order. An index that is left half done resumes when it is wanted."""
        self._wanted = names
        if self._next() and self._working.acquire(blocking=False):
            with suppress(RuntimeError):  # The server is stopping.
                self._pool.submit(self._work)

    def _next(self) -> str | None:
        return next((name for name in self._wanted if not self.shelf(name).finished), None)

    def _work(self) -> None:
        if name := self._next():
            shelf = self.shelf(name)
            try:
                self._advance(name, shelf)
            except Exception as error:  # Nobody waits for this job, so the page must hear of it.
                shelf.failure = str(error) if isinstance(error, PerturberError) else repr(error)
                shelf.finished = True
                print(f"Note: {shelf.failure}", file=sys.stderr)
        self._working.release()
        self.want(self._wanted)

    def _advance(self, name: str, shelf: Shelf) -> None:
        if not self._current or self._current[0] != name:
            model = self._model(name)
            shelf.index = Index(self.album, model)
            shelf.problems, shelf.passed_over = [], 0
            self._current = name, shelf.index.build(model)
        progress = next(self._current[1], None)
        if progress is None:
            shelf.finished = True
            return
        shelf.done, shelf.total = progress.done, progress.total
        shelf.passed_over += len(progress.problems)
        for problem in progress.problems:
            if not any(problem in other.problems for other in list(self._shelves.values())):
                print(f"Passed over: {problem}", file=sys.stderr)
        shelf.problems = (shelf.problems + progress.problems)[:_PROBLEMS_KEPT]
