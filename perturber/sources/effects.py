"""Which factors can change a frame. One that cannot must never pass for an invariance."""

from collections.abc import Iterable

from perturber.errors import listed
from perturber.sources import source_of
from perturber.state import DEFAULT, FACTORS, State


def without_effect(state: State) -> dict[str, str]:
    """The factors that cannot change this frame, each with the reason, to follow "since"."""
    source = source_of(state)
    ignored = source.ignored_factors()
    # A factor that the source ignores cannot be what lets another act.
    acting = state.model_copy(update={name: getattr(DEFAULT, name) for name in ignored})
    unmet = {
        name: factor.needs.otherwise
        for name, factor in FACTORS.items()
        if factor.needs and not factor.needs.holds(acting)
    }
    return unmet | source.idle_factors() | ignored


def without_effect_in_all(states: Iterable[State]) -> dict[str, str]:
    first, *others = map(without_effect, states)
    return {name: why for name, why in first.items() if all(name in other for other in others)}


def no_effect_notes(state: State, reasons: dict[str, str]) -> list[str]:
    """Sentences on those of the factors in `reasons` that the state sets."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if getattr(state, name) != getattr(DEFAULT, name):
            by_reason.setdefault(reason, []).append(name)
    return [
        f"Setting {listed(names)} has no effect, since {reason}."
        for reason, names in by_reason.items()
    ]
