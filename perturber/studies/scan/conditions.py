"""What a scan tries: each perturbation's strengths, as settings of the factors."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from perturber.datasets import DataSet
from perturber.disk import store
from perturber.errors import PerturberError, suggestion
from perturber.factors import Number
from perturber.perturb.corruptions import COMMON, EXTRA
from perturber.plugin_registry import loaded_plugins
from perturber.state import BUILT_IN, DEFAULT, FACTORS, State, factor_of, plugin_hint
from perturber.studies.sweep.axes import Axis

CORRUPTIONS = (*COMMON, *EXTRA)
PGD = "pgd"
PGD_EPS = (1, 2, 4, 8)  # In grey levels, as in `evaluate`.
MOST_CONDITIONS = 1000
_GROUPS = {"corruption": CORRUPTIONS, "imagenet_c": COMMON}
_QUICK_SEVERITIES = (2, 4)  # Their mean is near that of all five.


class Condition(NamedTuple):
    """One row of the summary. The attack's rows set no factor."""

    perturbation: str
    severity: int  # From 1, in the order of the perturbation's strengths.
    factors: dict[str, Any]

    def state(self, base: State) -> State:
        return base.model_copy(update=self.factors)

    @property
    def setting(self) -> str:
        """As `--set` takes it."""
        if self.perturbation == PGD:
            return f"eps={PGD_EPS[self.severity - 1]}"
        return " ".join(f"{name}={_plain(value)}" for name, value in self.factors.items())

    @property
    def strength(self) -> str:
        """As an axis shows it."""
        if self.perturbation == PGD:
            return str(PGD_EPS[self.severity - 1])
        name, value = list(self.factors.items())[-1]
        return _plain(value) + ("°" if getattr(factor_of(name), "unit", "") == "°" else "")


CLEAN = Condition("none", 0, {})


class _Ladder(NamedTuple):
    title: str
    factor: str
    values: tuple[Any, ...]


# The last four act only on meshes.
_LADDERS = {
    "rotate": _Ladder("Rotation", "rotate", (5, 15, 30, 60, 90)),
    "zoom": _Ladder("Zooming in", "zoom", (1.25, 1.5, 2, 2.5, 3)),
    "zoom_out": _Ladder("Zooming out", "zoom", (0.8, 0.65, 0.5, 0.4, 0.3)),
    "shift_x": _Ladder("Shift to the right", "shift_x", (0.05, 0.1, 0.2, 0.3, 0.4)),
    "shift_y": _Ladder("Shift upwards", "shift_y", (0.05, 0.1, 0.2, 0.3, 0.4)),
    "flip": _Ladder("Mirroring", "flip", (1,)),
    "hue": _Ladder("Shifted hue", "hue", (15, 30, 60, 120, 180)),
    "saturation": _Ladder("Faded colour", "saturation", (0.8, 0.6, 0.4, 0.2, 0)),
    "alpha": _Ladder("Darkness", "alpha", (0.7, 0.5, 0.3, 0.2, 0.1)),
    "low_gain": _Ladder("High-pass filter", "low_gain", (0.8, 0.6, 0.4, 0.2, 0)),
    "high_gain": _Ladder("Low-pass filter", "high_gain", (0.8, 0.6, 0.4, 0.2, 0)),
    "patch_grid": _Ladder("Patch shuffle", "patch_grid", (2, 3, 4, 5, 7)),
    "occluder_size": _Ladder("Covered centre", "occluder_size", (0.15, 0.3, 0.4, 0.5, 0.6)),
    "noise": _Ladder("Faint noise", "noise", (0.01, 0.02, 0.03, 0.045, 0.06)),
    "occluder_share": _Ladder("Covered object", "occluder_share", (0.1, 0.2, 0.35, 0.5, 0.7)),
    "roll": _Ladder("Rolled object", "roll", (15, 30, 60, 120, 180)),
    "texture": _Ladder("Faded texture", "texture", (0.8, 0.6, 0.4, 0.2, 0)),
    "lighting": _Ladder("Flat light", "lighting", (0.8, 0.6, 0.4, 0.2, 0)),
}


def title_of(perturbation: str, conditions: Sequence[Condition]) -> str:
    """In plain words. A title such as "Zooming in" holds only for the usual strengths."""
    if perturbation in (PGD, CLEAN.perturbation):
        return "PGD attack" if perturbation == PGD else "Clean"
    own = [each.factors for each in conditions if each.perturbation == perturbation]
    ladder = _LADDERS.get(perturbation)
    if ladder and all(factors[ladder.factor] in ladder.values for factors in own):
        return ladder.title
    if perturbation in CORRUPTIONS:
        return perturbation.replace("_", " ").capitalize().replace("Jpeg", "JPEG")
    return perturbation if perturbation in BUILT_IN else factor_of(perturbation).label


