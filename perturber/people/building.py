"""Building any experiment, for its command and for Python."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

from rich.progress import Progress

from perturber.disk.files import write_file
from perturber.disk.versions import as_record
from perturber.errors import PerturberError, collecting_notes, listed
from perturber.nets.wrapped.wrap import checked
from perturber.people.contours import Contours
from perturber.people.design import FORMAT, KEY, PAGE, VERSION, Key
from perturber.people.explanations import Intervention, Prediction
from perturber.people.page import page_of, pictures_digest
from perturber.people.pictures import Pictures
from perturber.people.recognition import Recognition
from perturber.people.settings import Materials, Settings
from perturber.studies.folder import claimed

KINDS: dict[str, type[Settings]] = {
    "contours": Contours,
    "recognition": Recognition,
    "prediction": Prediction,
    "intervention": Intervention,
}


def experiment(name: str, output: str | os.PathLike[str], **settings: Any) -> Path:
    """Build an experiment for people to take, as `perturber experiment` does.

    Args:
        name: "contours", "recognition", "prediction" or "intervention".
        output: A new or empty folder, for the page and its key.
        **settings: The command's options, as docs/people.md lists them.

    Returns:
        The path of the page. Give only that to participants.
    """
    build(name, Path(output), settings)
    return Path(output) / PAGE


def build(name: str, output: Path, given: Mapping[str, Any], bar: Progress | None = None) -> Key:
    if name not in KINDS:
        raise PerturberError(f"The experiments are {listed([*KINDS])}, not {name!r:.60}.")
    settings = checked(KINDS[name], given, f"the {name} experiment")
    # With a seed that can be guessed, a participant could build the key again.
    seed = secrets.randbits(128) if settings.seed is None else settings.seed
    materials = Materials(Random(seed), Pictures(), bar or Progress(disable=True))
    with claimed(output), collecting_notes() as notes:
        design = settings.design(materials)
        trials = (trial for blocks in design.lists for block in blocks for trial in block.trials)
        used = {picture for t in trials for picture in (*t.shown, *t.strong, *t.weak)}
        files = materials.pictures.padded({*used, *design.examples.values()})
        identity, page = page_of(design, settings, files)
        key = Key(
            id=identity,
            pictures=pictures_digest(files),
            title=settings.title,
            seed=str(seed),
            notes=tuple(notes),
            design=design,
        )
        write_file(output / PAGE, page)
        try:
            record = as_record(FORMAT, VERSION, key.model_dump(exclude_defaults=True))
            write_file(output / KEY, record.encode())
        except BaseException:
            (output / PAGE).unlink()  # Its answers could never be scored.
            raise
    return key
