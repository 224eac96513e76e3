"""A whole fine-tune: its photos, its progress and its checkpoints."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch.utils.data import DataLoader

from perturber.attacks import robustness
from perturber.datasets import DataSet, Item
from perturber.disk.listing import image_files
from perturber.errors import PerturberError
from perturber.images.fitting import centre_crop
from perturber.nets.classifier import Classifier
from perturber.nets.loading import deltas, heads
from perturber.nets.loading.by_name import fine_tunes_behind
from perturber.nets.loading.starts import Start, handed_over
from perturber.nets.loading.variants import HEAD_FILE
from perturber.nets.wrapped.network import WrappedNetwork
from perturber.nets.wrapped.wrap import copy_of
from perturber.tasks import Classification
from perturber.train.batches import Batches
from perturber.train.photos import SIZE, Photos, as_dataset, as_images, read_from
from perturber.train.probe import fitted_head
from perturber.train.recipe import Recipe
from perturber.train.run_folder import RunFolder, describe
from perturber.train.split import Split, classes_in, split_photos
from perturber.train.student import check_trainable
from perturber.train.team import Team, joined
from perturber.train.trainer import Trainer

_SECONDS_BETWEEN_SAVES = 60
_MEASURED_SAMPLES = 48
# Training's own attack is weak, and a model can learn to foil it alone. This one shows if it has.
_PGD_STEPS, _PGD_LADDER = 5, (1, 2)


def finetune(
    base: Classifier,
    images: Path | DataSet,
    styles: Path | None,
    output: Path,
    recipe: Recipe,
    blend: float = 1.0,
    more_images: Sequence[Path | DataSet] = (),
) -> None:
    """Train into `output`, going on from where an interrupted run of the same kind stopped.

    `blend` is the share of the change that loading applies (Wortsman et al. 2022). It plays no
    part in training, so a finished run can be given another. Photos are held out from `images`
    alone, so `more_images` may be folders that the base was trained on. It takes `base` over.
    """
    split = split_for(base, [images, *more_images], recipe)
    train(base, split, styles, output, recipe, blend)


def is_as_shipped(base: Classifier, recipe: Recipe) -> bool:
    """Whether it is an adversarial or stylized variant of a built-in base."""
    is_built_in = base.name == base.base and not isinstance(base, WrappedNetwork)
    return is_built_in and recipe.kind in ("adversarial", "stylized") and recipe.mirrors


def split_for(base: Classifier, images: Sequence[Path | DataSet], recipe: Recipe) -> Split:
    """Refuses a model or photos that cannot be trained so. It reads every photo's file."""
    base.check_has_gradient("Fine-tuning")
    if base.task.kind not in ("classes", "labels"):
        raise PerturberError(
            f"Only classifiers are fine-tuned, and {base.name} has the task {base.task.kind}."
        )
    check_trainable(base)
    datasets, task, is_taught = [*map(as_dataset, images)], base.task, recipe.kind == "labels"
    if is_taught:
        heads.check_can_take(base, len(labels := classes_in(datasets)))
        task = Classification(base.name, labels)
    lineage = fine_tunes_behind(base)
    earlier = lineage[0].trained_on() if lineage else set()
    split = split_photos(datasets, task, recipe.hold_one_in, earlier, needs_each_class=is_taught)
    return replace(split, has_unknown_past=not all(its.lists_photos() for its in lineage))


def train(
    base: Classifier, split: Split, styles: Path | None, output: Path, recipe: Recipe, blend: float
) -> bool:
    """As `finetune`. Gives whether this process is the one that writes."""
    paintings = [Item(path.name, path=path) for path in image_files(styles)] if styles else []
    if recipe.kind == "stylized" and not paintings:
        raise PerturberError(f"{styles} has no images to take styles from.")
    if not base.takes_any_size:
        recipe = replace(recipe, sizes=((0.0, SIZE),))
    start = None if is_as_shipped(base, recipe) else Start.of(base, output)
    if start and not start.source:
        handed_over[start.digest] = copy_of(base)
    folder = RunFolder(output)
    with joined() as team, ExitStack() as lock:
        if team.processes > recipe.batch:
            raise PerturberError(f"A batch of {recipe.batch} is too small for so many processes.")

        def claim() -> Any:
            lock.enter_context(folder.locked())
            run = describe(base, split, paintings, recipe, start)
            return folder.open(base, run, blend, split.trained_on)

        saved = team.from_leader(claim)
        if saved == "finished":
            _console(team).print(f"{output} is finished already. Its blend is {blend:g}.")
            return team.leads
        if recipe.kind == "labels":
            heads.attach(team.from_leader(lambda: _head(base, split, recipe, folder, team)), base)
        first = Batches(split.photos, paintings, recipe, 0, 1).first_crops(_MEASURED_SAMPLES)
        trainer = Trainer(base, as_images(first), recipe, team)
        # Machines may round the measurements above differently, so all take the leader's.
        trainer.restore(saved or team.from_leader(trainer.state))
        batches = Batches(split.photos, paintings, recipe, team.process, team.processes)
        _train(trainer, batches, split.held_out.readable(), folder)
        return team.leads


