"""The models that the page may show, loaded once and shared by all tabs."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from perturber.errors import PerturberError, listed, suggestion
from perturber.explain.depiction import DEPICTED
from perturber.explain.gallery import Gallery
from perturber.explain.photo_folder import PhotoFolder
from perturber.explain.scales import scales_of
from perturber.labels import Labels, imagenet
from perturber.model_set import LiveModelSet, ModelSet
from perturber.nets.classifier import Classifier
from perturber.nets.loading import weights
from perturber.nets.loading.by_name import ModelInfo, info_of, known_models, load_for_use
from perturber.nets.loading.catalogue import bases
from perturber.nets.onnx.cache import prepared
from perturber.nets.onnx.graphs import is_exported
from perturber.nets.runner import Runner, has_fast_path, respond_eagerly
from perturber.nets.threads import confine_this_thread, usable_cores
from perturber.nets.wrapped.prompted import PromptedModel
from perturber.pipeline import frame_of
from perturber.scene import SCENES_VERSION
from perturber.state import DEFAULT
from perturber.studies.scenarios import newer_models
from perturber.tasks import Kind
from perturber.tasks.prompts import Prompts
from perturber.ui.memory import trim_heap
from perturber.ui.models.approximations import Approximations
from perturber.ui.models.displayed import DisplayedModel
from perturber.ui.models.fast_paths import FastPaths
from perturber.ui.models.idle_executor import IdleExecutor
from perturber.ui.models.model_threads import ModelThreads, Pair
from perturber.ui.models.opening import Opening
from perturber.ui.models.photo_indexer import PhotoIndexer
from perturber.ui.models.remembering import RememberingRunner
from perturber.ui.photos.photo_sets import PhotoSets
from perturber.ui.photos.scan import OpenScan
from perturber.ui.scenario_files import OwnScenario
from perturber.ui.view import Row


class _Traits(NamedTuple):
    labels: Labels
    layers: tuple[str, ...]
    usual: str
    linear: set[str]
    kind: Kind


class ModelPool:
    """`also_offer` has names to load. `given` has models that Python code handed over."""

    def __init__(
        self,
        also_offer: Iterable[str] = (),
        photo_folder: PhotoFolder | None = None,
        given: Mapping[str, Classifier] | None = None,
        photo_sets: PhotoSets | None = None,
    ) -> None:
        on_its_half = confine_this_thread, (_threads_each(),)  # Of the cores, in torch.
        # One thread each, so that tabs take turns, and slow work never holds up a frame.
        self.frames = ThreadPoolExecutor(1, "frames")
        self.model_threads = ModelThreads(_threads_each())
        self.loader = ThreadPoolExecutor(1, "loader")
        self.attacks = ThreadPoolExecutor(1, "attacks")
        self.idle_executor = IdleExecutor()
        self.attributions = ThreadPoolExecutor(2, "pixels", *on_its_half)
        self.model = lru_cache(maxsize=2)(self._load)
        # One thread does both, so that a model is exported before its 8-bit copy is made.
        self.exporter = ThreadPoolExecutor(1, "exporter")
        self.fast_paths = FastPaths(self.exporter, _threads_each())
        self.approximations = Approximations(
            self.model, self.exporter, _threads_each(), self.idle_executor.wait_for_lull
        )
        self.gallery = cache(lambda name: Gallery(self.model(name)))
        self.photo_indexer = (
            PhotoIndexer(photo_folder, self.model, self.idle_executor) if photo_folder else None
        )
        self.first_prompts: tuple[str, ...] = ()
        self._read = lru_cache(maxsize=16)(self._read_prompts)
        self.photo_sets = photo_sets or PhotoSets()
        self.first_scene: Future[object] | None = None
        self.opening: Opening | None = None
        self.loading: list[str] = []  # Names of models.
        self.scan: OpenScan | None = None
        self.own_scenarios: list[OwnScenario] = []
        # A runner takes up to 80 MB, so it lives only while a tab shows it, or was the last to.
        self._runners: WeakValueDictionary[tuple[str, str], Runner] = WeakValueDictionary()
        self._last_shown: list[DisplayedModel] = []
        self._scales: dict[tuple[str, str], np.ndarray] = {}
        self._traits: dict[str, _Traits] = {}
        self._failed_bases: set[str] = set()
        self._given = dict(given or {})
        self.offered = known_models()
        for name in self._given.keys() & self.offered.keys():
            raise PerturberError(f"{name} is a built-in model's name. Give yours another.")
        for name in also_offer:
            self.offer(name)
        self.offered |= {n: info for n, info in newer_models().items() if n not in self.offered}

    def offer(self, name: str) -> None:
        """With one checkpoint, its whole series is offered."""
        if self._find(name):
            return
        info = info_of(self.model(name), by_name=name not in self._given)
        self.offered[info.name] = info
        if (first := self._first_of(info.base)) != info.name:
            shapes = [_shapes(self.model(one)) for one in (first, name)]
            if shapes[0] != shapes[1]:
                del self.offered[info.name]
                raise PerturberError(
                    f"{name} and {first} have the base {info.base!r}, but not the same layers."
                )

    def info(self, name: str) -> ModelInfo:
        """Raises for any name that was not offered, so that the page can never name a path."""
        if info := self._find(name):
            return info
        family, _, step = name.rpartition("@")
        if (series := self.offered.get(family)) and series.steps:
            steps = listed([*map(str, series.steps)])
            raise PerturberError(f"{family} has no checkpoint {step[:20]!r}, only {steps}.")
        raise PerturberError(f"There is no model {name[:80]!r}.{suggestion(name, self.offered)}")

    def check_not_missing(self, name: str) -> None:
        """Raises if its download has failed, since each new try may take half a minute."""
        base = self.info(name).base
        if base in self._failed_bases and base in bases() and not weights.find(bases()[base]):
            raise PerturberError(f"The weights of {base} could not be downloaded.")

    def title(self, name: str) -> str:
        return info.title if (info := self._find(name)) else name

    def offered_model(self, name: str, prompts: tuple[str, ...] = ()) -> Classifier:
        """For a name that comes from the page. Prompts go to a copy, since tabs share the model."""
        self.info(name)
        model = self.model(name)
        if isinstance(model, PromptedModel) and (task := self.prompted_task(name, prompts)):
            return model.with_task(task)
        return model

    def prompted_task(self, name: str, prompts: tuple[str, ...]) -> Prompts | None:
        """None for a model that takes no prompts."""
        if self.kind(name) != "prompts":
            return None
        return self._read(name, prompts or self.first_prompts or tuple(self.labels(name)))

    def begin_with(self, prompts: tuple[str, ...]) -> None:
        """For every row that has no prompts of its own."""
        self.first_prompts = prompts
        loaded = [name for name in list(self._traits) if self.prompted_task(name, prompts)]
        if not loaded:
            raise PerturberError("Prompts are for CLIP and SigLIP, and no model here is one.")

    def kind(self, name: str) -> Kind:
        self.info(name)
        return self._traits_of(name).kind

    def displayed(self, rows: Iterable[Row], keep: bool = False) -> list[DisplayedModel]:
        """Models with the same base show the same layer. Slow, the first time for each.

        `keep` caches all that they need on disk, which only the first screen is worth.
        """
        layers: dict[str, str] = {}
        found = []
        for row in rows:
            base = self.info(row.model).base
            traits = self._traits_of(row.model)
            layer = layers.setdefault(
                base, row.layer or self._traits_of(self._first_of(base)).usual
            )
            run = self._runner(row.model, layer, keep)
            if (scales := self._scales.get((base, layer))) is None:
                scales = self._scales[base, layer] = self._calibrate(base, layer, keep)
            one = DisplayedModel(row.model, base, traits.labels, traits.layers, layer, run, scales)
            if task := self.prompted_task(row.model, row.prompts):
                own, labels = run.with_task(task), task.labels
                one = replace(one, run=own, labels=labels, prompts=tuple(labels), shared=run)
            found.append(one)
        self._last_shown = found
        trim_heap()
        return found

    def model_set(
        self, displayed: Iterable[DisplayedModel], quick: bool = False, threads: Pair | None = None
    ) -> ModelSet:
        """The live view's own runners, so a point on a plot is exactly what the page would show.

        If `quick`, an 8-bit copy stands in for each model that has one ready.
        """
        runners = [(self.approximations.of(one) if quick else None) or one.run for one in displayed]
        second = (threads or self.model_threads.usual).second
        return LiveModelSet(runners, second, self.idle_executor.wait_for_lull)

    def distinct(self, rows: Iterable[Row]) -> list[DisplayedModel]:
        """As `displayed`, but a model that fills both rows comes once."""
        return list({one.name: one for one in self.displayed(rows)}.values())

    def labels(self, name: str) -> Labels:
        """Of a model that has been loaded."""
        return self._traits[name].labels

    def linear_layers(self, name: str) -> set[str]:
        return self._traits[name].linear

    def own_labels(self) -> list[str]:
        """Those of the loaded models that ImageNet lacks."""
        fixed = (traits for traits in self._traits.values() if traits.kind != "prompts")
        every = (label for traits in fixed for label in traits.labels)
        return sorted(set(every) - set(imagenet.labels()))

    def close(self) -> None:
        for pool in (*vars(self).values(), *self.model_threads.executors):
            if isinstance(pool, ThreadPoolExecutor):
                pool.shutdown(wait=False, cancel_futures=True)
        self.photo_sets.keep_only(0)

    def _find(self, name: str) -> ModelInfo | None:
        family, _, step = name.rpartition("@")
        info = self.offered.get(family)
        return self.offered.get(name) or (info if info and step in map(str, info.steps) else None)

    def _load(self, name: str) -> Classifier:
        self.loading.append(name)
        try:
            model = self._given[name] if name in self._given else load_for_use(name)
        except PerturberError:
            if info := self._find(name):
                self._failed_bases.add(info.base)
            raise
        finally:
            self.loading.remove(name)
        linear = {layer for layer in model.taps if not model.is_rectified(layer)}
        self._traits[name] = _Traits(
            model.labels, tuple(model.taps), model.usual_layer, linear, model.task.kind
        )
        return model

    def _read_prompts(self, name: str, prompts: tuple[str, ...]) -> Prompts:
        model = self.model(name)
        assert isinstance(model, PromptedModel)
        return model.text_tower.task(name, prompts)

    def _traits_of(self, name: str) -> _Traits:
        if name not in self._traits:
            self.model(name)
        return self._traits[name]

    def _first_of(self, base: str) -> str:
        """The model that sets the colour scales for all of its base."""
        if base in self.offered:
            return base
        return next(name for name, info in self.offered.items() if info.base == base)

    def _runner(self, name: str, layer: str, keep: bool = False) -> Runner:
        if (runner := self._runners.get((name, layer))) is None:
            model = self.model(name)
            needs_export = has_fast_path(model) and not is_exported(model)
            runner = Runner(model, [layer], _threads_each(), keep=keep, on_torch=needs_export)
            if runner.task.kind in DEPICTED:
                runner = RememberingRunner(runner)
            if needs_export:
                self.fast_paths.prepare(runner, model, keep)
            self._runners[name, layer] = runner
        return runner

    def _calibrate(self, base: str, layer: str, keep: bool) -> np.ndarray:
        first = self._first_of(base)

        def measure() -> bytes:
            return scales_of(self._runner(first, layer), layer).astype(np.float32).tobytes()

        what = f"scales {layer} {SCENES_VERSION}"
        data = prepared(self.model(first), what, measure) if keep else measure()
        return np.frombuffer(data, np.float32)


def _threads_each() -> int:
    """The two models run at once, each on its half of the cores."""
    return max(usable_cores() // 2, 1)


def _shapes(model: Classifier) -> dict[str, tuple[int, ...]]:
    maps = respond_eagerly(model, frame_of(DEFAULT).pixels, list(model.taps)).maps
    return {layer: values.shape for layer, values in maps.items()}
