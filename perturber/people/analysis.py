"""From a folder of answers to tables and a plot, for the command and for Python."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
from rich.progress import Progress

from perturber.errors import PerturberError, collecting_notes, listed, note
from perturber.nets.classifier import Classifier
from perturber.nets.loading.given import Models, Prompts, load_given
from perturber.people.answers import AnswerFile, read_answers
from perturber.people.design import PAGE, Design, Key, read_key
from perturber.people.exclusions import judged, note_lost_trials
from perturber.people.model_observers import choices_of
from perturber.people.page import read_pictures
from perturber.people.plot import SCRIPTED, plots_of
from perturber.people.statistics import FEWEST_FOR_AN_INTERVAL
from perturber.people.summaries import accuracy_table, column_of, consistency_table
from perturber.studies.folder import claimed, write_study
from perturber.studies.records import provenance
from perturber.studies.running import StudyResult


def analyse(
    experiment: str | os.PathLike[str],
    answers: str | os.PathLike[str],
    models: Models = (),
    *,
    output: str | os.PathLike[str] | None = None,
    min_catch: float = 0.8,
    keep_mistimed: bool = False,
    prompts: Prompts = None,
) -> StudyResult:
    """Score people's answers to an experiment, as `perturber experiment analyse` does.

    Args:
        experiment: The folder that `experiment` wrote.
        answers: A folder of the files that the participants saved.
        models: Those to take the same trials: a name or a model, several, or a mapping from names.
        output: A new or empty folder to write. Without it, nothing is written.
        min_catch: The share of a block's catch trials that must be right.
        keep_mistimed: Whether to count trials whose pictures were shown too long or too briefly.
        prompts: For CLIP or SigLIP, the text of each class.

    Returns:
        What `study` does. Its `table` has the accuracies, and its `notes` say who is excluded.
    """
    folder = None if output is None else Path(output)
    given = models, folder, min_catch, keep_mistimed
    return run_analysis(Path(experiment), Path(answers), *given, prompts=prompts)


def run_analysis(
    experiment: Path,
    answers: Path,
    models: Models,
    output: Path | None,
    min_catch: float,
    keep_mistimed: bool,
    bar: Progress | None = None,
    prompts: Prompts = None,
) -> StudyResult:
    if not (isinstance(min_catch, int | float) and 0 <= min_catch <= 1):
        raise PerturberError(f"min_catch is a share from 0 to 1, not {min_catch!r:.60}.")
    key = read_key(experiment)
    design = key.design
    if models and not design.categories:
        raise PerturberError(
            f"No model can take a {design.kind} test, since it asks what a model itself does."
        )
    if prompts and not models:
        raise PerturberError("Prompts are for CLIP and SigLIP, and no model is given.")
    with claimed(output) if output else nullcontext(), collecting_notes() as notes:
        files = read_answers(answers, key)
        is_scripted = all(file.run.scripted for file in files)
        people = "scripted observers" if is_scripted else "people"
        if is_scripted:
            note(f"{SCRIPTED}.")
        blocks, trials = judged(files, design, min_catch, keep_mistimed)
        if len(trials):
            note_lost_trials(trials)
        if trials.empty or (trials["left_out"] != "").all():
            raise PerturberError("No trial is left to analyse. The notes say why.")
        trials = trials.astype({"correct": "Int64", "confidence": "Int64", "response_ms": float})
        loaded = load_given(models, prompts) if models else []
        if people in (names := [model.name for model in loaded]):
            raise PerturberError(f"Give the model {people!r} another name.")
        if loaded:
            page = (experiment if experiment.is_dir() else experiment.parent) / PAGE
            trials = _with_models(trials, loaded, key, page, bar or Progress(disable=True))
        counted = trials[trials["left_out"] == ""]
        table = accuracy_table(counted, design, people, names).reset_index(drop=True)
        consistency = consistency_table(counted, design, people, names)
        _note_doubts(files, blocks, table[table["observer"] == people], design)
        if loaded:
            _note_undefined(consistency[consistency["observer"] != people])
        # Each table travels without its folder, so each says for itself who answered.
        tables: dict[str, bytes | pd.DataFrame] = {
            "participants.csv": blocks.assign(observer=people),
            "trials.csv": trials.drop(columns="planned").assign(observer=people),
            **({"consistency.csv": consistency} if design.categories else {}),
            **plots_of(key, table, consistency, counted, is_scripted),
        }
        record = {
            "study": f"experiment {design.kind}",
            "experiment": key.id,
            "scripted": is_scripted,
            "min_catch": min_catch,
            "keep_mistimed": keep_mistimed,
            "notes": notes,
            "notes_of_experiment": [*key.notes],
            **provenance(loaded),
        }
        if output:
            write_study(output, {"table.csv": table, **tables}, record)
    return StudyResult(table, notes, tables, record, "")


def _with_models(
    trials: pd.DataFrame, models: Sequence[Classifier], key: Key, page: Path, bar: Progress
) -> pd.DataFrame:
    planned = trials.loc[trials["left_out"] == "", "planned"]
    files = read_pictures(page, key.pictures)
    columns = {}
    for name, choices in choices_of(models, key.design, [*planned], files, bar).items():
        correct = [choice == trial.right for choice, trial in zip(choices, planned, strict=True)]
        columns[column_of(name)] = pd.Series(correct, planned.index).astype("Int64")
    return trials.assign(**columns)


def _note_doubts(
    files: Sequence[AnswerFile], blocks: pd.DataFrame, rows: pd.DataFrame, design: Design
) -> None:
    runs = [file.run for file in files if not file.set_aside]
    if shared := [str(n) for n, count in Counter(r.participant for r in runs).items() if count > 1]:
        note(
            f"Several whole sittings have the number {listed(shared, 'or')}. Each counts as a "
            "participant, so if one person sat twice, move the later file away."
        )
    if restarted := [str(run.participant) for run in runs if run.restarted]:
        note(
            f"Earlier answers under the number {listed(restarted, 'or')} were erased in the "
            "browser, so that participant may have seen some trials before."
        )
    is_whole = (blocks["left_out"] == "").groupby(blocks["file"]).all()
    whole = [file.run.participant for file in files if is_whole[file.name]]
    orders = Counter((number - 1) % design.round_size for number in whole)
    most = max(orders.values(), default=0)
    if short := [str(n + 1) for n in range(design.round_size) if orders[n] < most]:
        note(
            f"The design balances in rounds of {design.round_size} participants who all count, and "
            f"these do not. It lacks some with the number {listed(short)}, or that plus a multiple "
            f"of {design.round_size}."
        )
    if len(few := rows[rows["participants"] < FEWEST_FOR_AN_INTERVAL]):
        where = (
            "" if len(few) == len(rows) else f" at {design.factor} {listed([*few['condition']])}"
        )
        note(
            f"There is no interval{where}, since fewer than {FEWEST_FOR_AN_INTERVAL} participants "
            "count. Their accuracy describes them, and not people at large."
        )
    if rows["published"].notna().any():
        note(f"The published figures, of {design.published_by}, are on other images and screens.")


def _note_undefined(consistency: pd.DataFrame) -> None:
    if consistency["undefined"].any():
        note(
            "Error consistency is undefined where a model and a participant are both always right, "
            "or both always wrong. Its mean leaves those pairs out."
        )
    if consistency["forced_zero"].any():
        note(
            "Error consistency can only be 0 where one of a pair is always right or always wrong. "
            "Its mean includes those pairs, and consistency.csv counts them."
        )
