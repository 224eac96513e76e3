"""The base models that Perturber knows by name."""

import tomllib
from dataclasses import dataclass
from functools import cache

from perturber.disk.files import SHIPPED


@dataclass(frozen=True)
class Base:
    name: str
    title: str
    about: str
    architecture: str
    layer: str
    file: str
    hub: str | None = None
    mirror: str | None = None
    sha256: str | None = None
    weights_of: str | None = None  # Another base, whose file is this one's too.


@cache
def bases() -> dict[str, Base]:
    entries = tomllib.loads((SHIPPED / "models" / "catalogue.toml").read_text("utf-8"))
    return {name: Base(name, **entry) for name, entry in entries.items()}
