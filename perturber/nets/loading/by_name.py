"""From a model's name to a network that is ready to run."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from perturber.disk.files import SHIPPED, read_text
from perturber.errors import PerturberError, listed, note, suggestion
from perturber.nets.classifier import Classifier, best_device
from perturber.nets.loading import deltas, drafts, heads, hugging_face, libraries, own_code, weights
from perturber.nets.loading.catalogue import Base, bases
from perturber.nets.loading.descriptions import Description
from perturber.nets.loading.starts import handed_over
from perturber.nets.loading.variants import HEAD_FILE, Variant, shipped
from perturber.nets.wrapped.prompted import PromptedModel
from perturber.nets.wrapped.wrap import copy_of
from perturber.tasks.prompts import checked_prompts, split_prompts

_TITLES = {"resnet18-contours": "ResNet-18, contours", "resnet18-svrt-1": "ResNet-18, SVRT 1"}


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
                kind = name.removeprefix(f"{base.name}-").replace("-", " ")
                title = _TITLES.get(name, f"{base.title}, {kind}")
                known[name] = ModelInfo(name, base.name, title, variant.headline(), variant.steps())
    return known


def info_of(model: Classifier, by_name: bool) -> ModelInfo:
    """Of a model that is not built in. If it was loaded `by_name`, of its whole series."""
    name, title, steps = model.name, model.name, tuple[int, ...]()
    if by_name and _is_series(name):
        series, step = _checkpoint(name)
        name, steps = name if step is None else name.rpartition("@")[0], series.steps()
        title = series.title if isinstance(series, Description) else name
    facts = [_gives(model), *model.notes]
    if is_named(model.base) and model.base != name:
        facts.insert(1, f"from {model.base}")
    return ModelInfo(name, model.base, title, ", ".join(facts), steps)


def _gives(model: Classifier) -> str:
    classes = f"{len(model.labels):,} classes"
    by_kind = {
        "labels": f"{len(model.labels):,} independent labels",
        "embedding": "An embedding",
        "prompts": "Classes from your prompts",
        "boxes": f"Boxes, {classes}",
        "mask": f"A mask, {classes}",
    }
    return by_kind.get(model.task.kind, classes)


def is_named(name: str) -> bool:
    """Whether it loads without a file of the user's."""
    return name in bases() or libraries.is_library_name(name)


def _is_series(name: str) -> bool:
    """Whether it can only be a fine-tune or a description."""
    return not (is_named(name) or own_code.is_own_code(name) or _is_of_transformers(name))


def runs_code(name: str) -> bool:
    """Whether loading it would run a Python file."""
    if not _is_series(name):
        return own_code.is_own_code(name)
    series, _ = _checkpoint(name)
    if isinstance(series, Description):
        return series.runs_code
    _, first = _lineage(series)[-1]
    return first is not None and runs_code(first)


def fine_tunes_behind(model: Classifier) -> list[Variant]:
    """The one that it was loaded from, if any, and then each one's start."""
    series = _checkpoint(model.source)[0] if model.source and _is_series(model.source) else None
    return [its for its, _ in _lineage(series)] if isinstance(series, Variant) else []


def with_step(name: str) -> str:
    """The name of a series' last checkpoint, which stays true when the series grows."""
    if _is_series(name):
        series, step = _checkpoint(name)
        if step is None and series.steps():
            return f"{name}@{series.steps()[-1]}"
    return name


def _lineage(variant: Variant) -> list[tuple[Variant, str | None]]:
    """It and the fine-tunes before it, each with the name of its start, where it records one."""
    found: list[tuple[Variant, str | None]] = []
    while True:
        if any(variant.folder.samefile(other.folder) for other, _ in found):
            raise PerturberError(f"{variant.folder} lies where its own start should be.")
        name = start.name(variant.folder) if (start := variant.start()) else None
        found.append((variant, name))
        with _naming_the_start(variant, name):
            before = _checkpoint(name)[0] if name and _is_series(name) else None
        if not isinstance(before, Variant):
            return found
        variant = before


@contextmanager
def _naming_the_start(variant: Variant, name: str | None) -> Iterator[None]:
    try:
        yield
    except PerturberError as error:
        raise PerturberError(
            f"{variant.folder} holds only its changes to {name}, which does not load. {error}"
        ) from None


def _is_of_transformers(name: str) -> bool:
    if not (hugging_face.has_prefix(name) or hugging_face.is_saved_folder(name)):
        return False
    # The user may have a folder called hf.
    return not (own_code.is_own_code(name) or _series(name) or _series(name.rpartition("@")[0]))


