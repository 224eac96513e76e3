"""The files that participants save, and reading a folder of them. See docs/people.md."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from perturber.datasets.file_names import valid_text
from perturber.disk.files import read_file
from perturber.disk.listing import files_below
from perturber.disk.versions import check_version, damaged
from perturber.errors import PerturberError, note
from perturber.people.design import MOST_PARTICIPANTS, Key

FORMAT = "perturber-answers"
VERSION = 1
_NAMED = 5  # Files, in one message.
_Milliseconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    choice: Annotated[int, Field(ge=0)] | None
    confidence: Annotated[int, Field(ge=1, le=3)] | None
    response_ms: _Milliseconds | None
    shown_ms: list[_Milliseconds]
    longest_frame_ms: _Milliseconds | None
    hidden: bool
    reloaded: bool


class Run(BaseModel):
    """One sitting, with its answers in the order of its participant's trials."""

    model_config = ConfigDict(frozen=True, strict=True)

    experiment: str
    participant: int = Field(ge=1, le=MOST_PARTICIPANTS)
    run: str
    scripted: bool
    restarted: bool
    answers: list[Answer]


class AnswerFile(NamedTuple):
    name: str
    run: Run
    set_aside: str = ""  # Why it is not counted, to follow "since".


def read_answers(place: Path, key: Key) -> list[AnswerFile]:
    """All answer files below a folder, by participant. Each person is counted in one of them."""
    if not place.exists():
        raise PerturberError(f"There is no folder {place}.")
    folder = place if place.is_dir() else place.parent
    files, others = [], []
    for path in files_below(place, ("",)) if place.is_dir() else [place]:
        name = valid_text(path.relative_to(folder).as_posix())
        if run := _read(path):
            files.append(AnswerFile(name, run))
        else:
            others.append(name)
    if foreign := [file.name for file in files if file.run.experiment != key.id]:
        raise PerturberError(
            f"These hold answers to another experiment, or to another build of it: "
            f"{_some(foreign)}. Move them out of {folder}, or give their own experiment."
        )
    if not files:
        packed = " Unpack its zip files." * any(name.lower().endswith(".zip") for name in others)
        raise PerturberError(f"There are no files of answers in {place}.{packed}")
    if others:
        note(f"Passed over, since they are no files of answers: {_some(others)}.")
    for name, run, _ in files:
        choices = [answer.choice or 0 for answer in run.answers]
        is_too_long = len(choices) > len(key.design.trials_of(run.participant))
        if is_too_long or max(choices, default=0) >= len(key.design.choices):
            raise damaged(folder / name)
    return _once_each(files, key)


def _read(path: Path) -> Run | None:
    if path.suffix.lower() not in (".json", ".txt", ""):
        return None
    data = read_file(path)
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        # It may be someone's answers, cut short on the way.
        if path.suffix.lower() == ".json" or FORMAT.encode() in data:
            raise damaged(path) from None
        return None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        return None
    check_version(fields.get("version"), VERSION, str(path))
    try:
        return Run.model_validate(fields)
    except ValidationError:
        raise damaged(path) from None


def _once_each(files: list[AnswerFile], key: Key) -> list[AnswerFile]:
    has_people = not all(file.run.scripted for file in files)
    counted: list[AnswerFile] = []
    judged = []
    for file in sorted(files, key=lambda file: (-len(file.run.answers), len(file.name), file.name)):
        run, reason = file.run, ""
        is_partial = len(run.answers) < len(key.design.trials_of(run.participant))
        if run.scripted and has_people:
            reason = "it is a script's, among people's"
        elif same := next((one for one in counted if one.run.run == run.run), None):
            _check_agree(same, file)
            reason = f"its answers are all in {same.name}"
        elif is_partial and (same := _with_number(counted, run.participant)):
            reason = f"it is an unfinished try under the same number as {same.name}"
        else:
            counted.append(file)
        judged.append(file._replace(set_aside=reason))
    return sorted(judged, key=lambda file: file.run.participant)


def _with_number(files: list[AnswerFile], participant: int) -> AnswerFile | None:
    return next((file for file in files if file.run.participant == participant), None)


def _check_agree(longer: AnswerFile, shorter: AnswerFile) -> None:
    start = longer.run.answers[: len(shorter.run.answers)]
    if longer.run.model_copy(update={"answers": start}) != shorter.run:
        raise PerturberError(
            f"{longer.name} and {shorter.name} are from one sitting, but their answers differ. "
            "Move one of them away."
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
