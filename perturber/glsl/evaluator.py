"""Runs a parsed snippet. Both arms of every branch run, and each pixel takes its own."""

from collections import ChainMap
from dataclasses import dataclass

import numpy as np
from lark import Token, Tree
from lark.visitors import Interpreter

from perturber.errors import PerturberError, suggestion
from perturber.glsl import functions, values
from perturber.glsl.values import Mistake, as_type, constant, type_name


@dataclass
class Variable:
    value: np.ndarray
    writable: bool = True


def located(line: int, cause: str) -> PerturberError:
    return PerturberError(f"Shader, line {line}: {cause}{'' if cause[-1] in '.?' else '.'}")


class Evaluator(Interpreter):
    """One method for each rule of the grammar."""

    def __init__(self, variables: dict[str, Variable]) -> None:
        self._scopes = ChainMap(variables)
        self._where: np.ndarray | None = None  # The pixels that take the branch being run.

    def visit(self, tree: Tree) -> np.ndarray:
        try:
            return super().visit(tree)
        except Mistake as mistake:
            raise located(tree.meta.line, str(mistake)) from None

    def start(self, tree: Tree) -> None:
        for statement in tree.children:
            self.visit(statement)

    def block(self, tree: Tree) -> None:
        self._scopes = self._scopes.new_child()
        self.start(tree)
        self._scopes = self._scopes.parents

    def declaration(self, tree: Tree) -> None:
        *qualifiers, kind = [child for child in tree.children if isinstance(child, Token)]
        for declarator in tree.children[len(qualifiers) + 1 :]:
            name, initial = declarator.children
            if name in self._scopes.maps[0]:
                raise Mistake(f"{name} is already declared")
            value = self.visit(initial) if initial else values.construct(kind, [constant(0)])
            self._scopes[str(name)] = Variable(as_type(value, kind), writable=not qualifiers)

    def assignment(self, tree: Tree) -> None:
        target, operator, expression = tree.children
        value, old = self.visit(expression), self.visit(target)
        if operator != "=":
            value = values.binary(str(operator)[0], old, value)
        value = as_type(value, type_name(old))
        self._store(target, value if self._where is None else np.where(self._where, value, old))

    def branch(self, tree: Tree) -> None:
        condition, *arms = tree.children
        taken, outer = as_type(self.visit(condition), "bool"), self._where
        for arm, where in zip(arms, (taken, ~taken), strict=False):
            self._where = where if outer is None else where & outer
            self.block(Tree("block", [arm]))
        self._where = outer

    def ternary(self, tree: Tree) -> np.ndarray:
        condition, yes, no = map(self.visit, tree.children)
        return np.where(as_type(condition, "bool"), *values.same_type(yes, no))

    def _chain(self, tree: Tree) -> np.ndarray:
        first, *rest = tree.children
        result = self.visit(first)
        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            result = values.binary(str(operator), result, self.visit(operand))
        return result

    either = both = equality = order = sum = product = _chain

    def unary(self, tree: Tree) -> np.ndarray:
        operator, operand = tree.children
        return values.unary(str(operator), self.visit(operand))

    def number(self, tree: Tree) -> np.ndarray:
        text = str(tree.children[0])
        if not text.isdecimal():
            return constant(float(text.rstrip("fF")))
        if int(text) >= 2**31:
            raise Mistake(f"{text[:20]} is too large for an int")
        return constant(int(text), np.int32)

    def variable(self, tree: Tree) -> np.ndarray:
        name = str(tree.children[0])
        if name not in self._scopes:
            raise Mistake(f"{name!r} is not declared.{suggestion(name, self._scopes)}")
        return self._scopes[name].value

    def call(self, tree: Tree) -> np.ndarray:
        name, *arguments = tree.children
        return functions.call(str(name), [self.visit(argument) for argument in arguments])

    def swizzle(self, tree: Tree) -> np.ndarray:
        whole = self.visit(tree.children[0])
        return whole[_picked(tree, whole)]

    index = swizzle

    def _store(self, target: Tree, value: np.ndarray) -> None:
        inner = target.children[0]
        if target.data == "variable":
            variable = self._scopes[str(inner)]
            if not variable.writable:
                raise Mistake(f"{inner} cannot be changed")
            variable.value = value
            return
        whole = self.visit(inner)
        picked = _picked(target, whole)
        if len(set(picked)) < len(picked):
            raise Mistake(f"cannot assign to .{target.children[1]}, which repeats a component")
        parts = [value[picked.index(i)] if i in picked else part for i, part in enumerate(whole)]
        self._store(inner, np.stack(np.broadcast_arrays(*parts)))


def _picked(tree: Tree, whole: np.ndarray) -> list[int]:
    selector = str(tree.children[1])
    if whole.dtype != np.float32:
        raise Mistake(f"{type_name(whole)} has no components")
    if tree.data == "swizzle":
        return values.components(whole, selector)
    if not selector.isdecimal() or int(selector) >= len(whole):
        raise Mistake(f"{type_name(whole)} has no component [{selector}]")
    return [int(selector)]