def load_model(
    name: str | os.PathLike[str],
    prompts: str | Sequence[str] | None = None,
    *,
    start: Classifier | None = None,
) -> Classifier:
    """Load a model by its name. Its weights are downloaded if need be.

    Args:
        name: A built-in name, as `perturber models` lists them, `timm/NAME`, `torchvision/NAME`,
            `hf/` and a hub name or a folder of transformers, a description's TOML file, or a
            fine-tune's folder. `@STEP` picks a checkpoint.
            `FILE.py:NAME` runs that file, and calls a function that returns what `wrap` does.
        prompts: For CLIP or SigLIP, the text of each class, as a list or as `--prompts` takes it.
        start: For the fine-tune of a wrapped module, that module. From then on, this process
            loads the fine-tune by its name alone.

    Returns:
        A new module, on the CPU and in eval mode, that maps N x 3 x 224 x 224 RGB images in
        [0, 1] to N x classes logits. It normalises them itself. `labels` has the class names.
        docs/tasks.md has the outputs of detectors, segmenters and encoders.

    Raises:
        PerturberError: If there is no such model, or its output cannot be read.
    """
    name = os.fspath(name)
    if start is not None:
        _hand_over(start, name)
    _note_a_hidden_folder(name)
    model = _load(name)
    is_a_path = not is_named(name) and name.partition("@")[0] not in shipped()
    source = str(Path(os.path.expanduser(name)).absolute()) if is_a_path else name  # noqa: PTH111
    model.source = model.base if not is_named(name) and _is_of_transformers(name) else source
    return model if prompts is None else prompted([model], prompts)[0]


def _note_a_hidden_folder(name: str) -> None:
    """Or whoever trains a variant again under its name would take its figures for their own."""
    stem = name.partition("@")[0]
    if stem in bases() or stem in shipped():
        own = Variant(Path(stem))
        if own.steps() and Path.cwd() != (SHIPPED / "models").resolve():
            note(f"{name} is the built-in model. For your fine-tune of that name, give ./{name}.")


def prompted(models: Sequence[Classifier], prompts: str | Sequence[str] | None) -> list[Classifier]:
    """Gives the prompts to those that take any."""
    takers = [model for model in models if isinstance(model, PromptedModel)]
    if prompts is None:
        for model in takers:
            note(f"{model.name} was given no --prompts, so it ranks {listed(model.labels)}.")
        return [*models]
    if not takers:
        raise PerturberError("Prompts are for CLIP and SigLIP, and no model here is one.")
    texts = read_prompts(prompts)
    return [m.with_prompts(texts) if isinstance(m, PromptedModel) else m for m in models]


def read_prompts(given: str | Sequence[str]) -> tuple[str, ...]:
    """A list, or text that is a list, or the name of a .txt file with one on each line."""
    if isinstance(given, str | os.PathLike) and os.fspath(given).lower().endswith(".txt"):
        return checked_prompts(read_text(Path(given).expanduser()).splitlines())
    return split_prompts(given) if isinstance(given, str) else checked_prompts(given)


def _load(name: str) -> Classifier:
    if name in bases():
        return _load_base(bases()[name])
    if libraries.is_library_name(name) and not _series(name):
        return libraries.pretrained(name)
    if _is_of_transformers(name):
        return hugging_face.pretrained(name)
    if own_code.is_own_code(name):
        return own_code.named_model(name)
    variant, step = _checkpoint(name)
    if isinstance(variant, Description):
        return variant.load(name, step)
    path = variant.checkpoint(variant.steps()[-1] if step is None else step)
    delta = deltas.read(path)
    if variant.start():
        model = _start_of(variant, delta)
    elif delta.base in bases():
        model = _load_base(bases()[delta.base])
    else:
        raise PerturberError(f"{path} is a fine-tune of {delta.base!r}, which is no known model.")
    deltas.merge(delta, model, variant.run()["blend"])
    model.name = name
    return model


def _start_of(variant: Variant, delta: deltas.Delta) -> Classifier:
    """The weights that its checkpoints change, with any new classes."""
    start, name = variant.start(), _lineage(variant)[0][1]
    assert start
    if name:
        with _naming_the_start(variant, name):
            model = _load(name)
    elif start.digest in handed_over:
        model = copy_of(handed_over[start.digest])
        model.base = delta.base
    else:
        raise PerturberError(
            f"{variant.folder} holds only its changes to a module that Python code handed over. "
            "Give that module again, as in perturber.load_model(folder, start=wrapped)."
        )
    if variant.has_new_classes():
        heads.attach(heads.read(variant.folder / HEAD_FILE), model)
    if not deltas.same_weights(delta.marks, deltas.fingerprint(model)):
        raise PerturberError(
            f"{variant.folder} was trained from other weights than {name or 'that module'} has now."
        )
    return model


