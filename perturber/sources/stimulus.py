"""A generated stimulus in place of the scene: a contour, or an image of an SVRT problem."""

from abc import abstractmethod

from perturber.disk import store
from perturber.scene import SCENE_FACTORS, Frame
from perturber.scene.background import background_of
from perturber.sources.source import Source
from perturber.state import STIMULUS_FACTORS, State, factors_in, only
from perturber.stimuli import contours, svrt
from perturber.stimuli.contours.drawing import GREY
from perturber.stimuli.contours.plane import SIDE
from perturber.stimuli.settings import CONTOUR_FACTORS, SVRT_PROBLEMS, Contour, classes_of

_BACKGROUND = factors_in("Background")
_OF_THE_SCENE = {
    name: "a stimulus stands in for the scene"
    for name in SCENE_FACTORS
    if name not in ("photo", "stimulus", *STIMULUS_FACTORS, *_BACKGROUND)
}
_OF_CONTOURS = dict.fromkeys((*CONTOUR_FACTORS, *_BACKGROUND), "the stimulus is not a contour")
_COLOURS = dict.fromkeys(("hue", "saturation"), "the stimulus has no colour")


def contour_of(state: State) -> Contour:
    return Contour(**{name: getattr(state, name) for name in CONTOUR_FACTORS})


class StimulusSource(Source):
    has_mask = True

    @property
    def classes(self) -> tuple[str, ...]:
        return classes_of(self.state.stimulus)

    @property
    @abstractmethod
    def rule(self) -> str:
        """What makes it one of its class, as a sentence."""

    def idle_factors(self) -> dict[str, str]:
        return _COLOURS

    def doubts(self) -> tuple[str, ...]:
        reason = self.why_no_class()
        return (f"A contour has no class, and is not scored, where {reason}.",) if reason else ()


class ContourSource(StimulusSource):
    def frame(self) -> Frame:
        state, backdrop = self.state, None
        if state.background_contrast:
            picture = background_of(only(state, _BACKGROUND), SIDE)
            backdrop = GREY + state.background_contrast * (picture - GREY)
        drawn = state.stimulus_seed, state.stimulus_class, contour_of(state)
        return Frame(contours.draw(*drawn, backdrop), contours.mask_of(*drawn))

    def ignored_factors(self) -> dict[str, str]:
        return _OF_THE_SCENE

    def idle_factors(self) -> dict[str, str]:
        if self.state.background_contrast:
            return {}
        behind = (name for name in _BACKGROUND if name != "background_contrast")
        return _COLOURS | dict.fromkeys(behind, "background_contrast is 0")

    def why_no_class(self) -> str:
        return contours.why_no_class(self.state.stimulus_seed, contour_of(self.state)) or ""

    @property
    def caption(self) -> str:
        state = self.state
        behind = f" on {store.readable(state.background)}" if state.background_contrast else ""
        return f"{self.known_class or ''} contour {state.stimulus_seed}{behind}".strip()

    @property
    def rule(self) -> str:
        if reason := self.why_no_class():
            return f"It has no class, since {reason}."
        return f"The main contour's ends {'meet' if self.state.stimulus_class else 'do not meet'}."


class SvrtSource(StimulusSource):
    def frame(self) -> Frame:
        drawn = self._problem, self.state.stimulus_seed, self.state.stimulus_class
        return Frame(svrt.draw(*drawn), svrt.mask_of(*drawn))

    def ignored_factors(self) -> dict[str, str]:
        return _OF_THE_SCENE | _OF_CONTOURS

    @property
    def caption(self) -> str:
        return f"SVRT problem {self._problem}, {self.known_class}, seed {self.state.stimulus_seed}"

    @property
    def rule(self) -> str:
        problem = svrt.PROBLEMS[self._problem]
        return f"{problem.rule if self.state.stimulus_class else problem.otherwise}."

    @property
    def _problem(self) -> int:
        return SVRT_PROBLEMS[self.state.stimulus]
