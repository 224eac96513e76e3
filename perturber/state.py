"""State: everything that decides a frame, and the one declaration of each factor."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from PIL import Image
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from perturber import glsl, meshes
from perturber.disk import store
from perturber.disk.files import read_file
from perturber.errors import PerturberError, note, suggestion
from perturber.factors import (
    Backdrop,
    Choice,
    Code,
    Factor,
    Needs,
    Number,
    Photo,
    Stored,
    Subject,
    Text,
    Toggle,
)
from perturber.images import FRAME_SIZE, as_png, decode_image
from perturber.images.arrays import as_pixels, is_picture
from perturber.images.fitting import FITS
from perturber.plugin_registry import GROUP, HOW_TO_LOAD, NAME, loaded_plugins
from perturber.stimuli.settings import CONTOUR_FACTORS, LIMITS, LINE_STYLES, SEEDS, STIMULI, Contour

OBJECTS = ("dog", "cat", "firetruck", "racecar")
BACKGROUNDS = ("grass", "street", "forest", "snow", "beach", "room")
# ImageNet-C's, in the paper's order. It holds the extra ones out for validation.
COMMON_CORRUPTIONS = (
    "gaussian_noise", "shot_noise", "impulse_noise", "defocus_blur", "glass_blur", "motion_blur",
    "zoom_blur", "snow", "frost", "fog", "brightness", "contrast", "elastic_transform", "pixelate",
    "jpeg_compression",
)  # fmt: skip
EXTRA_CORRUPTIONS = ("speckle_noise", "gaussian_blur", "spatter", "saturate")
RANDOM_CORRUPTIONS = (
    "gaussian_noise", "shot_noise", "impulse_noise", "glass_blur", "motion_blur", "snow", "frost",
    "fog", "elastic_transform", "speckle_noise", "spatter",
)  # fmt: skip
SUBJECT_FACTORS = ("photo", "stimulus", "stimulus_class", "object")
# These act only on a stimulus.
STIMULUS_FACTORS = ("stimulus_class", "stimulus_seed", *CONTOUR_FACTORS, "background_contrast")
CONTRAST = "// Contrast\ncolor = 0.5 + (color - 0.5) * (1.0 + amount);"


def _check_shader(source: str) -> None:
    if source != CONTRAST:  # Building the parser is slow, and most visits never need it.
        glsl.compile_snippet(source)


def _angle(group: str, label: str, help: str, reach: float = 180, **more: Any) -> Number:
    return Number(group, label, help, low=-reach, high=reach, step=1, unit="°", **more)


def _blur(group: str, label: str, help: str, low: float = 0, **more: Any) -> Number:
    return Number(group, label, help, low=low, high=20, step=0.1, unit="px", **more)


def _of_contour(name: str, group: str, label: str, help: str, **more: Any) -> Number:
    low, high = LIMITS[name]
    if isinstance(getattr(Contour, name), int):
        more |= {"step": 1, "whole": True}
    return Number(group, label, help, low=low, high=high, **more)


_PHOTO = Needs(lambda state: state.photo, "there is no photo")
_OPEN = Needs(lambda state: not state.stimulus_class, "the contour is closed")
_STRAIGHT = Needs(lambda state: state.curviness < 1, "curviness is 1")
_FLANKED = Needs(lambda state: state.flankers, "flankers is 0")
_TEXTURED = Needs(lambda state: state.texture, "texture is 0")
_LIT = Needs(lambda state: state.lighting, "lighting is 0")
_PICTURE = Needs(lambda state: state.background[0] != "#", "the background is a flat colour")
_AMOUNT = Needs(lambda state: "amount" in state.shader, "the shader does not read amount")
_BANDS = Needs(lambda state: state.low_gain != state.high_gain, "low_gain equals high_gain")
_OCCLUDER = Needs(
    lambda state: state.occluder_size or state.occluder_share,
    "occluder_size is 0 and occluder_share hides nothing",
)
_RANDOM = Needs(
    lambda state: (
        state.patch_grid > 1
        or state.noise
        or (state.corruption in RANDOM_CORRUPTIONS and state.severity)
        or plugin_amounts(state)
    ),
    "patch_grid is 1, noise is 0 and no random corruption acts",
)
_CORRUPTED = Needs(lambda state: state.corruption != "none", "corruption is none")
_SEVERE = Needs(lambda state: state.severity, "severity is 0")
_ATTACKED = Needs(lambda state: state.attack, "there is no attack")


class State(BaseModel):
    """A frozen, validated setting of every factor, such as `State(object="cat", yaw=20)`.

    Each keyword is a factor of docs/reference.md, and the others keep their defaults. A file's path
    gives a stored copy, and so does an array, a tensor or a PIL image as `photo` or `background`.
    A value that is not valid raises PerturberError.
    """

    # The extra fields are the plugins that are not at their defaults, by the order of their names.
    model_config = ConfigDict(frozen=True, extra="allow")

    # fmt: off
    object: Annotated[str, Subject(
        "Source", "Object", "The 3D object. A mesh of your own has no partner to morph to.",
        OBJECTS)] = "dog"
    up_axis: Annotated[str, Choice(
        "Source", "Up axis", "The axis of the object's mesh that points up.",
        ("y", "z", "x", "-y", "-z", "-x"))] = "y"
    photo: Annotated[str | None, Photo(
        "Source", "Photo", "An image in place of the scene.")] = None
    fit: Annotated[str, Choice(
        "Source", "Fit",
        "How a photo fills the frame: its central square, the middle 87.5% of that as for "
        "ImageNet, whole between grey bars, or stretched.", FITS, needs=_PHOTO)] = "square"
    stimulus: Annotated[str, Choice(
        "Source", "Stimulus",
        "A generated image in place of the scene: a closed or open contour, or a problem of SVRT.",
        ("none", *STIMULI))] = "none"
    stimulus_class: Annotated[int, Toggle(
        "Source", "Class",
        "1 is the closed contour, or keeps the SVRT problem's rule. 0 is its twin.")] = 0
    stimulus_seed: Annotated[int, Number(
        "Source", "Seed", "Chooses the stimulus, and so its twin.",
        high=SEEDS - 1, step=1, whole=True)] = 0
    renderer: Annotated[str, Choice(
        "Source", "Renderer", "Which rasteriser draws the object.",
        ("builtin", "pytorch3d"))] = "builtin"
    truth: Annotated[str, Text(
        "Source", "Truth",
        "The class that the picture really shows. A built-in object needs none.")] = ""

    yaw: Annotated[float, _angle(
        "Camera", "Yaw", "Orbit around the object: 0 is head-on, 90 side-on.")] = 45.0
    pitch: Annotated[float, _angle(
        "Camera", "Pitch", "Orbit over the object: positive looks down.", 90)] = 10.0
    roll: Annotated[float, _angle(
        "Camera", "Roll", "Turns the object clockwise in the frame.")] = 0.0
    distance: Annotated[float, Number(
        "Camera", "Distance", "1 frames the object; 2 shows it half as large.",
        low=0.01, high=5)] = 1.0
    pan_x: Annotated[float, Number(
        "Camera", "Pan x", "Moves the object right, in frame widths.", low=-1)] = 0.0
    pan_y: Annotated[float, Number(
        "Camera", "Pan y", "Moves the object up, in frame heights.", low=-1)] = 0.0

    shape_morph: Annotated[float, Number(
        "Object", "Shape morph", "0 is this object's shape, 1 its partner's.")] = 0.0
    texture_morph: Annotated[float, Number(
        "Object", "Texture morph", "0 is this object's texture, 1 its partner's.",
        needs=_TEXTURED)] = 0.0
    texture: Annotated[float, Number(
        "Object", "Texture", "The texture's influence: 0 is plain white.")] = 1.0
    texture_blur: Annotated[float, _blur(
        "Object", "Texture blur",
        "Blurs the texture but not the outline; a deviation in pixels at distance 1.",
        needs=_TEXTURED)] = 0.0

    lighting: Annotated[float, Number(
        "Light", "Lighting", "The light's influence: 0 is flat, with no shadow.")] = 1.0
    light_azimuth: Annotated[float, _angle(
        "Light", "Azimuth", "0 lights from behind the camera, 90 from its right.",
        needs=_LIT)] = -30.0
    light_elevation: Annotated[float, _angle(
        "Light", "Elevation", "The light's height above the horizon.", 90, needs=_LIT)] = 45.0
    shadow: Annotated[float, Number(
        "Light", "Shadow", "The strength of the contact shadow; 0 switches it off.",
        needs=_LIT)] = 0.7

    gap: Annotated[float, _of_contour(
        "gap", "Contour", "Gap",
        "Between the open contour's ends, in pixels of 256. A curvy one lacks 1.2° for each.",
        step=0.5, unit="px", needs=_OPEN)] = Contour.gap
    edges: Annotated[int, _of_contour(
        "edges", "Contour", "Edges", "How many straight edges the contour has.",
        needs=_STRAIGHT)] = Contour.edges
    contour_size: Annotated[float, _of_contour(
        "contour_size", "Contour", "Size",
        "The most that it may be across, in pixels of 256. The gap grows with it.",
        step=1, unit="px")] = Contour.contour_size
    curviness: Annotated[float, _of_contour(
        "curviness", "Contour", "Curviness",
        "0 has straight edges, and 1 is a smooth wavy curve.")] = Contour.curviness
    dashes: Annotated[float, _of_contour(
        "dashes", "Contour", "Dashes",
        "The share of the contour that is left out, in 20 even parts.")] = Contour.dashes

    flankers: Annotated[int, _of_contour(
        "flankers", "Flankers", "Straight",
        "How many lines of one or two segments lie round the contour.")] = Contour.flankers
    flanker_asymmetry: Annotated[float, _of_contour(
        "flanker_asymmetry", "Flankers", "Asymmetry",
        "Shortens each bent flanker's second segment, at 1 to a quarter.",
        needs=_FLANKED)] = Contour.flanker_asymmetry
    curvy_flankers: Annotated[int, _of_contour(
        "curvy_flankers", "Flankers", "Curvy",
        "How many small open curves lie round the contour.")] = Contour.curvy_flankers
    dashed_flanker: Annotated[int, _of_contour(
        "dashed_flanker", "Flankers", "Dashed", "1 adds a closed curve of dashes.",
        switch=True)] = Contour.dashed_flanker

    line_width: Annotated[float, _of_contour(
        "line_width", "Lines", "Width", "The width of a contour's lines, in pixels of 256.",
        step=0.05, unit="px")] = Contour.line_width
    line_colour: Annotated[float, _of_contour(
        "line_colour", "Lines", "Colour",
        "0 draws black lines, and 1 white ones.")] = Contour.line_colour
    line_style: Annotated[str, Choice(
        "Lines", "Style",
        "Anti-aliased, with a black third on either side, or in two levels only.",
        LINE_STYLES)] = Contour.line_style

    background: Annotated[str, Backdrop(
        "Background", "Backdrop", "What stands behind the object.", BACKGROUNDS)] = "grass"
    background_contrast: Annotated[float, Number(
        "Background", "Contrast",
        "How strongly the backdrop shows behind a contour: 0 is plain grey.")] = 0.0
    background_blur: Annotated[float, _blur(
        "Background", "Blur", "The deviation of a Gaussian blur of the background.",
        needs=_PICTURE)] = 0.0
    background_saturation: Annotated[float, Number(
        "Background", "Saturation", "0 is a grey background, 1 leaves it as it is.", high=2)] = 1.0
    background_rotation: Annotated[float, _angle(
        "Background", "Rotation", "Turns the background clockwise.", needs=_PICTURE)] = 0.0

    rotate: Annotated[float, _angle(
        "Picture", "Rotate", "Turns the whole picture clockwise.")] = 0.0
    zoom: Annotated[float, Number(
        "Picture", "Zoom", "Enlarges the picture about its centre: 1 changes nothing.",
        low=0.1, high=4)] = 1.0
    shift_x: Annotated[float, Number(
        "Picture", "Shift x", "Moves the picture right, in frame widths.", low=-1)] = 0.0
    shift_y: Annotated[float, Number(
        "Picture", "Shift y", "Moves the picture up, in frame heights.", low=-1)] = 0.0
    flip: Annotated[int, Number(
        "Picture", "Flip", "1 mirrors the picture, left to right.",
        step=1, whole=True, switch=True)] = 0

    alpha: Annotated[float, Number(
        "Colour", "Alpha", "Fades the frame to black at 0.")] = 1.0
    hue: Annotated[float, _angle(
        "Colour", "Hue", "Turns every colour around the HSV colour wheel.")] = 0.0
    saturation: Annotated[float, Number(
        "Colour", "Saturation", "0 is grey, 1 leaves the colours as they are.", high=2)] = 1.0
    shader: Annotated[str, Code(
        "Colour", "Shader", "GLSL that changes vec3 color, and may read float amount and vec2 uv.",
        _check_shader)] = CONTRAST
    shader_amount: Annotated[float, Number(
        "Colour", "Amount", "The value of amount in the shader.", low=-1, needs=_AMOUNT)] = 0.0

    frequency_sigma: Annotated[float, _blur(
        "Frequency", "Split",
        "The deviation of the Gaussian that parts the low band from the high.", 0.1,
        needs=_BANDS)] = 3.0
    low_gain: Annotated[float, Number(
        "Frequency", "Low band", "Scales the low band about mid-grey: 0 is a high-pass.",
        high=4)] = 1.0
    high_gain: Annotated[float, Number(
        "Frequency", "High band", "Scales the high band: 0 is a blur.", high=4)] = 1.0

    patch_grid: Annotated[int, Number(
        "Spatial", "Patch shuffle", "Cuts the frame into k by k cells and shuffles them.",
        low=1, high=32, step=1, whole=True)] = 1
    occluder_size: Annotated[float, Number(
        "Spatial", "Occluder",
        "The side, in frame widths, of a square filled with the mean colour under it.")] = 0.0
    occluder_share: Annotated[float, Number(
        "Spatial", "Hide object",
        "Grows the occluder until it hides this share of the object that still shows.")] = 0.0
    occluder_x: Annotated[float, Number(
        "Spatial", "Occluder x", "The occluder's centre: 0 is the left edge, 1 the right.",
        needs=_OCCLUDER)] = 0.5
    occluder_y: Annotated[float, Number(
        "Spatial", "Occluder y", "The occluder's centre: 0 is the top edge, 1 the bottom.",
        needs=_OCCLUDER)] = 0.5
    noise: Annotated[float, Number(
        "Spatial", "Noise", "The deviation of Gaussian noise, on the scale 0 to 1.")] = 0.0
    seed: Annotated[int, Number(
        "Spatial", "Seed", "Chooses the shuffle, the noise and a random corruption.",
        high=99_999, step=1, whole=True, needs=_RANDOM)] = 0

    corruption: Annotated[str, Choice(
        "Corruption", "Kind", "One of ImageNet-C's corruptions.",
        ("none", *COMMON_CORRUPTIONS, *EXTRA_CORRUPTIONS), needs=_SEVERE)] = "none"
    severity: Annotated[float, Number(
        "Corruption", "Severity", "0 changes nothing, and 1 to 5 are ImageNet-C's severities.",
        high=5, step=0.05, needs=_CORRUPTED)] = 3.0

    attack: Annotated[str | None, Stored(
        "Attack", "Attack", "The signed overlay that an attack made.")] = None
    attack_strength: Annotated[float, Number(
        "Attack", "Overlay", "Scales the overlay. Above 1 it exceeds the attack's ε.",
        high=10, step=0.05, needs=_ATTACKED)] = 1.0
    image_strength: Annotated[float, Number(
        "Attack", "Image", "Fades the image under the overlay to mid-grey at 0.")] = 1.0
    # fmt: on

    def __init__(self, /, **values: Any) -> None:
        self._validate({name: _stored(name, value) for name, value in values.items()})

    @classmethod
    def from_references(cls, values: Mapping[str, Any], plugins: Collection[str] = ()) -> Self:
        """For values from the page, a link or a saved frame, which may never name a path.

        The `plugins` may have any amount, and need not be loaded until the state is rendered.
        """
        state = cls.__new__(cls)
        state._validate(values, plugins)
        return state

    def replace(self, /, **changes: Any) -> Self:
        """A validated copy with some factors changed.

        Another photo, object or class loses the old one's `truth`, unless that is given again.
        """
        values = self.model_dump() | {name: _stored(name, its) for name, its in changes.items()}
        changed = self.from_references(values, plugin_amounts(self).keys() - changes.keys())
        if "truth" in changes or subject_of(changed) == subject_of(self):
            return changed
        return changed.model_copy(update={"truth": ""})

    def _repr_html_(self) -> str:
        from perturber.library.display import state_html

        return state_html(self)

    def _repr_png_(self) -> bytes:
        from perturber.library.display import state_png

        return state_png(self)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        if amounts := plugin_amounts(copy):
            object.__setattr__(copy, "__pydantic_extra__", _without_defaults(amounts))
        return copy

    def __hash__(self) -> int:
        return hash((*map(vars(self).get, BUILT_IN), *plugin_amounts(self).items()))

    if not TYPE_CHECKING:  # It would let every mistyped factor pass.

        def __getattr__(self, name: str) -> Any:
            plugin = loaded_plugins().get(name)
            if plugin and name not in plugin_amounts(self):
                return plugin.default
            return super().__getattr__(name)

    def _validate(self, values: Mapping[str, Any], plugins: Collection[str] = ()) -> None:
        amounts = {
            name: _amount(name, value, name in plugins)
            for name, value in values.items()
            if name not in BUILT_IN
        }
        given = {name: value for name, value in values.items() if name in BUILT_IN}
        try:
            self.__pydantic_validator__.validate_python(
                given | _without_defaults(amounts), self_instance=self
            )
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            cause = problem.get("ctx", {}).get("error")
            if isinstance(cause, PerturberError):
                raise cause from None
            raise PerturberError(_complaint(name, values.get(name))) from None


class _Factors(Mapping[str, Factor]):
    """The built-in factors, and then those of the plugins that are loaded now."""

    def __getitem__(self, name: str) -> Factor:
        return BUILT_IN[name] if name in BUILT_IN else loaded_plugins()[name].factor

    def __iter__(self) -> Iterator[str]:
        return iter([*BUILT_IN, *loaded_plugins()])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(loaded_plugins())


BUILT_IN: dict[str, Factor] = {name: f.metadata[0] for name, f in State.model_fields.items()}
FACTORS: Mapping[str, Factor] = _Factors()
DEFAULT = State.model_construct()
_ANY_AMOUNT = Number(GROUP, "", "", low=-math.inf, high=math.inf)
GROUPS = tuple(dict.fromkeys(factor.group for factor in BUILT_IN.values()))


def factor_of(name: str) -> Factor:
    """For showing a stored result, whose plugin need not be loaded."""
    return FACTORS.get(name) or replace(_ANY_AMOUNT, label=name.replace("_", " ").capitalize())


def plugin_amounts(state: State) -> dict[str, float]:
    """The plugins that the state sets, in the order in which they apply."""
    return state.model_extra or {}


def unusable_plugins(state: State) -> list[str]:
    """Those that it sets, and that are not loaded or no longer take that amount."""
    plugins, amounts = loaded_plugins(), plugin_amounts(state).items()
    return [name for name, its in amounts if not (name in plugins and plugins[name].accepts(its))]


def without_plugins(state: State, names: Collection[str]) -> State:
    kept = {name: value for name, value in state if name not in names}
    return State.from_references(kept, plugin_amounts(state))


def _without_defaults(amounts: Mapping[str, float]) -> dict[str, float]:
    """A state that leaves a plugin alone is the same whether or not that one is loaded."""
    defaults = {name: plugin.default for name, plugin in loaded_plugins().items()}
    return {name: its for name, its in sorted(amounts.items()) if its != defaults.get(name)}


def _amount(name: str, value: Any, takes_any: bool) -> float:
    try:
        if factor := FACTORS.get(name):
            return _checker(factor).validate_python(value)
    except ValidationError:
        pass
    if not (takes_any and NAME.fullmatch(name)):
        raise PerturberError(_complaint(name, value))
    try:
        return _checker(_ANY_AMOUNT).validate_python(value)
    except ValidationError:
        raise PerturberError(f"{name} must be a number, not {value!r:.80}.") from None


@lru_cache(maxsize=64)
def _checker(factor: Factor) -> TypeAdapter[float]:
    return TypeAdapter(Annotated[float, factor])


def factors_in(*groups: str) -> tuple[str, ...]:
    return tuple(name for name, factor in FACTORS.items() if factor.group in groups)


def subject_of(state: State) -> str:
    """The photo, object or class of stimuli that the state's truth is about."""
    if state.photo or state.stimulus == "none":
        return state.photo or state.object
    return f"class {state.stimulus_class} of {state.stimulus}"


