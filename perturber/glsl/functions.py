"""GLSL's common built-in functions, as the specification defines them."""

from collections.abc import Callable, Sequence

import numpy as np

from perturber.errors import suggestion
from perturber.glsl.values import TYPES, Mistake, as_type, construct, floats, same_type


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.multiply(*same_type(a, b)).sum(axis=0, keepdims=True)


def _length(x: np.ndarray) -> np.ndarray:
    return np.sqrt(_dot(x, x))


def _smoothstep(low: np.ndarray, high: np.ndarray, x: np.ndarray) -> np.ndarray:
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.cross(as_type(a, "vec3"), as_type(b, "vec3"), axis=0)


Functions = dict[str, Callable[..., np.ndarray]]
_OF_ONE: Functions = {
    "abs": np.abs,
    "acos": np.arccos,
    "asin": np.arcsin,
    "atan": np.arctan,
    "ceil": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "degrees": np.degrees,
    "exp": np.exp,
    "exp2": np.exp2,
    "floor": np.floor,
    "fract": lambda x: x - np.floor(x),
    "inversesqrt": lambda x: 1 / np.sqrt(x),
    "length": _length,
    "log": np.log,
    "log2": np.log2,
    "normalize": lambda x: x / _length(x),
    "radians": np.radians,
    "round": np.rint,
    "sign": np.sign,
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "trunc": np.trunc,
}
_OF_TWO: Functions = {
    "atan": np.arctan2,
    "cross": _cross,
    "distance": lambda a, b: _length(np.subtract(*same_type(a, b))),
    "dot": _dot,
    "max": np.maximum,
    "min": np.minimum,
    "mod": lambda x, y: x - y * np.floor(x / y),
    "pow": np.power,
    "reflect": lambda ray, normal: ray - 2 * _dot(normal, ray) * normal,
    "step": lambda edge, x: (x >= edge).astype(np.float32),
}
_OF_THREE: Functions = {
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "mix": lambda a, b, share: a * (1 - share) + b * share,
    "smoothstep": _smoothstep,
}
_FUNCTIONS = {1: _OF_ONE, 2: _OF_TWO, 3: _OF_THREE}  # By the number of arguments.
_KEEP_INTS = {"abs", "sign", "min", "max", "clamp"}
NAMES = sorted({name for functions in _FUNCTIONS.values() for name in functions})


def call(name: str, arguments: Sequence[np.ndarray]) -> np.ndarray:
    if name in TYPES:
        return construct(name, arguments)
    if name not in NAMES:
        raise Mistake(f"there is no function {name!r}.{suggestion(name, [*NAMES, *TYPES])}")
    function = _FUNCTIONS.get(len(arguments), {}).get(name)
    if function is None:
        counts = " or ".join(str(count) for count, known in _FUNCTIONS.items() if name in known)
        raise Mistake(f"{name} takes {counts} arguments, found {len(arguments)}")
    if name in _KEEP_INTS and all(argument.dtype == np.int32 for argument in arguments):
        return function(*arguments)
    return function(*floats(arguments))
