"""The one HTML file that participants get."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import jinja2

from perturber.disk.files import SHIPPED, read_file
from perturber.errors import PerturberError
from perturber.people.design import MOST_PARTICIPANTS, Block, Design
from perturber.people.settings import Settings

# Each imports only those before it.
_MODULES = ("screen", "keeping", "pictures", "timing", "trial", "main")
_IMPORT_OR_EXPORT = re.compile(r'^import [^;]+ from "\./\w+\.js";\n|^export ', re.MULTILINE)
_PICTURE = re.compile(rb'<script type="text/plain" id="picture-(\w+)">([\w+/=]*)</script>')
# All else about a trial stays in the key.
_SHOWN_FIELDS = {"shown", "strong", "weak", "card", "duration_ms"}
_TWO_KEYS = ("arrowleft arrowup f", "arrowright arrowdown j")


def page_of(design: Design, settings: Settings, files: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The experiment's id, and its page."""
    experiment = {
        **design.model_dump(include={"kind", "choices", "wait_ms", "gap_ms", "limit_ms"}),
        "asks_confidence": settings.confidence,
        "lists": [[*map(_for_participants, blocks)] for blocks in design.lists],
    }
    described = json.dumps([experiment, settings.title, settings.message], sort_keys=True)
    experiment["id"] = name = hashlib.sha256(described.encode()).hexdigest()[:20]
    script, style = _script(), _beside("page.css")
    by_letters = design.kind == "recognition"
    template = jinja2.Template(_beside("page.html"), autoescape=True)
    counts = sorted(len(design.trials_of(number)) for number in range(len(design.lists)))
    page = template.render(
        policy=f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; "
        "base-uri 'none'; form-action 'none'",
        script=script,
        style=style,
        design=design,
        experiment=experiment,
        title=settings.title,
        message=settings.message,
        asks_confidence=settings.confidence,
        trials=counts[0] if counts[0] == counts[-1] else f"about {counts[-1]}",
        most_participants=MOST_PARTICIPANTS,
        keys=ascii_lowercase if by_letters else _TWO_KEYS,
        hints=ascii_lowercase.upper() if by_letters else "←→",
        pictures={key: base64.b64encode(data).decode() for key, data in files.items()},
    )
    return name, page.encode(errors="replace")


def pictures_digest(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in files.items():
        digest.update(name.encode() + data)
    return digest.hexdigest()


def read_pictures(page: Path, digest: str) -> dict[str, bytes]:
    """The very files that the participants' browsers decoded."""
    if not page.exists():
        raise PerturberError(f"Models take their pictures from {page}, which is missing.")
    found = _PICTURE.findall(read_file(page))
    files = {name.decode(): base64.b64decode(text + b"==") for name, text in found}
    if pictures_digest(files) != digest:
        raise PerturberError(f"{page} is damaged, or is the page of another experiment.")
    return files


def _for_participants(block: Block) -> dict[str, Any]:
    fields = _SHOWN_FIELDS | {"right"} if block.has_feedback else _SHOWN_FIELDS
    trials = [trial.model_dump(include=fields, exclude_defaults=True) for trial in block.trials]
    return {"intro": block.intro, "is_practice": block.is_practice, "trials": trials}


def _script() -> str:
    """The modules as one, since a page from a file can import nothing."""
    folder = SHIPPED / "assets" / "experiment"
    texts = ((folder / f"{name}.js").read_text("utf-8") for name in _MODULES)
    return _IMPORT_OR_EXPORT.sub("", "\n".join(texts))


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _allowed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