def only(state: State, names: Iterable[str]) -> State:
    """`state` with every other factor at its default: the key of a step that reads just these."""
    return DEFAULT.model_copy(update={name: getattr(state, name) for name in names})


def no_such_factor(name: str) -> str:
    hints = suggestion(name, FACTORS) + plugin_hint(name, FACTORS)
    return f"There is no factor {name[:60]!r}.{hints}"


def plugin_hint(name: str, known: Iterable[str]) -> str:
    """For a name that is not known, unless it looks like a slip for one that is."""
    is_a_slip = get_close_matches(name, known, cutoff=0.75) or not NAME.fullmatch(name)
    return "" if is_a_slip else f" Is it a perturbation of your own? {HOW_TO_LOAD}"


def _complaint(name: str, value: Any) -> str:
    if name not in FACTORS:
        return no_such_factor(name)
    factor = FACTORS[name]
    return f"{name} must be {factor.accepts}, not {repr(value)[:80]}.{factor.hint(value)}"


def looks_like_a_path(name: str, value: Any) -> bool:
    """Judged without the disk. A choice without a suffix is more likely a mistyped name."""
    return _may_be_a_path(name, value) and (
        isinstance(FACTORS[name], Photo) or bool(Path(value).suffix)
    )


def names_a_file(name: str, value: Any, folder: Path = Path()) -> bool:
    """Whether a factor's value is meant as a path, counting from `folder`."""
    if not _may_be_a_path(name, value):
        return False
    # A mesh may be given as its folder.
    is_there = os.path.exists if isinstance(FACTORS[name], Subject) else os.path.isfile
    place = folder / os.path.expanduser(value)  # noqa: PTH111
    return looks_like_a_path(name, value) or (value != "" and is_there(place))


def _may_be_a_path(name: str, value: Any) -> bool:
    factor = FACTORS.get(name)
    if not isinstance(factor, Photo | Backdrop | Subject) or not isinstance(
        value, str | os.PathLike
    ):
        return False
    try:
        factor.check(value)
    except ValueError:
        return True
    return False


def _stored(name: str, value: Any) -> Any:
    """Swap a path or a picture for a reference to a stored copy. Other values pass through."""
    if is_picture(value) and isinstance(FACTORS.get(name), Photo | Backdrop):
        return store.put(as_png(Image.fromarray(as_pixels(value, f"The {name}"))), "image.png")
    if not names_a_file(name, value):
        return value
    path = Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib's raises for an unknown user)
    if not isinstance(FACTORS[name], Subject):
        return keep_image(read_file(path), path.name, str(path))
    reference, notices = meshes.keep_path(path)
    for notice in notices:
        note(notice)
    return reference


def keep_image(data: bytes, name: str, called: str = "") -> str:
    """Store an image if it is sound. A complaint uses `called`, or else its name."""
    decode_image(data, called or name, FRAME_SIZE)
    return store.put(data, name)
