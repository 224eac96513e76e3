"""What an experiment consists of, and its key. See docs/people.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from perturber.disk.versions import damaged, read_record
from perturber.errors import PerturberError

FORMAT = "perturber-experiment"
VERSION = 1
KEY, PAGE = "key.json", "experiment.html"
MOST_PARTICIPANTS = 9999
Kind = Literal["contours", "recognition", "prediction", "intervention"]


class Trial(BaseModel, frozen=True):
    """Pictures go by their ids."""

    right: int  # Its place among the choices.
    condition: str = ""
    about: tuple[str, ...] = ()  # Where its pictures come from, in any order.
    is_catch: bool = False
    shown: tuple[str, ...] = ()  # The pictures to judge.
    strong: tuple[str, ...] = ()  # The references.
    weak: tuple[str, ...] = ()
    card: str = ""  # Text in place of a picture.
    duration_ms: int = 0  # Of each picture. At 0 they stay until the answer.

    def swapped(self) -> "Trial":
        """With its two pictures the other way round."""
        return self.model_copy(update={"shown": self.shown[::-1], "right": 1 - self.right})


class Block(BaseModel, frozen=True):
    name: str
    intro: str
    trials: tuple[Trial, ...]
    is_practice: bool = False
    has_feedback: bool = False

    @classmethod
    def of_practice(cls, trials: Sequence[Trial], intro: str = "") -> "Block":
        intro = f"{intro} Practice does not count, and you are told whether you were right.".strip()
        return cls(
            name="practice", intro=intro, trials=tuple(trials), is_practice=True, has_feedback=True
        )


class Condition(BaseModel, frozen=True):
    name: str
    value: float | None = None  # Of the factor, if that is a number.
    published: float | None = None  # People's accuracy.


class Category(BaseModel, frozen=True):
    """What a model's classes are looked up by."""

    text: str
    is_object: bool = False
    stimulus: str = ""  # The generated one whose class it is.


class Design(BaseModel, frozen=True):
    kind: Kind
    question: str
    instructions: tuple[str, ...]
    examples: dict[str, str] = {}  # Pictures for the instructions, by caption.
    choices: tuple[str, ...]
    factor: str  # What the conditions differ in.
    conditions: tuple[Condition, ...]
    published_by: str = ""
    categories: tuple[Category, ...] = ()  # Without them, no model can take the trials.
    wait_ms: int = 500  # Before each trial.
    gap_ms: int = 0  # Between two timed pictures.
    limit_ms: int = 0  # For the answer.
    made_with: dict[str, Any] = {}
    round_size: int  # The lists balance in rounds of this many.
    lists: tuple[tuple[Block, ...], ...]

    def list_of(self, participant: int) -> int:
        return (participant - 1) % len(self.lists)

    def trials_of(self, participant: int) -> list[Trial]:
        return [trial for block in self.lists[self.list_of(participant)] for trial in block.trials]


class Key(BaseModel, frozen=True):
    id: str  # A digest of all that the page holds.
    pictures: str  # A digest of their files.
    title: str
    seed: str  # As text, since JavaScript and R would round so long a number.
    notes: tuple[str, ...] = ()
    design: Design


def read_key(experiment: Path) -> Key:
    """From the experiment's folder, or the key itself."""
    path = experiment / KEY if experiment.is_dir() else experiment
    if path.suffix.lower() != ".json" or not path.exists():
        raise PerturberError(
            f"{experiment} is not an experiment's folder. Give the one that has its {KEY}."
        )
    try:
        return Key.model_validate(read_record(path, FORMAT, VERSION))
    except ValidationError:
        raise damaged(path) from None
