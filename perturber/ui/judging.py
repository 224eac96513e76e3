"""Showing other states than the live one to the models of a tab."""

from collections.abc import Sequence

from perturber.pipeline import frame_of
from perturber.state import State
from perturber.study.jury import Verdict, verdict_of
from perturber.study.tracking import subject_of
from perturber.ui.messages import Request, run_in
from perturber.ui.studio import Studio, Watcher
from perturber.ui.view import View


class Judges:
    """The live view's own runners, so a point on a plot is exactly what the page would show."""

    def __init__(self, studio: Studio, watchers: Sequence[Watcher]) -> None:
        self._studio, self.watchers = studio, watchers

    @classmethod
    async def of(cls, studio: Studio, request: Request) -> "Judges":
        rows = View.checked(request["view"]).rows
        watchers = await run_in(studio.loader, studio.watchers, rows)
        return cls(studio, list({watcher.name: watcher for watcher in watchers}.values()))

    def __call__(self, states: Sequence[State]) -> list[list[Verdict]]:
        found = []
        for state in states:
            self._studio.backstage.wait_for_lull()
            pixels = frame_of(state).pixels
            others = [self._studio.second_model.submit(w.run, pixels) for w in self.watchers[1:]]
            responses = [self.watchers[0].run(pixels), *(other.result() for other in others)]
            found.append([*map(verdict_of, responses)])
        return found

    def subject(self, state: State) -> str:
        def top_label() -> str:
            first = self.watchers[0]
            return first.labels[int(first.run(frame_of(state).pixels).logits.argmax())]

        return subject_of(state, [watcher.labels for watcher in self.watchers], top_label)
