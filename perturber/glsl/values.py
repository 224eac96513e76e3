"""GLSL values as arrays, and the operators on them.

A value has the shape components x H x W; a side of 1 is the same everywhere along it. Its dtype
is its GLSL kind: float32, int32 or bool.
"""

from collections.abc import Callable, Sequence

import numpy as np

TYPES: dict[str, tuple[type, int]] = {
    "bool": (np.bool_, 1),
    "int": (np.int32, 1),
    "float": (np.float32, 1),
    "vec2": (np.float32, 2),
    "vec3": (np.float32, 3),
    "vec4": (np.float32, 4),
}
_NAMES = {(np.dtype(kind), size): name for name, (kind, size) in TYPES.items()}
_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
}
_ORDER = {"<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal}


class Mistake(Exception):
    """What is wrong with a snippet. The evaluator adds the line."""


def constant(value: float, kind: type = np.float32) -> np.ndarray:
    return np.full((1, 1, 1), value, kind)


def type_name(value: np.ndarray) -> str:
    return _NAMES[value.dtype, len(value)]


def as_type(value: np.ndarray, wanted: str) -> np.ndarray:
    """GLSL's one implicit conversion is from int to float."""
    found = type_name(value)
    if found != wanted and (found, wanted) != ("int", "float"):
        raise Mistake(f"expected {wanted}, found {found}")
    return value.astype(TYPES[wanted][0], copy=False)


def floats(values: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Operands as floats, where each is a scalar or has the size of the others."""
    if any(value.dtype == bool for value in values):
        raise Mistake("expected a number, found bool")
    if len({len(value) for value in values} - {1}) > 1:
        raise Mistake(f"{' and '.join(type_name(value) for value in values)} differ in size")
    return [value.astype(np.float32, copy=False) for value in values]


def same_type(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    wanted = type_name(second if type_name(first) == "int" else first)
    return as_type(first, wanted), as_type(second, wanted)


def construct(name: str, arguments: Sequence[np.ndarray]) -> np.ndarray:
    kind, size = TYPES[name]
    parts = [component for argument in arguments for component in argument]
    if len(parts) == 1:
        parts *= size
    # Only the last argument may have components to spare.
    elif len(parts) < size or len(parts) - len(arguments[-1]) >= size:
        raise Mistake(f"{name} needs {size} components, found {len(parts)}")
    return np.stack(np.broadcast_arrays(*[part.astype(kind) for part in parts[:size]]))


def components(value: np.ndarray, letters: str) -> list[int]:
    """The indices that a swizzle such as `bgr` picks."""
    for alphabet in ("rgba", "xyzw", "stpq"):
        if len(letters) <= 4 and set(letters) <= set(alphabet[: len(value)]):
            return [alphabet.index(letter) for letter in letters]
    raise Mistake(f"{type_name(value)} has no component .{letters}")


def unary(operator: str, value: np.ndarray) -> np.ndarray:
    if operator == "!":
        return ~as_type(value, "bool")
    floats([value])
    return -value if operator == "-" else value


def binary(operator: str, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if operator in ("&&", "||"):
        left, right = as_type(left, "bool"), as_type(right, "bool")
        return left & right if operator == "&&" else left | right
    if operator in ("==", "!="):
        return np.equal(*same_type(left, right)).all(axis=0, keepdims=True) ^ (operator == "!=")
    if operator in _ORDER:
        return _ORDER[operator](as_type(left, "float"), as_type(right, "float"))
    if left.dtype == right.dtype == np.int32:
        return _ARITHMETIC[operator](left, right).astype(np.int32)  # 1 / 2 is 0, as in GLSL.
    return _ARITHMETIC[operator](*floats([left, right]))
