"""From a snippet's text to a checked program. The text is parsed, and never run as Python."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from perturber.errors import PerturberError
from perturber.glsl.evaluator import Evaluator, Variable, located
from perturber.glsl.values import constant

MAX_CHARACTERS = 4000
MAX_NESTING = 32
_UNSUPPORTED = {"for", "while", "do", "void", "return", "discard", "uniform", "struct", "switch"}


@dataclass(frozen=True)
class Program:
    tree: Tree

    def run(self, color: np.ndarray, amount: float) -> np.ndarray:
        """Shade H x W x 3 colours in [0, 1]. The result is clipped, and a NaN becomes 0."""
        height, width = color.shape[:2]
        # Pixel centres, counted from the bottom left as in OpenGL.
        position = np.mgrid[height - 0.5 : 0 : -1, 0.5:width].astype(np.float32)[::-1]
        resolution = np.array([width, height], np.float32).reshape(2, 1, 1)
        result = Variable(np.ascontiguousarray(color.transpose(2, 0, 1), np.float32))
        given = {
            "amount": constant(amount),
            "uv": position / resolution,
            "gl_FragCoord": position,
            "resolution": resolution,
            "true": constant(True, np.bool_),
            "false": constant(False, np.bool_),
        }
        variables = {
            name: Variable(value, name in ("amount", "uv")) for name, value in given.items()
        }
        with np.errstate(all="ignore"):
            Evaluator({**variables, "color": result}).visit(self.tree)
        shaded = np.fmin(np.fmax(result.value, 0), 1)
        return np.broadcast_to(shaded, (3, height, width)).transpose(1, 2, 0)


@lru_cache(maxsize=32)
def compile_snippet(source: str) -> Program:
    if len(source) > MAX_CHARACTERS:
        raise PerturberError(f"A shader may have {MAX_CHARACTERS} characters, not {len(source)}.")
    program = Program(_parse(source))
    _check_nesting(program.tree, 0)
    # Types do not depend on the pixels and every branch runs, so one pixel finds every mistake.
    program.run(np.zeros((1, 1, 3), np.float32), 0)
    return program


@cache
def _parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", propagate_positions=True)


def _parse(source: str) -> Tree:
    try:
        return _parser().parse(source)
    except UnexpectedCharacters as error:
        raise located(error.line, f"unexpected {error.char!r}") from None
    except UnexpectedToken as error:
        before = error.token_history[0] if error.token_history else ""
        if word := _UNSUPPORTED & {str(before), str(error.token)}:
            raise located(error.line, f"{word.pop()!r} is not supported") from None
        found = "the end" if error.token.type == "$END" else repr(str(error.token))
        if "SEMICOLON" in (error.accepts or ()) and before != ";":
            line = getattr(before, "line", error.line)
            raise located(line, f"expected ';' before {found}") from None
        wanted = "expected ')' before" if "RPAR" in (error.accepts or ()) else "did not expect"
        raise located(error.line, f"{wanted} {found}") from None


def _check_nesting(tree: Tree, depth: int) -> None:
    if depth > MAX_NESTING:
        raise located(getattr(tree.meta, "line", 1), f"nested more than {MAX_NESTING} deep")
    for child in tree.children:
        if isinstance(child, Tree):
            _check_nesting(child, depth + 1)
