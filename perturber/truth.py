"""What answers are scored against: a class that the user chose, the truth, or the first answer."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from perturber.errors import PerturberError
from perturber.model_set import ModelSet
from perturber.nets.runner import Runner
from perturber.pipeline import frame_of
from perturber.placement import placement_of
from perturber.scene import SCENE_FACTORS
from perturber.sources import source_of
from perturber.state import State, only
from perturber.tasks import NotANumber, Target, Task
from perturber.tasks.embedding import CLEAN_FRAME
from perturber.tasks.stimulus_classes import stimulus_target

Basis = Literal["chosen class", "truth", "change of answer"]
FIRST_ANSWERS = "each model's first answer"  # Names the targets where they differ.
NO_TRUTH = "No truth is known, so this measures a change of answer, and not right or wrong."


class Reference(NamedTuple):
    """A target for each model. One that has no such class gets None, and a line in `problems`.

    Any doubts about the truth itself come after those lines. A target is scored only after
    `Task.placed` has put it in a frame.
    """

    basis: Basis
    targets: tuple[Target | None, ...]
    problems: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        names = {target.name: None for target in self.targets if target}
        if len(names) > 1:
            names.pop(CLEAN_FRAME, None)
        several = self.basis == "change of answer" and len(names) > 1
        return FIRST_ANSWERS if several else next(iter(names), "")

    @property
    def caveat(self) -> str:
        """A sentence that every result must carry, or nothing."""
        return NO_TRUTH if self.basis == "change of answer" else ""

    def require_all(self) -> list[Target]:
        """For a result that cannot leave a model out."""
        if None in self.targets:
            raise PerturberError(self.problems[0])
        return [target for target in self.targets if target]


def reference_for(
    state: State, models: ModelSet, track: str | None = None, pixels: np.ndarray | None = None
) -> Reference:
    """`track` if it is given, or else the state's truth, or else each model's answer to it.

    `pixels` stand in for those of the state, as when a saved frame renders differently here.
    """
    known = known_reference(state, models, track)
    if any(known.targets):
        return with_embeddings(known, state, models)
    answers = tuple(_own_answer(one, state, pixels) for one in models.runners)
    failed = [name for name, its in zip(models.names, answers, strict=True) if not its]
    if not any(answers):
        raise NotANumber(failed[0])
    problems = (
        f"The first answer of {name} is not a number, so it has no score." for name in failed
    )
    return Reference("change of answer", answers, (*problems, *known.problems))


def with_embeddings(known: Reference, state: State, models: ModelSet) -> Reference:
    """An embedding has no truth, so it is always held against its clean frame."""
    targets = (
        _own_answer(models.runners[place], state) if task.kind == "embedding" else target
        for place, (task, target) in enumerate(zip(models.tasks, known.targets, strict=True))
    )
    return known._replace(targets=tuple(targets))


def _own_answer(model: Runner, state: State, pixels: np.ndarray | None = None) -> Target | None:
    if model.task.needs_clean_frame:
        state, pixels = only(state, SCENE_FACTORS), None
    answer, _ = model(frame_of(state).pixels if pixels is None else pixels)
    return answer.about_object(placement_of(state)) if answer.is_number else None


def known_reference(
    state: State, models: ModelSet, track: str | None = None, for_any_settings: bool = False
) -> Reference:
    """As `reference_for`, but without targets where the models would have to be asked.

    `for_any_settings` gives a stimulus its class even where this state leaves it none. The caller
    then asks `has_lost_class` of each frame.
    """
    if text := track or state.truth:
        stated = _each("chosen class" if track else "truth", text, state, models)
        if not any(stated.targets) and stated.problems:
            raise PerturberError(stated.problems[0])
        return stated
    source = source_of(state)
    if name := source.known_object:
        known = _each("truth", name, state, models, is_object=True)
        doubts = source.doubts() if any(known.targets) else ()
        return known._replace(problems=known.problems + doubts)
    if source.classes and (for_any_settings or source.known_class):
        name = source.classes[state.stimulus_class]
        return _each("truth", name, state, models, stimulus=state.stimulus)
    return Reference("truth", (None,) * len(models.names), source.doubts())


def has_lost_class(basis: Basis, state: State) -> bool:
    """Whether answers are scored against a stimulus's own class, and this one has none."""
    return basis == "truth" and not state.truth and bool(source_of(state).why_no_class())


def _each(
    basis: Basis,
    text: str,
    state: State,
    models: ModelSet,
    is_object: bool = False,
    stimulus: str = "",
) -> Reference:
    targets, problems = [], []
    needs_none = basis == "truth" or any(task.kind != "embedding" for task in models.tasks)
    for name, task in zip(models.names, models.tasks, strict=True):
        target, cause = _target(task, text, is_object, stimulus, partly=basis != "truth")
        try:
            task.check_can_place(placement_of(state))
        except PerturberError as error:
            target, cause = None, f"{error} To measure a change of its answer, name no class."
        targets.append(target)
        if not target and not (task.kind == "embedding" and needs_none):
            problems.append(f"{name} cannot be scored against {text[:80]!r}. {cause}")
    return Reference(basis, tuple(targets), tuple(problems))


@lru_cache(maxsize=32)  # The page asks on every frame.
def _target(
    task: Task, text: str, is_object: bool, stimulus: str, partly: bool
) -> tuple[Target | None, str]:
    """With the cause, should there be none. A truth of "bird" must not find an indigo bird."""
    try:
        if stimulus:
            return stimulus_target(task, stimulus, text), ""
        found = task.object_target(text) if is_object else task.target(text, partly)
        return found, "It has no such class."
    except PerturberError as error:
        return None, str(error)
