"""From a model's name to a network that is ready to run."""

from dataclasses import dataclass
from importlib import import_module

import torch

from perturber.errors import PerturberError, suggestion
from perturber.nets import weights
from perturber.nets.catalogue import Base, bases
from perturber.nets.classifier import Classifier


@dataclass(frozen=True)
class ModelInfo:
    """What the page and `perturber models` say of a model without loading it."""

    name: str
    base: str
    title: str
    about: str
    steps: tuple[int, ...] = ()


def known_models() -> dict[str, ModelInfo]:
    return {name: ModelInfo(name, name, base.title, base.about) for name, base in bases().items()}


def load_model(name: str) -> Classifier:
    """A new copy of the named model, on the CPU and in eval mode. Downloads it if need be."""
    if name not in bases():
        known = known_models()
        raise PerturberError(
            f"There is no model {name!r}.{suggestion(name, known)} Choose from {', '.join(known)}."
        )
    return _load_base(bases()[name])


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
