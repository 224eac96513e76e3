"""What the studies of outlines share: their settings, their frames and each frame's maps."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from perturber.datasets import read_dataset
from perturber.datasets.stimuli import names_stimuli
from perturber.errors import PerturberError
from perturber.explain.attribution.methods import METHODS, Method, method_named
from perturber.explain.attribution.scores import Target as Output
from perturber.explain.attribution.scores import attribute
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier
from perturber.sources.effects import no_effect_notes, without_effect_in_all
from perturber.state import DEFAULT, State
from perturber.studies.inputs import Inputs, finite_scores
from perturber.studies.pixels import masked_images
from perturber.studies.pixels.masked_images import MaskedImage
from perturber.studies.study import Study, Texts, option, track_option
from perturber.truth import Reference, known_reference

# A frame is made when it is needed, to save memory. A photo has no state.
_Frame = tuple[Callable[[], MaskedImage], State | None]


class Explained(NamedTuple):
    """One model on one frame. The class is the highest of those that it is scored against."""

    model: Classifier
    logits: np.ndarray
    class_index: int
    maps: dict[Method, np.ndarray]  # Each H x W x 3.

    @property
    def label(self) -> str:
        return self.model.labels[self.class_index]


def frames_option(usual: int) -> Any:
    return option(None, f"How many to use. [default: {usual} scenes, or every photo]", "N", ge=1)


def methods_option(usual: str) -> Any:
    return option(None, f"Repeatable: {', '.join(METHODS)}. [default: {usual}]", "NAME")


class OutlineStudy(Study):
    usual_frames: ClassVar[int]
    usual_methods: ClassVar[tuple[str, ...]]
    caveat: ClassVar[str] = ""

    methods: Texts
    frames: int | None
    images: Path | None = option(None, "Photos with masks, in place of the scene.", "DIR")
    masks: Path | None = option(
        None, "Their masks, by name. [default: NAME_mask.png, or masks/]", "DIR"
    )
    track: str | None = track_option()

    def chosen_methods(self) -> list[Method]:
        return list(dict.fromkeys(map(method_named, self.methods or self.usual_methods)))

    def explained_frames(
        self, inputs: Inputs
    ) -> tuple[Iterator[tuple[MaskedImage, list[Explained]]], dict[str, Any]]:
        """The frames, and what the study records of them. All are checked before the slow work."""
        given, record = self._photos(inputs, self.images) if self.images else self._scenes(inputs)
        if len(given) < (self.frames or 0):
            inputs.note(f"{self.frames} frames are asked for, and only {len(given)} can be had.")
        frames = []
        for make, state in given:
            if (image := make()).outline.any():
                frames.append((make, state))
            else:
                inputs.note(f"Passed over: {image.name} has no outline in the frame.")
        if not frames:
            raise PerturberError("No frame shows an outline.")
        references = self._references(inputs, [state for _, state in frames])
        pairs = inputs.bar.track([*zip(frames, references, strict=True)], description="Frames")
        record |= {"frames": len(frames), "methods": [m.name for m in self.chosen_methods()]}
        return (self._explain(inputs, make(), its) for (make, _), its in pairs), record

    def footer(self, inputs: Inputs, frames: int) -> str:
        return f"Whiskers are 95% intervals over frames (n = {frames}).\n{inputs.caveat}".strip()

    def _scenes(self, inputs: Inputs) -> tuple[list[_Frame], dict[str, Any]]:
        if self.masks:
            raise PerturberError("--masks needs --images.")
        states = masked_images.scenes(inputs.state, inputs.held, self.frames or self.usual_frames)
        inputs.overrides(masked_images.varied_factors(inputs.state, inputs.held))
        inputs.note(*no_effect_notes(inputs.state, without_effect_in_all(states)))
        return [(partial(masked_images.rendered, s), s) for s in states], {"held": [*inputs.held]}

    def _photos(self, inputs: Inputs, folder: Path) -> tuple[list[_Frame], dict[str, Any]]:
        if inputs.held or inputs.state != DEFAULT:
            raise PerturberError(
                "The photos of --images are used as they are, without a state. "
                "Name their class with --track."
            )
        if names_stimuli(folder) and not (self.masks or folder.exists()):
            stimuli = read_dataset(folder)
            items = stimuli.sample(self.frames or len(stimuli)).items
            states = [item.load().state(DEFAULT) for item in items]
            frames: list[_Frame] = [(partial(masked_images.rendered, s), s) for s in states]
            return frames, {"state": None, "images": str(stimuli.path), "masks": None}
        pairs = masked_images.masked_photos(folder, self.masks)[: self.frames]
        if self.masks and not any(mask.is_relative_to(self.masks) for _, mask in pairs):
            inputs.note(f"No mask in {self.masks} is used, since each photo has one beside it.")
        masks = self.masks and str(self.masks.absolute())
        record = {"state": None, "images": str(folder.absolute()), "masks": masks}
        return [(partial(masked_images.photographed, *p, folder), None) for p in pairs], record

    def _references(self, inputs: Inputs, states: list[State | None]) -> list[Reference]:
        """Truths and the models' own answers must not meet in one mean, so it is all or none."""
        models = ModelSet.on_torch(inputs.models)
        unknown = Reference("change of answer", (None,) * len(models.names))
        known = [
            known_reference(state or DEFAULT, models, self.track)
            if state or self.track
            else unknown
            for state in states
        ]
        if self.track or inputs.state.truth:
            known[0].require_all()
        elif any(None in reference.targets for reference in known):
            problems = tuple(problem for reference in known for problem in reference.problems)
            known = [unknown._replace(problems=problems)] * len(known)
        inputs.scores_against(known[0], self.caveat)
        return known

    def _explain(
        self, inputs: Inputs, image: MaskedImage, reference: Reference
    ) -> tuple[MaskedImage, list[Explained]]:
        outputs, found = ModelSet.on_torch(inputs.models)(image.pixels), []
        targets: tuple[Any, ...] = reference.targets
        for model, output, target in zip(inputs.models, outputs, targets, strict=True):
            answer, maps = finite_scores(output.answer, image.name), {}
            index = answer.best_of(target or answer.as_target())
            for method in self.chosen_methods():
                try:
                    its = attribute(model, image.pixels, method, Output(channel=index))
                except PerturberError as error:
                    raise PerturberError(f"{error} The frame is {image.name}.") from error
                maps[method] = its.scores
                if its.is_blank:
                    inputs.note(f"In {image.name}, {method.name} ranks no pixel for {model.name}.")
            found.append(Explained(model, answer.logits, index, maps))
        return image, found