def conditions_for(
    dataset: DataSet,
    base: State,
    only: Sequence[str] = (),
    vary: Sequence[Axis] = (),
    quick: bool = False,
    pgd: bool = False,
) -> list[Condition]:
    """The clean row, and then those of `only` and `vary`, or else of all that can act."""
    names = [_known(name) for name in only]
    names = [member for name in names for member in _GROUPS.get(name, [name])]
    chosen = {name: _usual(name, quick) for name in names if name != PGD}
    chosen |= {axis.name: _varied(axis) for axis in vary}
    for name, its in chosen.items():
        if reason := _why_idle(dataset, base, its):
            raise PerturberError(f"A scan cannot try {name}, since {reason}.")
        for each in its:
            if reason := dataset.why_no_class(each.state(base)):
                raise PerturberError(
                    f"With {each.setting} some contours have no class, since {reason}. "
                    f"Give other values with --vary {name}=A,B."
                )
    if not (only or vary):
        usual = {name: _usual(name, quick) for name in [*CORRUPTIONS, *_LADDERS, *loaded_plugins()]}
        chosen = {name: its for name, its in usual.items() if not _why_idle(dataset, base, its)}
    if pgd or PGD in names:
        chosen[PGD] = [Condition(PGD, level, {}) for level in range(1, len(PGD_EPS) + 1)]
    conditions = [CLEAN, *(condition for its in chosen.values() for condition in its)]
    if len(conditions) > MOST_CONDITIONS:
        raise PerturberError(
            f"That is {len(conditions):,} settings, and a scan may try {MOST_CONDITIONS:,}."
        )
    return conditions


def _known(name: str) -> str:
    plain = "_".join(str(name).lower().replace("-", " ").split())
    known = [*CORRUPTIONS, *_LADDERS, *_GROUPS, PGD, *FACTORS]
    if plain not in known:
        hints = suggestion(plain, known) + plugin_hint(plain, known)
        raise PerturberError(f"There is no perturbation {name[:60]!r}.{hints}")
    return plain


def _usual(name: str, quick: bool) -> list[Condition]:
    settings: list[Mapping[str, Any]]
    if name in CORRUPTIONS:
        settings = [{"corruption": name, "severity": level} for level in range(1, 6)]
    else:
        _, factor, values = _LADDERS.get(name) or _to_the_far_end(name)
        settings = [{factor: value} for value in values]
    its = _numbered(name, settings)
    return (
        [each for each in its if each.severity in _QUICK_SEVERITIES] if quick and its[3:] else its
    )


def _to_the_far_end(name: str) -> _Ladder:
    factor, start = FACTORS[name], getattr(DEFAULT, name)
    if name in ("seed", "severity", "fit") or not isinstance(factor, Number):
        raise PerturberError(f"{name} has no usual strengths. Give values with --vary {name}=A,B.")
    end = max(factor.high, factor.low, key=lambda value: abs(value - start))
    exact = (start + (end - start) * n / 5 for n in range(1, 5))
    values = [*(round(value) if factor.whole else float(f"{value:.10g}") for value in exact), end]
    return _Ladder(name, name, tuple(dict.fromkeys(value for value in values if value != start)))


def _varied(axis: Axis) -> list[Condition]:
    if axis.name in ("corruption", "severity"):
        raise PerturberError(
            "A scan tries each corruption at ImageNet-C's severities. Choose some with --only."
        )
    if axis.span:
        low, high = axis.span
        raise PerturberError(
            f"A scan needs a count for {axis.name}, as in {axis.name}={low:g}:{high:g}:5."
        )
    if len(axis.values) > MOST_CONDITIONS:
        raise PerturberError(f"A scan may try {MOST_CONDITIONS:,} settings.")
    return _numbered(axis.name, [{axis.name: value} for value in axis.values])


def _numbered(name: str, settings: Sequence[Mapping[str, Any]]) -> list[Condition]:
    checked = (State.from_references(factors) for factors in settings)
    return [
        Condition(name, level, {factor: getattr(state, factor) for factor in factors})
        for level, (factors, state) in enumerate(zip(settings, checked, strict=True), 1)
    ]


def _why_idle(dataset: DataSet, base: State, conditions: Sequence[Condition]) -> str:
    reasons = dataset.without_effect([condition.state(base) for condition in conditions])
    return next((reasons[name] for name in conditions[0].factors if name in reasons), "")


def _plain(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else store.readable(str(value))
