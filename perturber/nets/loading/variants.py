"""The folder of a fine-tune. A shipped variant is such a folder under models/.

It holds `run.json`, one `step-N.safetensors` for each checkpoint, and for a shipped variant the
output of `perturber evaluate --json` as `figures.json`. docs/formats.md has the rest.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perturber.disk.files import SHIPPED, read_text
from perturber.disk.versions import damaged, read_record
from perturber.errors import PerturberError
from perturber.nets.loading.starts import Start

RUN_FILE = "run.json"
FIGURES_FILE = "figures.json"
HEAD_FILE = "head.safetensors"
TRAINED_ON_FILE = "trained-on.txt"
RUN_FORMAT = "perturber-finetune"
FIGURES_FORMAT = "perturber-figures"
RUN_VERSION = 3
VERSION = 1


@dataclass(frozen=True)
class Variant:
    folder: Path

    def steps(self) -> tuple[int, ...]:
        names = (path.name for path in self.folder.glob("step-*.safetensors"))
        matches = (re.fullmatch(r"step-(0|[1-9][0-9]*)\.safetensors", name) for name in names)
        return tuple(sorted(int(match[1]) for match in matches if match))

    def checkpoint(self, step: int) -> Path:
        return self.folder / f"step-{step}.safetensors"

    def run(self) -> dict[str, Any]:
        """What was trained, on what and by which recipe, and the share of the change to apply."""
        path = self.folder / RUN_FILE
        run = read_record(path, RUN_FORMAT, RUN_VERSION)
        if not isinstance(run.get("blend"), int | float) or not 0 <= run["blend"] <= 1:
            raise PerturberError(f'{path} must give a "blend" from 0 to 1.')
        return run

    def start(self) -> Start | None:
        """None if it started from the built-in base that its checkpoints name."""
        try:
            return Start.model_validate(run["start"]) if "start" in (run := self.run()) else None
        except PerturberError:
            raise
        except ValueError:
            raise damaged(self.folder / RUN_FILE) from None

    def has_new_classes(self) -> bool:
        recipe = self.run().get("recipe")
        return isinstance(recipe, dict) and recipe.get("kind") == "labels"

    def lists_photos(self) -> bool:
        """A shipped one does not, and neither does a variant of a built-in base."""
        return bool(self.start()) and not self.folder.is_relative_to(SHIPPED / "models")

    def trained_on(self) -> set[str]:
        """The SHA-256 of each photo that it or an earlier fine-tune is known to have trained on."""
        path = self.folder / TRAINED_ON_FILE
        return set(read_text(path).split()) if self.lists_photos() else set()

    def figures(self) -> dict[str, Any]:
        return read_record(self.folder / FIGURES_FILE, FIGURES_FORMAT, VERSION)

    def headline(self) -> str:
        """Clean accuracy, and the figure that this kind of variant was trained for."""
        figures = self.figures()
        if self.has_new_classes():
            return f"{figures['top1']['share']:.0%} right on stimuli that it has not seen"
        clean = f"top-1 {figures['top1']['share']:.0%}"
        if self.run()["recipe"]["kind"] == "stylized":
            return f"{clean}, shape bias {figures['shape_bias']['share']:.0%}"
        return f"{clean}, {figures['linf']['1']['share']:.0%} under PGD at 1/255"


def imagenet_variants() -> dict[str, Variant]:
    return {name: its for name, its in shipped().items() if not its.has_new_classes()}


def shipped() -> dict[str, Variant]:
    found = sorted((SHIPPED / "models").glob(f"*/{FIGURES_FILE}"))
    return {path.parent.name: Variant(path.parent) for path in found}
