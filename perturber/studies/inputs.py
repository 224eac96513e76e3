"""What a study is given, with the checks that keep any study from a false figure."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import Progress

from perturber.datasets.views import view_name
from perturber.errors import PerturberError, listed, note
from perturber.export.frames import SavedFrame
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier
from perturber.sources import source_of
from perturber.state import DEFAULT, OBJECTS, State
from perturber.studies.sweep.axes import Axis
from perturber.studies.sweep.effects import check_effects
from perturber.tasks import Answer, ClassScores, NotANumber, Target
from perturber.truth import Basis, Reference, known_reference


@dataclass
class Inputs:
    """`held` has the factors that the user set by name, as opposed to through a file."""

    study: str
    frame: SavedFrame
    held: Collection[str]
    load: Callable[[], list[Classifier]]
    bar: Progress
    runs: Path  # Only a study that resumes may write there.
    basis: Basis | None = None  # None if the study scores no answer.
    caveat: str = ""  # Every plot must carry it.
    notes: list[str] = field(default_factory=list)

    @property
    def state(self) -> State:
        return self.frame.state

    @cached_property
    def models(self) -> list[Classifier]:
        """Loaded on first use, so that a mistake in the settings is reported before that."""
        return self.load()

    def note(self, *messages: str) -> None:
        """Tells the user, once, and goes into the record."""
        for message in messages:
            if message and message not in self.notes:
                self.notes.append(message)
                note(message)

    def states(self, changes: Sequence[Mapping[str, Any]]) -> list[State]:
        """The state with each of the changes, which all set the same factors."""
        own = {name: tuple(dict.fromkeys(c[name] for c in changes)) for name in changes[0]}
        self.check_not_held(own)
        self.note(*check_effects(self.state, [Axis(*axis) for axis in own.items()]))
        self.overrides(own)
        return [self.state.replace(**change) for change in changes]

    def check_not_held(self, factors: Collection[str]) -> None:
        """That the user has set none of these, which the study sets."""
        if taken := [name for name in self.held if name in factors]:
            raise PerturberError(f"The {self.study} study sets {taken[0]} itself.")

    def overrides(self, factors: Collection[str]) -> None:
        """Says what the state loses, where the study sets those factors."""
        if self.state.truth and "object" in factors:
            raise PerturberError(
                f"The {self.study} study sets the object itself, so it takes no truth."
            )
        if lost := [n for n in factors if getattr(self.state, n) != getattr(DEFAULT, n)]:
            self.note(f"The study sets {listed(lost)} itself, whatever the state has.")

    def answers(self, states: Sequence[State]) -> dict[str, list[Answer]]:
        """Each model's, by its name. One that is not a number stops the study."""
        models = ModelSet.of(self.models)
        found: dict[str, list[Answer]] = {name: [] for name in models.names}
        seen = self.bar.track(models.on_states(states), len(states), description=self.study)
        for outputs, state in zip(seen, states, strict=True):
            for name, output in zip(models.names, outputs, strict=True):
                if not output.answer.is_number:
                    raise NotANumber(name, view_name(state))
                found[name].append(output.answer)
        return found

    def object_targets(self) -> dict[str, dict[str, Target]]:
        """For each model, what counts as each built-in object. One that lacks any is refused."""
        models, self.basis = ModelSet.on_torch(self.models), "truth"
        self.note(*source_of(self.state).doubts())
        found = {
            name: known_reference(State(object=name), models).require_all() for name in OBJECTS
        }
        return {
            model: {name: targets[place] for name, targets in found.items()}
            for place, model in enumerate(models.names)
        }

    def scores_against(self, reference: Reference, caveat: str = "") -> None:
        """`caveat` rewords the reference's own, for a study that it does not fit."""
        self.basis, self.caveat = reference.basis, reference.caveat and (caveat or reference.caveat)
        self.note(*reference.problems, self.caveat)
        if reference.basis == "chosen class" and self.state.truth:
            self.note("The tracked class is scored, in place of the state's truth.")


def finite_scores(answer: Answer, frame: str) -> ClassScores:
    """For a study that averages logits, so that even minus infinity stops it."""
    assert isinstance(answer, ClassScores)
    if not np.isfinite(answer.output).all():
        raise PerturberError(f"A logit of {answer.task.model} for {frame} is not a finite number.")
    return answer
