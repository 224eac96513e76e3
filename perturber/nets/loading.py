"""From a model's name to a network that is ready to run."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch

from perturber.errors import PerturberError, suggestion
from perturber.nets import deltas, weights
from perturber.nets.catalogue import Base, bases
from perturber.nets.classifier import Classifier, best_device
from perturber.nets.variants import Variant, shipped


@dataclass(frozen=True)
class ModelInfo:
    """What the page and `perturber models` say of a model without loading it."""

    name: str
    base: str
    title: str
    about: str
    steps: tuple[int, ...] = ()


def known_models() -> dict[str, ModelInfo]:
    """Each base, followed by the variants of it that ship."""
    runs = {name: (variant, variant.run()) for name, variant in shipped().items()}
    known = {}
    for base in bases().values():
        known[base.name] = ModelInfo(base.name, base.name, base.title, base.about)
        for name, (variant, run) in runs.items():
            if run["base"] == base.name:
                title = f"{base.title}, {run['recipe']['kind']}"
                known[name] = ModelInfo(name, base.name, title, variant.headline(), variant.steps())
    return known


def load_model(name: str) -> Classifier:
    """A new copy of the named model, on the CPU and in eval mode. Downloads its base if need be.

    The name is that of a built-in model or a fine-tune's folder. `@STEP` picks a checkpoint.
    """
    if name in bases():
        return _load_base(bases()[name])
    variant, step = _checkpoint(name)
    path = variant.checkpoint(step)
    delta = deltas.read(path)
    if delta.base not in bases():
        raise PerturberError(f"{path} is a fine-tune of {delta.base!r}, which is no known model.")
    model = _load_base(bases()[delta.base])
    deltas.merge(delta, model, variant.run()["blend"])
    model.name = name
    return model


def load_for_use(name: str) -> Classifier:
    """The model with its weights frozen, on the best device and in the quickest layout."""
    model = load_model(name).requires_grad_(False)
    return model.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def _checkpoint(name: str) -> tuple[Variant, int]:
    """The checkpoint that a name stands for: without a step, the newest."""
    stem, at, step = name.rpartition("@")
    # A folder may have an @ in its own name.
    if not at or _variant(name):
        stem, at = name, ""
    if stem in bases():
        raise PerturberError(f"{stem} is a base model, and only fine-tunes have checkpoints.")
    variant = _variant(stem)
    if not variant:
        known = known_models()
        raise PerturberError(
            f"There is no model {stem!r}.{suggestion(stem, known)} "
            f"Choose from {', '.join(known)}, or give the folder of a fine-tune."
        )
    steps = [str(number) for number in variant.steps()]
    if at and step not in steps:
        raise PerturberError(f"{stem} has no checkpoint {step!r}. Choose from {', '.join(steps)}.")
    return variant, int(step if at else steps[-1])


def _variant(name: str) -> Variant | None:
    variant = shipped().get(name) or Variant(Path(os.path.expanduser(name)))  # noqa: PTH111
    try:
        return variant if name and variant.steps() else None
    except (OSError, ValueError):  # The text cannot be a path at all.
        return None


def _load_base(base: Base) -> Classifier:
    path = weights.fetch(base)
    tensors = weights.read(path)
    try:
        # Building draws initial weights, which must not move the caller's random numbers on.
        with torch.random.fork_rng(devices=[]):
            return import_module(f"perturber.nets.{base.architecture}").build(base.name, tensors)
    except (KeyError, RuntimeError) as error:
        detail = (
            f"it has no tensor {error}" if isinstance(error, KeyError) else "its tensors differ"
        )
        raise PerturberError(
            f"{path} does not hold the weights of {base.name}: {detail}."
        ) from None
