"""Train and test a network on the problems of the Synthetic Visual Reasoning Test.

After Funke et al. (2021). It takes hours on a CPU, and the same command resumes it. Each trained
network stays in runs/, as a model.
"""

import hashlib
import math
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from perturber.datasets import DataSet, read_dataset
from perturber.datasets.stimuli import MOST, stimulus_set
from perturber.disk.files import with_home, write_file
from perturber.errors import PerturberError
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier
from perturber.nets.loading.by_name import load_for_use, with_step
from perturber.nets.threads import on_all_cores
from perturber.nets.wrapped.wrap import copy_of
from perturber.sources.effects import no_effect_notes, without_effect_in_all
from perturber.state import State
from perturber.stimuli.svrt import PROBLEMS, SAME_DIFFERENT
from perturber.stimuli.svrt.published import published_accuracy
from perturber.studies.figures.svrt import svrt_plot
from perturber.studies.inputs import Inputs, finite_scores
from perturber.studies.scan.statistics import Estimate, accuracy_over_twins, mean_interval
from perturber.studies.study import Outcome, Study, option
from perturber.studies.tables import as_table_file
from perturber.train.finetune import split_for, train
from perturber.train.recipe import RECIPES, Recipe

_OWN_FACTORS = ("stimulus", "stimulus_class", "stimulus_seed", "photo")


def _as_text(given: Any) -> str:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return ", ".join(map(str, given)) if is_list else str(given)


Numbers = Annotated[str, BeforeValidator(_as_text)]


