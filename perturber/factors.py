"""The kinds of factor. A declaration drives validation, controls, links and the reference page."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from perturber.disk import store
from perturber.errors import PerturberError, suggestion


class Needs(NamedTuple):
    """What must hold of a state for a factor to act. `otherwise` follows "It cannot, since"."""

    holds: Callable[[Any], object]
    otherwise: str


@dataclass(frozen=True)
class Factor:
    """Annotates a field of State, and tells pydantic how to check it."""

    group: str
    label: str
    help: str
    needs: Needs | None = field(default=None, kw_only=True)

    @property
    def accepts(self) -> str:
        """What a valid value is, to finish the sentence "It must be ..."."""
        raise NotImplementedError

    def check(self, value: Any) -> Any:
        """Runs before pydantic's own checks."""
        return value

    def hint(self, value: Any) -> str:
        return ""

    def _schema(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler(kind)

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            self.check, self._schema(kind, handler)
        )


@dataclass(frozen=True)
class Number(Factor):
    """`step` is the slider's; a float factor takes any value between its ends.

    A `switch` is 0 or 1, and takes false and true for those.
    """

    _: KW_ONLY
    low: float = 0
    high: float = 1
    step: float = 0.01
    unit: str = ""
    whole: bool = False
    switch: bool = False

    @property
    def accepts(self) -> str:
        return f"a {'whole ' * self.whole}number from {self.low:g} to {self.high:g}"

    def check(self, value: Any) -> Any:
        if self.switch and (word := str(value).strip().lower()) in ("false", "true"):
            return int(word == "true")
        if isinstance(value, bool):
            raise ValueError
        return value.replace("−", "-") if isinstance(value, str) else value

    def _schema(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        if self.whole:
            return core_schema.int_schema(ge=int(self.low), le=int(self.high))
        return core_schema.float_schema(ge=self.low, le=self.high, allow_inf_nan=False)


@dataclass(frozen=True)
class Toggle(Number):
    """0 or 1, with a button for each in place of a slider."""

    _: KW_ONLY
    step: float = 1
    whole: bool = True


@dataclass(frozen=True)
class Choice(Factor):
    """One of some names, in any letter case."""

    options: tuple[str, ...]

    @property
    def accepts(self) -> str:
        return f"one of {', '.join(self.options)}"

    def check(self, value: Any) -> Any:
        if not isinstance(value, str) or value.strip().lower() not in self.options:
            raise ValueError
        return value.strip().lower()

    def hint(self, value: Any) -> str:
        return suggestion(str(value), self.options)


@dataclass(frozen=True)
class Stored(Factor):
    """A reference into the store, or nothing."""

    @property
    def accepts(self) -> str:
        return "a reference to a stored file, or none"

    def check(self, value: Any) -> Any:
        if value is None or (isinstance(value, str) and value.strip().lower() in ("", "none")):
            return None
        if not store.is_reference(value):
            raise ValueError
        return value


@dataclass(frozen=True)
class Photo(Stored):
    @property
    def accepts(self) -> str:
        return "an image file, or none"


@dataclass(frozen=True)
class Subject(Choice):
    @property
    def accepts(self) -> str:
        return f"{super().accepts}, or a mesh file"

    def check(self, value: Any) -> Any:
        return value if store.is_reference(value) else super().check(value)


@dataclass(frozen=True)
class Backdrop(Choice):
    @property
    def accepts(self) -> str:
        return f"{super().accepts}, a colour #rrggbb, or an image file"

    def check(self, value: Any) -> Any:
        if store.is_reference(value):
            return value
        if isinstance(value, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", value.strip()):
            return value.strip().lower()
        return super().check(value)


@dataclass(frozen=True)
class Text(Factor):
    """One line, which may be empty."""

    most: int = 500

    @property
    def accepts(self) -> str:
        return f"text of up to {self.most} characters"

    def check(self, value: Any) -> Any:
        # A label may be a number, and JSON or Python may give it as one.
        text = "" if value is None else str(value) if type(value) is int else value
        if not isinstance(text, str) or len(text) > self.most:
            raise ValueError
        return " ".join(text.split())


@dataclass(frozen=True)
class Code(Factor):
    """Source text. `compile` raises a PerturberError that says what is wrong with it."""

    compile: Callable[[str], object]

    @property
    def accepts(self) -> str:
        return "a GLSL snippet"

    def check(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise PerturberError(f"{self.label} must be {self.accepts}.")
        source = "\n".join(value.splitlines())
        self.compile(source)
        return source
