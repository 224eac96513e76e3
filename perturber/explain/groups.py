"""Named groups of neurons: the computed ones that ship, and the user's own."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from perturber.disk.files import SHIPPED, data_dir, write_file
from perturber.disk.versions import damaged, read_record
from perturber.errors import PerturberError, first_line
from perturber.nets.architectures import lucid

FORMAT = "perturber-groups"
VERSION = 1
MOST_CHANNELS = 12
LONGEST_NAME = 60
COMPUTED_FILE = SHIPPED / "models" / "groups.json"


class Group(BaseModel):
    """Channels of one layer, in all models of one base. `object` is what they respond to."""

    model_config = ConfigDict(frozen=True)

    base: str
    name: str
    layer: str
    channels: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1, max_length=MOST_CHANNELS)]
    object: str | None = None
    credit: str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _well_formed(cls, value: Any) -> Any:
        """Half an emoji cannot be sent as UTF-8, and a file may hold one already."""
        return re.sub(r"[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


_GROUPS = TypeAdapter(list[Group])


@cache
def computed() -> list[Group]:
    return read_groups(COMPUTED_FILE)


@cache
def published() -> list[Group]:
    """The Circuits families of Lucid's InceptionV1. One that is too large comes in parts."""
    groups = []
    for layer, name, channels in lucid.facts()["families"]:
        starts = range(0, len(channels), MOST_CHANNELS)
        for part, start in enumerate(starts, 1):
            groups.append(
                Group(
                    base="inception-v1-lucid",
                    name=name if len(starts) == 1 else f"{name}, {part} of {len(starts)}",
                    layer=layer,
                    channels=channels[start : start + MOST_CHANNELS],
                    credit="Olah et al. 2020",
                )
            )
    return groups


def group_for(base: str, shown_object: str) -> Group | None:
    return next((g for g in computed() if (g.base, g.object) == (base, shown_object)), None)


def users_own() -> list[Group]:
    return read_groups(_own_file()) if _own_file().exists() else []


def keep(group: Group) -> None:
    name = " ".join(group.name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise PerturberError(f"Give the group a name of 1 to {LONGEST_NAME} characters.")
    with _editing():
        groups = users_own()
        if any((other.base, other.name) == (group.base, name) for other in groups):
            raise PerturberError(f"You have a group {name!r} already. Choose another name.")
        write_groups(_own_file(), [*groups, group.model_copy(update={"name": name})])


def forget(base: str, name: str) -> None:
    with _editing():
        write_groups(_own_file(), [g for g in users_own() if (g.base, g.name) != (base, name)])


def read_groups(path: Path) -> list[Group]:
    try:
        return _GROUPS.validate_python(read_record(path, FORMAT, VERSION).get("groups"))
    except ValidationError:
        raise damaged(path) from None


def write_groups(path: Path, groups: Iterable[Group]) -> None:
    lines = ",\n".join(f"  {json.dumps(group.model_dump(exclude_none=True))}" for group in groups)
    text = f'{{"format": "{FORMAT}", "version": {VERSION}, "groups": [\n{lines}\n]}}\n'
    write_file(path, text.encode())


@contextmanager
def _editing() -> Iterator[None]:
    """Other threads and processes wait, so that none writes over another's change."""
    try:
        with FileLock(data_dir() / ".groups.lock", timeout=30):
            yield
    except OSError as error:  # A timeout is one too.
        raise PerturberError(f"Cannot write {_own_file()}: {first_line(error)}.") from None


def _own_file() -> Path:
    return data_dir() / "groups.json"
