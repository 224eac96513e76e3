"""What the page needs of the guided scenarios. Thumbnails are rendered when first asked for."""

from collections import ChainMap
from collections.abc import Mapping
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from PIL import Image

from perturber.errors import PerturberError
from perturber.images import as_png
from perturber.nets.loading import weights
from perturber.nets.loading.catalogue import bases
from perturber.pipeline import frame_of
from perturber.state import DEFAULT, subject_of
from perturber.studies.scenarios import (
    CONTOURS,
    NEWER,
    VERDICTS,
    Scenario,
    all_scenarios,
    scenarios,
)
from perturber.ui.handlers.frame_reply import shown_frame
from perturber.ui.handlers.helpers import run_in
from perturber.ui.messages.scenarios import ScenarioExport
from perturber.ui.models.pool import ModelPool
from perturber.ui.scenario_files import (
    OwnScenario,
    OwnStep,
    Words,
    changes,
    checked_steps,
    encode_scenario,
)
from perturber.ui.view import Row

OWN = "own"  # Stands in the place of a base.


def offer_scenarios(pool: ModelPool, found: Mapping[Path, OwnScenario]) -> None:
    """A model's name may be a path to code, so only the command line loads one."""
    for path, scenario in found.items():
        for name in scenario.models():
            try:
                pool.info(name)
            except PerturberError as error:
                raise PerturberError(
                    f"In {path}: {error} Give each model that is not built in with --model."
                ) from None
    pool.own_scenarios = list(found.values())


def own_by_name(pool: ModelPool) -> dict[str, OwnScenario]:
    return {f"{OWN}-{number}": its for number, its in enumerate(pool.own_scenarios, 1)}


def described_scenarios(pool: ModelPool) -> dict[str, list[dict[str, Any]]]:
    """By base. The user's own come first, and then those whose weights are on this machine."""
    order = sorted(scenarios(), key=lambda base: not weights.find(bases()[base]))
    each = all_scenarios()
    shipped = {
        base: [*starmap(_described, each[base].items())] for base in (*order, CONTOURS, NEWER)
    }
    own = [*starmap(_described_own, own_by_name(pool).items())]
    return {OWN: own} | shipped if own else shipped


def _described_own(name: str, scenario: OwnScenario) -> dict[str, Any]:
    view = scenario.view.as_json()
    return scenario.words.model_dump(exclude={"why"}) | {
        "name": name,
        "base": OWN,
        "paper": "",
        "ours": scenario.words.why,
        "state": scenario.state.model_dump(),
        "rows": view["rows"],
        "view": view,
        "pin": scenario.pin,
        "steps": [step.as_json() for step in scenario.steps],
        # Nothing tests a teacher's words, so they get no verdict.
        "verdict": "own",
        "verdictText": "",
    }


def _described(name: str, scenario: Scenario) -> dict[str, Any]:
    rows = [Row(model=model) for model in scenario.models]
    rows[0] = Row(model=rows[0].model, channels=scenario.channels)
    if scenario.neurons:
        group = scenario.group()
        rows = [Row(model=row.model, layer=group.layer, channels=group.channels) for row in rows]
    return scenario.model_dump(exclude={"claims": True, "steps": {"__all__": {"claims"}}}) | {
        "name": name,
        "state": DEFAULT.replace(**scenario.state).model_dump(),
        "rows": [row.model_dump() for row in rows],
        "verdict": scenario.verdict(),
        "verdictText": VERDICTS[scenario.verdict()],
    }


@cache
def _thumbnail(name: str) -> bytes:
    if not (scenario := ChainMap(*all_scenarios().values()).get(name)):
        raise PerturberError(f"There is no scenario {name[:80]!r}.")
    return as_png(
        Image.fromarray(frame_of(DEFAULT.replace(**scenario.state | scenario.thumbnail)).pixels)
    )


def _own_thumbnail(scenario: OwnScenario) -> bytes:
    return as_png(Image.fromarray(shown_frame(scenario.state, scenario.view.saved)[0].pixels))


def _from_the_screen(asked: ScenarioExport) -> OwnScenario:
    words, start, view = Words.checked(asked.words), asked.state, asked.view
    move: dict[str, Any] = asked.move
    if asked.pinned:
        start, view = asked.pinned.state, view.model_copy(update={"saved": asked.pinned.saved})
        move = changes(start, asked.state)
        if subject_of(start) != subject_of(asked.state):
            move |= {"truth": asked.state.truth}  # The page would clear it with the old subject.
    steps = checked_steps(start, (OwnStep(move=move),) if move else ())
    return OwnScenario(words, start, view, steps, pin=bool(asked.pinned))


def scenario_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter(prefix="/_perturber/scenarios")

    @router.get("/{name}.png")
    async def thumbnail(name: str) -> Response:
        own = own_by_name(pool).get(name)
        draw = partial(_own_thumbnail, own) if own else partial(_thumbnail, name)
        return Response(await run_in(pool.loader, draw), media_type="image/png")

    @router.post("/export")
    def export(asked: ScenarioExport) -> Response:
        return Response(encode_scenario(_from_the_screen(asked)), media_type="application/toml")

    return router
