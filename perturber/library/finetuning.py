"""Fine-tuning from start to end: the settings, the training, and the comparison."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast

import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch.utils.data import Dataset

from perturber.datasets import USUAL_FIT, DataSet, Images, read_dataset
from perturber.datasets.truths import Truths
from perturber.disk.files import read_file
from perturber.errors import PerturberError, listed, note
from perturber.export.models import export_model
from perturber.library.arguments import File, as_path, one_of, real_number, whole_number
from perturber.nets.classifier import Classifier
from perturber.nets.loading.by_name import load_model, with_step
from perturber.nets.loading.given import Model
from perturber.nets.loading.variants import RUN_FILE, Variant
from perturber.nets.wrapped.wrap import copy_of
from perturber.state import DEFAULT, State
from perturber.studies.mending import choice, comparison
from perturber.studies.mending.comparison import Compared, Comparison
from perturber.studies.mending.overlap import Overlap
from perturber.studies.mending.relatives import parts_of_training
from perturber.studies.scan.conditions import PGD, Condition, conditions_for
from perturber.studies.scan.finished import FinishedScan, read_scan
from perturber.studies.scan.result import ScanResult
from perturber.studies.scan.tables import Scan
from perturber.torch_modes import in_default_modes
from perturber.train.finetune import is_as_shipped, split_for, train
from perturber.train.recipe import LONG_RECIPES, RECIPES, Recipe
from perturber.train.split import Split

_ONLY_FOR = {"eps": "adversarial", "strength": "stylized", "only": "robust", "worst": "robust"}


@dataclass(frozen=True, eq=False)
class FineTune:
    """What `perturber.finetune` made. It stands for its folder wherever a model is named.

    Attributes:
        folder: Where its checkpoints are.
        comparison: Before and after on held-out photos, or None if they were not compared.
            docs/training.md explains the columns.
    """

    folder: Path
    comparison: pd.DataFrame | None = None
    _text: str = field(default="", repr=False)

    @cached_property
    def model(self) -> Classifier:
        """The last checkpoint, as `load_model` gives it."""
        return load_model(self.folder)

    @property
    def before(self) -> str:
        """The name of its checkpoint at step 0."""
        return f"{self.folder}@0"

    def export(self, path: File) -> None:
        """Write a state dict (.pt or .safetensors) or an ONNX file, and beside it `PATH.json`."""
        export_model(self.model, as_path("path", path))

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return self._text or f"<FineTune in {self.folder}>"

    def _repr_png_(self) -> bytes | None:
        return read_file(self.folder / f"{comparison.FOLDER}.png") if self._text else None


@in_default_modes
def finetune(
    kind: Literal["labels", "robust", "adversarial", "stylized"],
    model: Model,
    images: Images,
    output: File,
    *,
    against: File | Scan | None = None,
    only: str | Sequence[str] = (),
    worst: int | None = None,
    styles: File | None = None,
    recipe: Literal["short", "long"] = "short",
    steps: int | None = None,
    batch: int | None = None,
    eps: float | None = None,
    strength: float | None = None,
    mirror: bool = True,
    blend: float = 1.0,
    compare: bool | None = None,
    test: Images | None = None,
    unseen: str | Sequence[str] = (),
    sample: int | None = None,
    fit: str | None = None,
) -> FineTune:
    """Fine-tune a classifier and compare before with after. Call it again to resume.

    Args:
        kind: "labels" teaches it the classes of the images. The others keep its classes, and train
            on perturbed ("robust"), attacked ("adversarial") or repainted ("stylized") photos.
        model: A name, an earlier fine-tune, or what `wrap` gives, which is left as it is.
        images: A labelled data set, or a list of several. Photos are held out of the first.
        output: The folder to write, which is then a model's name.
        against: A scan or its folder. "robust" trains on its worst perturbations, or without one on
            ImageNet-C's 15. Any kind is compared under the scan's others.
        only: For "robust", the perturbations to train on in place of those.
        worst: For "robust", how many of the scan's worst to train on. By default 3.
        styles: For "stylized", a folder of images to take styles from.
        recipe: "long" takes hours on a CPU.
        steps: In place of the recipe's.
        batch: The same.
        eps: For "adversarial", the L∞ bound in grey levels of 255.
        strength: For "stylized", the contrast of the texture, from 0 to 2.
        mirror: Turn it off where mirroring changes a class, as for text.
        blend: How much of the change to apply, from 0 to 1. It can be changed afterwards.
        compare: By default true, but for a built-in base's adversarial or stylized variant.
        test: Labelled photos to compare on, in place of those that are held out.
        unseen: The perturbations to compare under, beside those that it trains on.
        sample: The most photos to compare on. By default 200.
        fit: How they fill the frame. By default as in the scan, or "imagenet".

    Returns:
        An object with the `folder`, the `model`, the `comparison` as a data frame, and `export`.
    """
    kind = one_of("The kind", kind, RECIPES)
    only, unseen, folder = _names(only), _names(unseen), as_path("output", output)
    if (kind == "stylized") != (styles is not None):
        raise PerturberError("A stylized fine-tune needs --styles, and no other kind takes it.")
    if not 0 <= (blend := real_number("blend", blend)) <= 1:
        raise PerturberError(f"--blend must be from 0 to 1, not {blend:g}.")
    of_one_kind = {"eps": eps, "strength": strength, "only": only or None, "worst": worst}
    for name, value in of_one_kind.items():
        if value is not None and _ONLY_FOR[name] != kind:
            logging.getLogger(__name__).warning("--%s has no effect on %s training.", name, kind)
    if kind == "robust" and worst is not None and (only or against is None):
        raise PerturberError("--worst chooses from a scan. Give --against, and no --only.")
    worst = whole_number("worst", choice.WORST if worst is None else worst, 1)
    most_compared = whole_number("sample", comparison.PHOTOS if sample is None else sample, 1)
    settings = replace(_recipe(kind, recipe, steps, batch, eps, strength), mirrors=bool(mirror))
    paintings = None if styles is None else as_path("styles", styles)

    scan = None if against is None else _finished(against)
    base = _own_copy(model)
    split = split_for(base, _datasets(images), settings)
    if any(item.stimulus for item in split.photos.items):
        usual = settings.for_stimuli()
        settings = usual if batch is None else replace(usual, batch=settings.batch)
    photos, overlap = replace(split.first, items=tuple(split.photos.items)), Overlap(split)
    trained: list[Condition] = []
    if kind == "robust":
        trained = choice.to_train_on(photos, base, scan, only, worst)
        settings = replace(settings, perturbations=choice.as_recipe(trained))
    elif kind == "adversarial":
        trained = conditions_for(photos, DEFAULT, [PGD])[1:]

    planned = None
    has_options = bool(unseen) or any(its is not None for its in (test, sample, fit))
    if compare is None:
        compare = has_options or scan is not None or not is_as_shipped(base, settings)
    if compare:
        conditions = [*trained, *choice.to_compare_under(photos, trained, scan, unseen)]
        parts = parts_of_training(kind, settings.mirrors, trained)
        held_out, state = _held_out(test, split), _state(scan, fit)
        chosen_by = scan if kind == "robust" and not only else None
        planned = Comparison.planned(
            held_out, overlap, conditions, parts, state, most_compared, chosen_by
        )
        if not planned and test is not None:
            raise PerturberError(f"All the photos of {held_out.path} are training photos too.")
        if not planned:
            note("No photo can be held out, so nothing is compared. Give some with --test.")
    elif has_options:
        note("--test, --unseen, --sample and --fit have no effect without a comparison.")
    for warning in overlap.with_scan(scan) if scan else ():
        logging.getLogger("perturber").warning("Warning: %s", warning)
    if kind == "robust":
        _say(f"Training on {listed([name for name, _ in settings.perturbations])}.")

    earlier_blend = Variant(folder).run()["blend"] if (folder / RUN_FILE).is_file() else blend
    if not train(base, split, paintings, folder, settings, blend):
        return FineTune(folder.absolute())
    if earlier_blend != blend:
        comparison.clear(folder)
    return FineTune(folder.absolute(), *(_compared(planned, folder) if planned else ()))


def _recipe(
    kind: str,
    length: str,
    steps: int | None,
    batch: int | None,
    eps: float | None,
    strength: float | None,
) -> Recipe:
    if strength is not None and not 0 <= real_number("strength", strength) <= 2:
        raise PerturberError(f"--strength must be from 0 to 2, not {strength:g}.")
    if eps is not None and not 0 < real_number("eps", eps) <= 32:
        raise PerturberError(f"--eps must be above 0 and at most 32, not {eps:g}.")
    given: dict[str, Any] = {}
    for name, count in {"steps": steps, "batch": batch}.items():
        given |= {} if count is None else {name: whole_number(name, count, 1)}
    for name, value in {"eps": eps, "strength": strength}.items():
        given |= {name: float(value)} if value is not None and _ONLY_FOR[name] == kind else {}
    is_long = one_of("recipe", length, ("short", "long")) == "long"
    return replace((LONG_RECIPES if is_long else RECIPES)[kind], **given)


def _names(given: str | Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else [*map(str, given or ())]
    names = [name.strip() for text in texts for name in text.split(",") if name.strip()]
    if texts and not names:
        raise PerturberError("Name at least one perturbation, such as fog or rotate.")
    return names


def _finished(scan: File | Scan) -> FinishedScan:
    if isinstance(scan, ScanResult):
        return scan._scan
    return read_scan(as_path("against", cast(File, scan)))


def _own_copy(model: Model) -> Classifier:
    """Its `source` loads the same weights again, or is None if nothing does."""
    if isinstance(model, str | os.PathLike):
        own = load_model(model)
    elif not isinstance(model, Classifier):
        raise PerturberError("Pass the model through perturber.wrap, to give its normalisation.")
    elif model.source and (again := _if_it_loads(model.source)) and _is_same(again, model):
        own = again
    else:
        own = copy_of(model).cpu().eval()
        own.base = own.base or f"{own.name}-{own.digest()[:8]}"
        own.name, own.source = f"the given {own.name}", None
    own.source = own.source and with_step(own.source)
    return own


def _if_it_loads(name: str) -> Classifier | None:
    try:
        return load_model(name)
    except PerturberError:
        return None


def _is_same(first: Classifier, second: Classifier) -> bool:
    return first.fingerprint() == second.fingerprint()


def _datasets(images: Images) -> list[DataSet]:
    """A list is one data set, unless it holds only data sets."""
    parts = [*images] if isinstance(images, list | tuple) else []
    are_sets = parts and all(isinstance(its, str | os.PathLike | Dataset) for its in parts)
    return [
        read_dataset(its, mixed_folders=False, for_training=True)
        for its in (parts if are_sets else [images])
    ]


def _held_out(test: Images | None, split: Split) -> DataSet:
    if test is None:
        return split.held_out_set
    if not (dataset := read_dataset(test)).is_labelled:
        raise PerturberError(f"{dataset.path} has no labels, and a comparison needs them.")
    Truths.by_class(dataset, split.task, "The fine-tune")
    return dataset


def _state(scan: FinishedScan | None, fit: str | None) -> State:
    state = scan.base if scan else State(fit=USUAL_FIT)
    return state if fit is None else state.replace(fit=fit)


def _compared(planned: Comparison, folder: Path) -> Compared:
    count, settings = len(planned.plan.dataset), len(planned.plan.conditions) - 1
    _say(
        f"Comparing before and after on {count:,} photos, each under {settings:,} settings. "
        f"{folder} can be used already."
    )
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Comparing", total=count)
        return planned.run(folder, lambda done: bar.update(task, completed=done))


def _say(text: str) -> None:
    Console(stderr=True, markup=False, highlight=False, soft_wrap=True).print(text)
