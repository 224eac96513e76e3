"""A tab's sweep: measuring it, plotting any of its measures, and exporting it."""

import asyncio
import base64
import json
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from perturber.errors import PerturberError
from perturber.explain.depiction import DEPICTED
from perturber.export.frames import encode_frame
from perturber.model_set import ModelSet, Outputs
from perturber.perturb.plugins.fingerprints import definitions
from perturber.studies.records import provenance
from perturber.studies.sweep.effects import check_effects
from perturber.studies.sweep.plan import Plan
from perturber.studies.sweep.rows import Batch, Row, Sweep, frame_path
from perturber.studies.sweep.scores import COLUMN_OF, is_not_a_number
from perturber.tasks import Measure
from perturber.truth import NO_TRUTH
from perturber.ui.handlers.helpers import (
    axis_along,
    can_use_truth,
    other_notes,
    run_in,
    with_own_value,
    with_usable_truth,
)
from perturber.ui.messages import live
from perturber.ui.models.pool import DisplayedModel, ModelPool

_POINTS = {1: 41, 2: 13}  # Along each factor, of one and of two.
_SECONDS_BETWEEN_PLOTS = 0.5
_LEAST_POINTS_A_TURN = 6  # On a busy server, half a second is not enough for two.
_ASKED: dict[str, Measure] = {"class": "probability", "iou": "iou", "distance": "distance"}
_NAMES: dict[Measure, str] = {"probability": "probability", "iou": "IoU", "distance": "distance"}
_NO_PLACE = (
    "No true box or mask is known for this photo, so this measures a change from the clean answer, "
    "and not right or wrong."
)
_FROM_THE_START = "Distances are from the clean frame at this plot's start, whatever is pinned."


class _Measure(NamedTuple):
    """What is plotted: a column of this sweep's rows. `lacking` names the models without it."""

    sweep: Sweep
    column: str
    title: str
    lacking: tuple[str, ...] = ()


@dataclass
class _Run:
    plan: Plan
    displayed: list[DisplayedModel]
    models: ModelSet
    doubts: list[str]
    inputs: object
    outputs: list[Outputs] = field(default_factory=list)

    def advance(self) -> None:
        """One long turn, since pictures take their turns in between."""
        due = time.monotonic() + _SECONDS_BETWEEN_PLOTS
        for made, number in enumerate(range(len(self.outputs), self.plan.size)):
            if made >= _LEAST_POINTS_A_TURN and time.monotonic() >= due:
                break
            self.outputs += self.models.on_states([self.plan.state(number)])

    def rows(self, measure: _Measure) -> Iterator[list[Row]]:
        """Each state's. An unrelated model may have a layer of that name, but not that neuron."""
        for number, outputs in enumerate(self.outputs):
            pairs = zip(self.models.names, outputs, strict=True)
            own = (its._replace(maps={}) if name in measure.lacking else its for name, its in pairs)
            yield list(measure.sweep.rows(number, tuple(own)))


@dataclass
class _Writing:
    """What an export's thread and its handler tell each other."""

    done: int = 0
    is_wanted: bool = True


class Sweeping:
    """The last sweep is kept, so another measure of it shows at once, and a stopped one goes on."""

    def __init__(self, pool: ModelPool) -> None:
        self._pool = pool
        self._run: _Run | None = None

    async def plot(self, request: live.SweepRequest) -> AsyncIterator[live.SweepReply]:
        run, idle_executor = await self._run_for(request), self._pool.idle_executor
        measure = await run_in(idle_executor, _measure, run, request)

        def turn() -> live.SweepReply:
            run.advance()
            return _plotted(run, measure)

        while True:
            yield (reply := await run_in(idle_executor, turn))
            if reply.done == reply.total:
                return

    async def export(self, request: live.SweepFileRequest) -> AsyncIterator[live.SweepFileReply]:
        run, idle_executor = await self._run_for(request), self._pool.idle_executor
        size, writing = run.plan.size, _Writing()
        before = len(run.outputs)
        total = 2 * size - before  # Each frame is measured, unless it has been, and then written.
        while len(run.outputs) < size:
            yield live.SweepFileReply(done=len(run.outputs) - before, total=total)
            await run_in(idle_executor, run.advance)
        measure = await run_in(idle_executor, _measure, run, request)
        file = asyncio.create_task(
            asyncio.to_thread(self._exported, run, measure, request.kind, writing)
        )
        try:
            while not file.done():
                yield live.SweepFileReply(done=size - before + writing.done, total=total)
                await asyncio.wait([file], timeout=_SECONDS_BETWEEN_PLOTS)
        finally:
            writing.is_wanted = False
            file.cancel()
        data = base64.b64encode(file.result()).decode()
        yield live.SweepFileReply(done=total, total=total, file=data)

    async def _run_for(self, request: live.PlotRequest) -> _Run:
        if not (points := _POINTS.get(len(request.factors))):
            raise PerturberError("A plot takes one or two factors.")
        axes = (axis_along(factor, points) for factor in request.factors)
        plan = Plan(request.state, tuple(with_own_value(axis, request.state) for axis in axes))
        pool, run = self._pool, self._run
        displayed = await run_in(pool.loader, pool.distinct, request.view.rows)
        inputs = await run_in(None, _inputs, plan, displayed)
        if run and run.inputs == inputs:
            return replace(run, plan=plan)  # It shares the outputs.
        doubts = await run_in(pool.idle_executor, check_effects, plan.base, plan.axes)
        self._run = _Run(plan, displayed, pool.model_set(displayed), doubts, inputs)
        return self._run

    def _exported(self, run: _Run, measure: _Measure, kind: str, writing: _Writing) -> bytes:
        # These bring pandas and the video library, which most visits never need.
        from perturber.studies.sweep.folder import RESULTS, SweepFolder, record_of
        from perturber.studies.sweep.sharing import export_sweep

        pool, sweep = self._pool, measure.sweep
        models = [
            pool.loader.submit(pool.offered_model, *one.identity).result() for one in run.displayed
        ]
        with TemporaryDirectory() as scratch:
            folder, path = SweepFolder(Path(scratch, "sweep")), Path(scratch, f"export{kind}")
            with folder.claimed(sweep, record_of(sweep, provenance(models))):
                for number, rows in enumerate(run.rows(measure)):
                    pool.idle_executor.wait_for_lull()
                    if not writing.is_wanted:
                        return b""
                    folder.add(Batch(rows, {frame_path(number): encode_frame(sweep.frame(number))}))
                    writing.done += 1
            if kind == ".csv":
                return (folder.path / RESULTS).read_bytes()
            export_sweep(folder, path, measure=measure.column)
            return path.read_bytes()