def _hand_over(model: Classifier, name: str) -> None:
    series = _checkpoint(name)[0] if _is_series(name) else None
    start = _lineage(series)[-1][0].start() if isinstance(series, Variant) else None
    if not start or start.source:
        raise PerturberError(f"{name} is no fine-tune of a wrapped module, so it takes no start.")
    if not isinstance(model, Classifier):
        raise PerturberError("Pass the start through perturber.wrap, as for its fine-tune.")
    handed_over[start.digest] = copy_of(model).cpu().eval()


def load_for_use(name: str) -> Classifier:
    return _for_use(load_model(name))


def load_models(names: Sequence[str], prompts: str | None = None) -> list[Classifier]:
    if not names:
        raise PerturberError("Name at least one model.")
    for name in names:
        if names.count(name) > 1:
            raise PerturberError(f"The model {name} is given more than once.")
    return prompted([load_for_use(name) for name in names], prompts)


def adopt(name: str, model: object) -> Classifier:
    """A copy, for use, of a model that Python code hands over under that name."""
    if isinstance(model, str | os.PathLike):
        own = load_model(model)
    elif isinstance(model, Classifier):
        own = copy_of(model).eval()
        own.source = None  # Its weights may have been changed since they were loaded.
    else:
        raise PerturberError(f"Pass {name!r} through perturber.wrap, to give its normalisation.")
    if not isinstance(name, str) or not name.strip() or "@" in name:
        raise PerturberError(f"A model's name is some text without an @, not {name!r}.")
    own.name, own.base = name, own.base or name
    return _for_use(own)


def _for_use(model: Classifier) -> Classifier:
    """With its weights frozen, on the best device and in the quickest layout."""
    model.requires_grad_(False).to(best_device())
    if model.layout == torch.contiguous_format:
        return model
    return model.to(memory_format=model.layout)


def _checkpoint(name: str) -> tuple[Variant | Description, int | None]:
    """What a name stands for, and the step if it gives one."""
    stem, at, step = name.rpartition("@")
    # A folder may have an @ in its own name.
    if not at or _series(name):
        stem, at = name, ""
    if stem in bases():
        raise PerturberError(f"{stem} is a base model, and only fine-tunes have checkpoints.")
    variant = _series(stem)
    if not variant:
        for path in map(os.path.expanduser, (name, stem)):
            if os.path.exists(path):  # noqa: PTH110  It never raises.
                raise drafts.needs_description(Path(path))
        known = known_models()
        raise PerturberError(
            f"There is no model {stem!r}.{suggestion(stem, known)} "
            f"Choose from {', '.join(known)}, timm/NAME, torchvision/NAME or hf/NAME, or give the "
            "folder of a fine-tune or the .toml file that describes a checkpoint."
        )
    steps = [str(number) for number in variant.steps()]
    if at and step not in steps:
        choice = f"Choose from {', '.join(steps)}." if steps else "It names one file."
        raise PerturberError(f"{stem} has no checkpoint {step!r}. {choice}")
    return variant, int(step) if at else None


def _series(name: str) -> Variant | Description | None:
    if description := Description.named(name):
        return description
    variant = shipped().get(name) or Variant(Path(os.path.expanduser(name)))  # noqa: PTH111
    try:
        return variant if name and variant.steps() else None
    except (OSError, ValueError):  # The text cannot be a path at all.
        return None


class _WithoutInitialWeights(TorchFunctionMode):
    """Drawing them takes half of a build, and the file's then replace them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.init.kaiming_uniform_:
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def _load_base(base: Base) -> Classifier:
    path = weights.fetch(base)
    tensors = weights.read(path)
    try:
        # Building may draw initial weights, which must not move the caller's random numbers on.
        with torch.random.fork_rng(devices=[]), _WithoutInitialWeights():
            model = import_module(f"perturber.nets.architectures.{base.architecture}").build(
                base.name, tensors
            )
    except (KeyError, RuntimeError) as error:
        detail = f"it has no tensor {error}" if isinstance(error, KeyError) else _differences(error)
        raise PerturberError(
            f"{path} does not hold the weights of {base.name}: {detail}."
        ) from None
    model.usual_layer, model.built_in_code = base.layer, model.code_digest()
    return model


def _differences(error: RuntimeError) -> str:
    return textwrap.shorten(str(error).partition("\n")[2], 300).rstrip(".") or "its tensors differ"
