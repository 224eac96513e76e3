"""Running a sweep, on this machine's cores or on a cluster."""

import io
import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from perturber.nets.classifier import Classifier
from perturber.state import DEFAULT, State
from perturber.study import cluster
from perturber.study.axes import axis_of
from perturber.study.folder import SweepFolder, read_table, record_of
from perturber.study.jury import load_models, on_all_cores
from perturber.study.plan import Plan
from perturber.study.records import provenance
from perturber.study.sweeps import Batch, Sweep
from perturber.study.tables import as_csv


def sweep(
    vary: Mapping[str, Any],
    models: str | Sequence[str] = "inception-v1",
    *,
    state: State = DEFAULT,
    samples: int | None = None,
    seed: int = 0,
    track: str | None = None,
    neurons: str | Sequence[str] = (),
    output: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """The rows of `perturber sweep`. `vary` gives each factor's values, or text like "0:90:4".

    Without an `output` folder nothing is written, and there is no `frame` column.
    """
    plan = Plan(state, tuple(axis_of(name, given) for name, given in vary.items()), samples, seed)
    loaded = load_models(_as_list(models))
    chosen = Sweep.checked(plan, loaded, track, _as_list(neurons))
    if output is not None:
        write_sweep(chosen, loaded, Path(output), scheduler)
        return SweepFolder(Path(output)).results()
    text = io.BytesIO()
    text.write(as_csv([chosen.columns]))
    for batch in _measured(chosen, loaded, 0, False, scheduler):
        text.write(as_csv(batch.rows))
    text.seek(0)
    return read_table(text, plan).drop(columns="frame")


def write_sweep(
    chosen: Sweep,
    models: Sequence[Classifier],
    output: Path,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> None:
    """`progress` hears how many states are done: first those of an earlier run, then each batch."""
    folder = SweepFolder(output)
    with folder.claimed(chosen, record_of(chosen, provenance(models))) as done:
        progress(done)
        if done == chosen.plan.size:
            return
        with closing(_measured(chosen, models, done, True, scheduler)) as batches:
            for batch in batches:
                folder.add(batch)
                done += len(batch.frames)
                progress(done)


def _measured(
    chosen: Sweep, models: Sequence[Classifier], done: int, frames: bool, scheduler: str | None
) -> Generator[Batch, None, None]:
    if scheduler:
        yield from cluster.measured(scheduler, chosen, models, done, frames)
    else:
        work = partial(chosen.measure, chosen.jury(models), with_frames=frames)
        yield from on_all_cores(work, chosen.batches(done))


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
