"""Which participants, blocks and trials count, and why the others do not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from perturber.errors import listed, note
from perturber.people.answers import Answer, AnswerFile
from perturber.people.design import Block, Design, Trial

_TOLERANCE_MS, _TOLERANCE_SHARE = 20, 0.1  # One dropped frame at 60 Hz is within it.
_LONGEST_FRAME = 2.5  # In tolerances. A picture may have appeared only at such a frame's end.
MISTIMED, HIDDEN, RELOADED, TOO_SLOW = "mistimed", "tab hidden", "reloaded", "too slow"
_FAULTS = {
    MISTIMED: "that the browser mistimed",
    HIDDEN: "during which the tab was hidden",
    RELOADED: "that a reload cut short",
    TOO_SLOW: "with no answer in time",
}


def planned_ms(trial: Trial, design: Design) -> list[int]:
    if not trial.duration_ms:
        return []
    return ([design.gap_ms, trial.duration_ms] * len(trial.shown))[1:]


def is_mistimed(answer: Answer, planned: Sequence[int]) -> bool:
    if len(answer.shown_ms) != len(planned):
        return True
    allowed = [min(max(_TOLERANCE_MS, _TOLERANCE_SHARE * ms), ms / 2) for ms in planned]
    errors = (abs(shown - ms) for shown, ms in zip(answer.shown_ms, planned, strict=True))
    has_stalled = (answer.longest_frame_ms or 0) > _LONGEST_FRAME * min(allowed, default=0)
    return has_stalled or any(error > most for error, most in zip(errors, allowed, strict=True))


def fault_of(answer: Answer, trial: Trial, design: Design) -> str:
    """Without a timed picture, a hidden tab or a reload spoils only the response time."""
    if trial.duration_ms and (answer.reloaded or answer.hidden):
        return RELOADED if answer.reloaded else HIDDEN
    # A catch trial is easy at any duration.
    if not trial.is_catch and is_mistimed(answer, planned_ms(trial, design)):
        return MISTIMED
    return TOO_SLOW if answer.choice is None else ""


def judged(
    files: Sequence[AnswerFile], design: Design, min_catch: float, keep_mistimed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each block of each file, and one for each answer of each participant."""
    blocks: list[dict[str, Any]] = []
    trials: list[dict[str, Any]] = []
    seen = Counter[int]()
    for name, run, set_aside in files:
        seen[run.participant] += not set_aside
        repeat = f" ({seen[run.participant]})" if seen[run.participant] > 1 else ""
        who = {"participant": f"{run.participant}{repeat * (not set_aside)}"}
        about = who | {"file": name, "list": design.list_of(run.participant) + 1}
        if set_aside:
            blocks.append(about | {"left_out": set_aside})
            note(f"{name} is not counted, since {set_aside}.")
            continue
        for block, first in _with_starts(design.lists[design.list_of(run.participant)]):
            pairs = list(zip(block.trials, run.answers[first:], strict=False))
            catches = [
                answer.choice == trial.right
                for trial, answer in pairs
                if trial.is_catch and fault_of(answer, trial, design) in ("", TOO_SLOW)
            ]
            reason = _exclusion(block, len(pairs), catches, min_catch)
            if not block.is_practice:
                tally = {"catch_right": sum(catches), "catch_trials": len(catches)}
                blocks.append(about | {"block": block.name, **tally, "left_out": reason})
                if reason:
                    note(
                        f"Participant {who['participant']} ({name}): the block {block.name!r} is "
                        f"excluded, since {reason}."
                    )
            for place, (trial, answer) in enumerate(pairs, first + 1):
                fault = fault_of(answer, trial, design)
                if fault == MISTIMED and keep_mistimed:
                    fault = TOO_SLOW if answer.choice is None else ""
                role = "practice" if block.is_practice else "catch trial" * trial.is_catch
                left_out = role or ("block excluded" if reason else fault)
                where = who | {"block": block.name, "trial": place}
                trials.append(where | _row(trial, answer, design) | {"left_out": left_out})
    columns = ["participant", "file", "list", "block", "catch_right", "catch_trials", "left_out"]
    counts = {"catch_right": "Int64", "catch_trials": "Int64"}
    return pd.DataFrame(blocks, columns=columns).astype(counts), pd.DataFrame(trials)


def note_lost_trials(trials: pd.DataFrame) -> None:
    tests = trials[trials["left_out"].isin(["", *_FAULTS])]
    for fault, words in _FAULTS.items():
        if len(lost := tests[tests["left_out"] == fault]):
            whose = lost["participant"].value_counts(sort=False)
            note(
                f"Left out: {len(lost):,} of {len(tests):,} trials, {words}. By participant: "
                f"{listed([f'{count} of no. {who}' for who, count in whose.items()])}."
            )


def _with_starts(blocks: Sequence[Block]) -> Iterator[tuple[Block, int]]:
    start = 0
    for block in blocks:
        yield block, start
        start += len(block.trials)


def _exclusion(block: Block, done: int, catches: list[bool], min_catch: float) -> str:
    if done < len(block.trials):
        return f"only {done} of its {len(block.trials)} trials were done"
    if min_catch and not catches:
        return "all its catch trials were interrupted"
    if catches and sum(catches) / len(catches) < min_catch:
        return f"only {sum(catches)} of its {len(catches)} catch trials were right"
    return ""


def _row(trial: Trial, answer: Answer, design: Design) -> dict[str, Any]:
    was_disturbed = answer.hidden or answer.reloaded
    return {
        "condition": trial.condition,
        "stimulus": "; ".join(trial.about) or trial.card,
        "right_choice": design.choices[trial.right],
        "choice": None if answer.choice is None else design.choices[answer.choice],
        "correct": None if answer.choice is None else int(answer.choice == trial.right),
        "confidence": answer.confidence,
        "response_ms": None if was_disturbed else answer.response_ms,
        "shown_ms": " ".join(f"{ms:g}" for ms in answer.shown_ms),
        "planned": trial,
    }
