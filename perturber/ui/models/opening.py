"""A first screen whose weights were still on their way when the page was served."""

from concurrent.futures import Future
from typing import NamedTuple

from perturber.ui.messages.http import Start
from perturber.ui.view import View


class Opening(NamedTuple):
    """The page starts with `expected`. If a download fails, `start` has other models."""

    expected: Start
    start: Future[Start]

    def expects(self, view: View) -> bool:
        return [row.model for row in view.rows] == [row.model for row in self.expected.view.rows]

    def notices(self) -> list[str]:
        if not self.start.done() or self.start.cancelled():
            return []
        return [str(error)] if (error := self.start.exception()) else self.start.result().notices