def _inputs(plan: Plan, displayed: list[DisplayedModel]) -> object:
    """All that decides a run's outputs, which the truth does not."""
    models = [(one.identity, one.layer) for one in displayed]
    return plan.base.replace(truth=""), plan.axes, models, definitions(plan.plugins)


def _measure(run: _Run, request: live.PlotRequest) -> _Measure:
    tasks, wanted = run.models.tasks, _ASKED.get(request.measure)
    # One axis has one measure, so a model that lacks it is left out, and named.
    having = [task for task in tasks if not wanted or wanted in task.measures]
    if request.measure == "top":
        having = [task for task in tasks if task.kind not in DEPICTED]
    if not having:
        raise PerturberError("Neither model has that measure. Choose another.")
    plan = replace(run.plan, base=with_usable_truth(run.plan.base, having))
    sweep = Sweep.of(plan, run.models, request.track or None)
    if wanted or request.measure == "top":
        column = COLUMN_OF[wanted] if wanted else "top_probability"
        pairs = zip(sweep.models, tasks, strict=True)
        lacking = tuple(name for name, task in pairs if task not in having)
        return _Measure(sweep, column, sweep.title_of(column), lacking)
    layer, _, channel = request.measure.partition(":")
    owner = run.displayed[-1 if request.place else 0]
    if layer != owner.layer or not channel.isdecimal() or int(channel) >= len(owner.scales):
        raise PerturberError("Choose one of the neurons that are shown.")
    sweep, neuron = replace(sweep, neurons=((layer, int(channel)),)), f"{layer}:{int(channel)}"
    unrelated = tuple(one.name for one in run.displayed if one.base != owner.base)
    return _Measure(sweep, neuron, f"Response of {neuron}", unrelated)


def _plotted(run: _Run, measure: _Measure) -> live.SweepReply:
    import pandas as pd

    from perturber.studies.sweep.charts import grid_chart, only_of

    sweep, column, title, lacking = measure
    table = pd.DataFrame([row for its in run.rows(measure) for row in its], columns=sweep.columns)
    is_distance = column == COLUMN_OF["distance"]
    tracks = column in COLUMN_OF.values() and not is_distance
    notes = [*run.doubts, *(sweep.notes() if tracks else ()), *[_FROM_THE_START] * is_distance]
    for (name, rows), task in zip(table.groupby("model", sort=False), sweep.tasks, strict=True):
        if name in lacking and sweep.neurons:
            notes.append(f"{name} has no such neuron.")
        elif name in lacking:
            notes = [note for note in notes if not note.startswith(f"For {name}, ")]
            notes.insert(0, f"{name} has no such measure: plot its {_NAMES[task.measures[0]]}.")
        elif gaps := (rows[column].isna() if sweep.neurons else is_not_a_number(rows)).sum():
            notes.append(f"{name} gives no number at {gaps} of {len(rows)} points.")
    plotted = [task for task in sweep.tasks if task.model not in lacking]
    if NO_TRUTH in notes and not can_use_truth(sweep.plan.base, plotted):
        notes[notes.index(NO_TRUTH)] = _NO_PLACE  # The page would offer to state one.
    if lacking and not sweep.neurons:
        table = only_of(table, [name for name in sweep.models if name not in lacking])
    return live.SweepReply(
        figure=json.loads(grid_chart(run.plan, table, column, title).to_json()),
        values={axis.name: axis.values for axis in run.plan.axes},
        target=sweep.subject if tracks else "",
        notes=other_notes(notes, run.plan.base),
        caveat=NO_TRUTH if NO_TRUTH in notes else "",
        done=len(run.outputs),
        total=run.plan.size,
    )