def _head(
    base: Classifier, split: Split, recipe: Recipe, folder: RunFolder, team: Team
) -> heads.Head:
    if 0 in folder.variant.steps():
        return heads.read(folder.path / HEAD_FILE)
    _console(team).print(f"Fitting a last layer for {len(split.labels):,} classes.")
    head = fitted_head(copy_of(base).to(team.device), split.photos, split.labels)
    for values in head.tensors.values():
        values *= recipe.probe_share
    heads.write(head, folder.path / HEAD_FILE)
    return head


def _train(trainer: Trainer, batches: Batches, held_out: Photos, folder: RunFolder) -> None:
    recipe, team = trainer.recipe, trainer.team
    console = _console(team)
    if trainer.step:
        console.print(f"Resuming at step {trainer.step} of {recipe.steps}.")
    elif team.leads:
        unchanged = deltas.Delta(trainer.base.base, {}, trainer.student.marks)
        deltas.write(unchanged, folder.variant.checkpoint(0))
    steps = range(trainer.step, recipe.steps)
    loader = DataLoader(batches, None, sampler=steps, num_workers=_workers(team))
    saved_at, losses = time.monotonic(), []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("Training", total=recipe.steps, completed=trainer.step)
        for batch in loader:
            losses.append(trainer.learn(batch))
            bar.advance(task)
            late = time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES
            due = trainer.step in recipe.checkpoints()
            if team.leads and (due or (late and recipe.starts_round(trainer.step))):
                news = _save(trainer, held_out, folder)
                loss = sum(losses) / len(losses)
                console.print(f"Step {trainer.step} of {recipe.steps}: loss {loss:.3f}{news}")
                saved_at, losses = time.monotonic(), []


def _save(trainer: Trainer, held_out: Photos, folder: RunFolder) -> str:
    """Write what is due. The checkpoint goes first, so that resuming never skips one."""
    recipe, news = trainer.recipe, ""
    if trainer.step in recipe.checkpoints():
        checkpoint = folder.variant.checkpoint(trainer.step)
        deltas.write(trainer.student.delta(), checkpoint)
        news = f", saved {checkpoint.name}"
        if held_out:
            model = copy_of(trainer.base).cpu()
            deltas.merge(deltas.read(checkpoint), model, folder.variant.run()["blend"])
            news += _measured(model.to(trainer.team.device), held_out, recipe)
    if trainer.step == recipe.steps:
        folder.save(None)
    elif recipe.starts_round(trainer.step):
        folder.save(trainer.state())
    return news


def _measured(model: Classifier, photos: Photos, recipe: Recipe) -> str:
    attacked = _PGD_LADDER if recipe.kind == "adversarial" else ()
    ladder = [eps / 255 for eps in attacked]
    right, kept = 0, np.zeros(len(ladder))
    for start in range(0, len(photos), 8):
        places = range(len(photos))[start : start + 8]
        crops = [centre_crop(read_from(photos.items, place)[1]) for place in places]
        images = as_images(torch.from_numpy(np.stack(crops)).to(model.device))
        truths = [*map(photos.truth, places)]
        with torch.no_grad():
            answers = zip(robustness.answers_in(model, model(images)), truths, strict=True)
        hits = [
            n for n, (its, truth) in enumerate(answers) if its.is_number and its.is_right(truth)
        ]
        right += len(hits)
        aims = [truths[n] for n in hits]
        kept += robustness.survival(model, images[hits], aims, "linf", ladder, _PGD_STEPS)[0].sum(0)
    measure = "top-1" if model.task.ranks_classes else "found"
    return f", {measure} {right / len(photos):.0%} on {len(photos)} held-out photos" + "".join(
        f", {count / len(photos):.0%} under PGD-{_PGD_STEPS} at {eps}/255"
        for eps, count in zip(attacked, kept, strict=True)
    )


def _console(team: Team) -> Console:
    return Console(stderr=True, quiet=not team.leads, markup=False, highlight=False, soft_wrap=True)


def _workers(team: Team) -> int:
    """A GPU needs several processes to feed it. A CPU is busy enough with the network."""
    if team.device.type == "cpu":
        return 0
    return min((os.cpu_count() or 1) // torch.cuda.device_count(), 12)