class Svrt(Study):
    usual_models = ("resnet18-128px",)
    resumes = True

    problems: Numbers = option("1-23", "Such as 1,4,19-21.", "LIST")
    examples: Numbers = option("1000", "The sizes of the training sets, such as 100,1000.", "LIST")
    epochs: int = option(4, "How often each example is shown.", "N", ge=1, le=1000)
    pairs: int = option(250, "Of twins, to test on.", "N", ge=2, le=MOST // 2)
    transfer: Path | None = option(
        None, "Also test on the images in DIR/PROBLEM/0 and DIR/PROBLEM/1.", "DIR"
    )

    def run(self, inputs: Inputs) -> Outcome:
        problems = _numbers("--problems", self.problems, 1, len(PROBLEMS), takes_ranges=True)
        sizes = _numbers("--examples", self.examples, 2, MOST, takes_ranges=False)
        if odd := [size for size in sizes if size % 2]:
            raise PerturberError(f"Half of the examples are of each class, so not {odd[0]:,}.")
        _check_state(inputs)
        others = {problem: self._other_images(problem) for problem in problems}
        runs, rows, trials = [*product(inputs.models, sizes, problems)], [], []
        for number, (model, size, problem) in enumerate(runs, 1):
            heading = f"Problem {problem}, {size:,} examples, {model.name}"
            print(f"{heading} ({number} of {len(runs)})", file=sys.stderr)
            folder = inputs.runs / f"svrt-{problem}-{size}x{self.epochs}-{_tag(model)}"
            _fine_tune(model, problem, size, _recipe(size, self.epochs), folder)
            own = stimulus_set(f"svrt-{problem}:{2 * self.pairs}")
            tested = {"own": _tested(folder, own, inputs.state)}
            if images := others[problem]:
                tested["transfer"] = _tested(folder, images, inputs.state)
            kind = "same-different" if problem in SAME_DIFFERENT else "spatial"
            key = {"problem": problem, "kind": kind, "examples": size, "model": model.name}
            rows.append(key | _figures(tested) | {"published": published_accuracy(problem, size)})
            trials += [its.assign(**key, images=name) for name, its in tested.items()]
        inputs.basis, table = "truth", pd.DataFrame(rows).astype({"published": float})
        every = pd.concat(trials, ignore_index=True)
        files = {"plot.png": svrt_plot(table, self.pairs), "trials.csv": every}
        return Outcome(table, files, {"problems": problems, "examples": sizes})

    def _other_images(self, problem: int) -> DataSet | None:
        if self.transfer is None:
            return None
        if not (folder := with_home(self.transfer) / str(problem)).is_dir():
            raise PerturberError(f"{self.transfer} has no folder {problem}, for that problem.")
        images = read_dataset(folder, mixed_folders=False)
        if {item.label for item in images.items} != {"0", "1"}:
            raise PerturberError(f"{folder} must have the two class folders 0 and 1.")
        return images


def _numbers(flag: str, text: str, low: int, high: int, takes_ranges: bool) -> list[int]:
    if not takes_ranges and re.search(r"(?<!\d)\d{1,2},\d{3}(?!\d)|,0", text):
        raise PerturberError(
            f"In {flag} a comma parts two numbers. So write 1000, not 1,000, and put a space "
            "after the comma in a list such as '50, 100'."
        )
    found: list[int] = []
    for part in re.split(r"[,\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip(", ")):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?" if takes_ranges else r"(\d{1,9})()", part)
        if not match or not low <= int(match[1]) <= int(match[2] or match[1]) <= high:
            raise PerturberError(
                f"{flag} takes whole numbers from {low} to {high}, not {part[:40]!r}."
            )
        found += range(int(match[1]), int(match[2] or match[1]) + 1)
    return sorted(set(found))


def _check_state(inputs: Inputs) -> None:
    inputs.check_not_held(_OWN_FACTORS)
    if inputs.state.truth:
        raise PerturberError("An SVRT image knows its class, so the study takes no truth.")
    inputs.overrides(_OWN_FACTORS)
    state = inputs.state.replace(stimulus="svrt-1", photo=None)
    inputs.note(*no_effect_notes(inputs.state, without_effect_in_all([state])))


def _tag(model: Classifier) -> str:
    """Tells its runs from another model's, whatever the two are called."""
    return model.fingerprint()[:6]


def _recipe(examples: int, epochs: int) -> Recipe:
    """Nothing is held out, so that it trains on just that many examples."""
    usual = RECIPES["labels"].for_stimuli()
    return replace(usual, steps=math.ceil(examples * epochs / usual.batch), hold_one_in=MOST + 1)


def _fine_tune(model: Classifier, problem: int, size: int, recipe: Recipe, folder: Path) -> None:
    base = copy_of(model).cpu()
    base.source = base.source and with_step(base.source)
    examples = stimulus_set(f"svrt-{problem}:{size}", for_training=True)
    train(base, split_for(base, [examples], recipe), None, folder, recipe, blend=1)


def _tested(folder: Path, images: DataSet, state: State) -> pd.DataFrame:
    """The last checkpoint's answers. They are kept, so that resuming does not test again."""
    model, items = load_for_use(str(folder)), [item.load() for item in images.items]
    asked = [model.digest(), state.model_dump_json(), *((i.item.name, i.digest()) for i in items)]
    kept = folder / f"answers-{hashlib.sha256(repr(asked).encode()).hexdigest()[:16]}.csv"
    if not kept.is_file():
        models = ModelSet.on_torch([model])

        def lead(place: int) -> float:
            (output,) = models(items[place].frame(state).pixels)
            return float(np.diff(finite_scores(output.answer, items[place].item.shown).logits)[0])

        leads = [*on_all_cores(lead, range(len(items)))]
        write_file(kept, as_table_file(pd.DataFrame({"logit_lead": leads})))
    classes = [int(item.label[-1]) for item in images.items]
    trials = pd.DataFrame({"image": [item.name for item in images.items], "class": classes})
    trials["logit_lead"] = pd.read_csv(kept)["logit_lead"]
    return trials.assign(correct=(trials["logit_lead"] > 0) == trials["class"], run=folder.name)


def _figures(tested: dict[str, pd.DataFrame]) -> dict[str, float]:
    own = accuracy_over_twins(tested["own"]["correct"].to_numpy().reshape(2, -1).T)
    figures = _columns("accuracy", own)
    if "transfer" in tested:
        right = tested["transfer"]["correct"].to_numpy(float)
        figures |= _columns("transfer", mean_interval(right))
    return figures


def _columns(column: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((column, f"{column}_low", f"{column}_high"), estimate, strict=True))
