"""A tab's search for failures."""

from typing import Any

from perturber.pipeline import frame_of
from perturber.state import State
from perturber.study.axes import axis_of
from perturber.study.failures import USUAL_BUDGET, Search, Space, changes_of
from perturber.ui.judging import Judges
from perturber.ui.messages import Answer, Request, as_url, run_in
from perturber.ui.studio import Studio


async def search(studio: Studio, answer: Answer, request: Request) -> None:
    """Answers with the finds so far, after each generation."""
    start = State.from_references(request["state"])
    axes = tuple(axis_of(f["name"], f"{f['low']}:{f['high']}") for f in request["factors"])
    space, judges = Space(start, axes), await Judges.of(studio, request)
    apart = request["goal"] == "disagree"
    if not apart:
        judges = Judges(studio, [judges.watchers[-1 if request["goal"] == "second" else 0]])
    track = request["track"].strip() or await run_in(studio.backstage, judges.subject, start)
    labels, goal = [watcher.labels for watcher in judges.watchers], "disagree" if apart else "lose"
    run = await run_in(studio.backstage, Search, space, judges, labels, track, goal)
    while run.tries < USUAL_BUDGET:
        await run_in(studio.backstage, run.step)
        finds = await run_in(studio.backstage, _described, run)
        await answer(
            request, finds=finds, target=run.target.name, done=run.tries, total=USUAL_BUDGET
        )


def _described(run: Search) -> list[dict[str, Any]]:
    return [
        {
            "state": find.state.model_dump(),
            "url": as_url(frame_of(find.state).pixels),
            "changes": changes_of(find, run.space),
            "size": find.size,
            "says": find.tops[0].label,
            "probabilities": find.probabilities,
        }
        for find in run.finds()
    ]
