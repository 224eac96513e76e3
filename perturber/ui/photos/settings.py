"""What becomes of the page's sliders on a whole data set."""

from dataclasses import dataclass

from perturber.errors import PerturberError, listed
from perturber.sources.effects import no_effect_notes
from perturber.state import DEFAULT, FACTORS, State, factors_in, only
from perturber.studies.sweep.axes import Axis
from perturber.ui.photos.photo_set import NOT_SHARED, PhotoSet
from perturber.ui.photos.wording import as_setting

_NO_OVERLAY = "The attack's overlay was made for one picture, so it is left out."
_NO_PERTURBATION = ("fit", "renderer")  # The clean photos have these too.


@dataclass(frozen=True)
class Settings:
    """A state for each point. The `ignored` factors change none of them."""

    states: list[State]
    factors: list[dict[str, object]]  # What each point sets.
    held: dict[str, object]  # What they all set alike.
    perturbs: list[bool]  # Whether each point may differ from its clean photos.
    notes: list[str]
    ignored: list[str]


def clean_of(state: State) -> State:
    """What a state's answers are compared with."""
    return only(state, _NO_PERTURBATION)


def with_classes(
    photos: PhotoSet, shown: State, axis: Axis | None
) -> tuple[Axis | None, list[str]]:
    """The axis without the values that leave some stimulus no class, and notes on those."""
    changes = [{axis.name: value} for value in axis.values] if axis else [{}]
    reasons = [photos.dataset.why_no_class(shown.model_copy(update=its)) for its in changes]
    if all(reasons):
        raise PerturberError(f"Some of these contours have no class, since {reasons[-1]}.")
    if not axis:
        return None, []
    pairs = list(zip(axis.values, reasons, strict=True))
    notes = [
        f"Left out: {as_setting({axis.name: value})}, where {why}." for value, why in pairs if why
    ]
    return Axis(axis.name, tuple(value for value, why in pairs if not why)), notes


def settings_for(photos: PhotoSet, shown: State, axis: Axis | None) -> Settings:
    base = shown.model_copy(update={name: getattr(DEFAULT, name) for name in NOT_SHARED})
    states = [base.model_copy(update={axis.name: v}) for v in axis.values] if axis else [base]
    reasons = [kind.without_effect(states) for kind in photos.kinds]
    somewhere = {name: why for its in reasons for name, why in its.items()}
    nowhere = {name: why for name, why in somewhere.items() if all(name in its for its in reasons)}
    if axis and axis.name in nowhere:
        raise PerturberError(
            f"Varying {axis.name} would change nothing, since {nowhere[axis.name]}."
        )

    notes = [_NO_OVERLAY] if shown.attack else []
    perturbations = base.model_copy(
        update={name: getattr(DEFAULT, name) for name in (*_NO_PERTURBATION, "seed")}
    )
    notes += no_effect_notes(perturbations, nowhere)
    varied = {*_changed(perturbations), *([axis.name] if axis else [])}
    if partly := sorted(varied & somewhere.keys() - nowhere.keys()):
        notes.append(f"Only some of these pictures are changed by {listed(partly)}.")

    sources = [source for state in states for source in photos.sources(state)]
    notes += dict.fromkeys(d for one in sources if not one.state.truth for d in one.doubts())
    ignored = [*photos.ignored, *({"seed"} & nowhere.keys()), *([axis.name] if axis else [])]
    varied_name = axis.name if axis else ""
    return Settings(
        states=states,
        factors=[_factors(state, nowhere, varied_name) for state in states],
        held={n: v for n, v in _factors(base, nowhere, varied_name).items() if n != varied_name},
        perturbs=[_perturbs(photos, state) for state in states],
        notes=notes,
        ignored=ignored,
    )


def _changed(state: State) -> list[str]:
    return [name for name, value in state if value != getattr(DEFAULT, name, None)]


def _factors(state: State, idle: dict[str, str], varied: str) -> dict[str, object]:
    names = {*_changed(state)} - {*_NO_PERTURBATION} | {varied}
    if "corruption" in names:
        names |= set(factors_in("Corruption"))  # Its severity matters, even at the default.
    return {name: getattr(state, name) for name in FACTORS if name in names - idle.keys()}


def _perturbs(photos: PhotoSet, state: State) -> bool:
    # A severity acts only through its corruption, which counts itself.
    changed = {*_changed(state)} - {*_NO_PERTURBATION, "severity"}
    return any(changed - kind.without_effect([state]).keys() for kind in photos.kinds)
