"""Random states, drawn from the factors' own declarations."""

from hypothesis import strategies as st

from perturber import State
from perturber.factors import Choice, Number
from perturber.state import CONTRAST, FACTORS

SHADERS = (
    CONTRAST,
    "color = mix(color, color.bgr, amount);",
    "color = log(color - uv.x) / amount; // NaN & ∞ = 100% #1",
)


def _values(name, factor):
    if isinstance(factor, Number):
        if factor.whole:
            return st.integers(int(factor.low), int(factor.high))
        return st.floats(factor.low, factor.high) | st.sampled_from([factor.low, factor.high])
    if name == "background":
        return st.sampled_from([*factor.options, "#000000", "#3fa0ff"])
    if name == "stimulus":  # Most states stay scenes.
        return st.sampled_from(["none", "none", "contour", "svrt-1"])
    if isinstance(factor, Choice) and name != "renderer":
        return st.sampled_from(factor.options)
    return st.sampled_from(SHADERS) if name == "shader" else None


VALUES = {name: v for name, factor in FACTORS.items() if (v := _values(name, factor)) is not None}
states = st.fixed_dictionaries({}, optional=VALUES).map(lambda values: State(**values))
