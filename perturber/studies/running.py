"""Running any study, for its command and for Python."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from rich.progress import Progress

from perturber.disk.files import with_home
from perturber.errors import PerturberError
from perturber.export.frames import SavedFrame
from perturber.nets.classifier import Classifier
from perturber.nets.loading.given import Models, Prompts, load_given
from perturber.nets.wrapped.wrap import checked
from perturber.pipeline import frame_of
from perturber.state import BUILT_IN, DEFAULT, FACTORS, State
from perturber.studies.catalogue import study_named
from perturber.studies.folder import RUNS, claimed, write_study
from perturber.studies.inputs import Inputs
from perturber.studies.records import provenance
from perturber.studies.sweep.rows import BASIS
from perturber.torch_modes import in_default_modes


@dataclass(frozen=True, eq=False)
class StudyResult:
    """What `perturber.study` gives. `print` shows it as the command does."""

    table: pd.DataFrame
    notes: list[str]
    files: dict[str, bytes | pd.DataFrame] = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    _if_empty: str = field(repr=False)

    def __str__(self) -> str:
        if self.table.empty:
            return self._if_empty
        return self.table.to_string(index=False, float_format="{:.3g}".format, na_rep="")


class _NotGiven(str):
    """A default that can be told from the same name when a caller gives it."""


USUAL_MODELS = _NotGiven("inception-v1")


@in_default_modes
def study(
    name: str,
    models: Models = USUAL_MODELS,
    *,
    state: State | SavedFrame = DEFAULT,
    output: str | os.PathLike[str] | None = None,
    prompts: Prompts = None,
    **settings: Any,
) -> StudyResult:
    """Search for failures, or repeat a published experiment, as `perturber study` does.

    Args:
        name: The study, such as "failures" or "cue-conflict".
        models: A name or a model, several, or a mapping from names of your choice to models.
            The studies "contours" and "svrt" have defaults of their own.
        state: A `State`, whose factors count as given to `--set`, or what `load_frame` gives.
        output: A new or empty folder to write. Without it, nothing is kept. The study
            "svrt" resumes in its own earlier folder.
        prompts: For CLIP or SigLIP, the text of each class.
        **settings: The command's other options, such as `budget=64` or `track="goldfish"`. The
            repeatable ones take a list: `vary=["roll", "hue=-60:60"]`, `methods=["gradient"]`.

    Returns:
        An object with `table`, the data frame that the command prints; `notes`, the sentences
        that a reader of it must know; `files`, the folder's other files by name, with a CSV as a
        data frame and a PNG as bytes; and `record`, the fields of study.json.
    """
    if isinstance(state, SavedFrame):
        return run_study(name, settings, models, state, [], output, prompts=prompts)
    if not isinstance(state, State):
        raise PerturberError(f"state must be of the type State, not {state!r:.60}.")
    held = [factor for factor in FACTORS if factor in state.model_fields_set]
    if {*held} >= {*BUILT_IN}:  # `replace` sets them all.
        held = [factor for factor in held if getattr(state, factor) != getattr(DEFAULT, factor)]
    frame = SavedFrame(state, frame_of(state).pixels)
    return run_study(name, settings, models, frame, held, output, prompts=prompts)


def run_study(
    name: str,
    settings: Mapping[str, Any],
    models: Models,
    frame: SavedFrame,
    held: Collection[str],
    output: str | os.PathLike[str] | None,
    bar: Progress | None = None,
    prompts: Prompts = None,
) -> StudyResult:
    chosen = checked(study_named(name), settings, f"the {name} study")
    given = chosen.usual_models if models is USUAL_MODELS else models

    def load() -> list[Classifier]:
        for model in (loaded := load_given(given, prompts)):
            if not chosen.takes_any_task:
                model.task.check_ranks_classes(f"The {name} study")
        return loaded

    resumed = name if chosen.resumes else None
    with TemporaryDirectory() if output is None else claimed(with_home(output), resumed) as folder:
        inputs = Inputs(name, frame, held, load, bar or Progress(disable=True), Path(folder) / RUNS)
        outcome = chosen.run(inputs)
        # A table travels without its folder, so it says for itself that it has no truth.
        table = outcome.table.assign(**{BASIS: inputs.basis}) if inputs.caveat else outcome.table
        record = {
            "study": name,
            "state": frame.state.model_dump(),
            **chosen.model_dump(mode="json"),
            **outcome.record,
            "basis": inputs.basis,
            "notes": inputs.notes,
            **provenance(inputs.models),
        }
        if output is not None:
            write_study(with_home(output), {"table.csv": table, **outcome.files}, record, resumed)
    return StudyResult(table, inputs.notes, dict(outcome.files), record, outcome.if_empty)
