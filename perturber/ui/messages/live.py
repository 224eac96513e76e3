"""The messages on a tab's WebSocket. Each reply also carries its request's `type` and `id`."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue, NonNegativeInt, StringConstraints

from perturber.attacks.pgd import Norm
from perturber.explain.features import Direction, Parametrisation
from perturber.explain.ranking import Ranked
from perturber.tasks import Kind, Measure
from perturber.ui.messages.base import Message, PageState
from perturber.ui.messages.tasks import Depiction, NearPhoto
from perturber.ui.view import View

ClassText = Annotated[str, StringConstraints(strip_whitespace=True)]  # Empty if none is chosen.


class Request(Message):
    """It cancels the tab's last request of its type, unless that is a frame."""

    type: str
    id: int | None = None


class CancelRequest(Request):
    type: Literal["cancel"] = "cancel"
    of: str


class ViewRequest(Request):
    """About the frame and the models on show."""

    state: PageState
    view: View


class FrameSpec(Message):
    """`saved` is as in a view."""

    state: PageState
    saved: str | None = None


class Range(Message):
    """The ends are as they were typed, and empty for a factor that is not a number."""

    name: str
    low: float | str = ""
    high: float | str = ""


class Progress(Message):
    """`notes` are what a reader of the result must know. `caveat` says that no truth is known."""

    done: int
    total: int
    notes: list[str] = Field(default_factory=list)
    caveat: str = ""


class FrameRequest(ViewRequest):
    """If it is `quick`, a model may answer approximately. An embedding is held against `pinned`."""

    type: Literal["frame"] = "frame"
    quick: bool = False
    pinned: FrameSpec | None = None


class TopClass(Message):
    index: int
    label: str
    probability: float
    logit: float


class RowAnswer(Message):
    """An answer that is not a number has no `top` or `depiction`, and such a map has no peak.

    `heading` names the answer, and `rule` says how it is to be read.
    """

    kind: Kind
    measures: tuple[Measure, ...]
    heading: str
    rule: str
    is_number: bool
    depiction: Depiction | None
    share_seen: float
    top: list[TopClass]
    truth: str | None
    right: bool | None
    layers: tuple[str, ...]
    slower: bool
    size: tuple[int, int]
    peaks: list[float | None]
    scales: list[float]


class ShownStimulus(Message):
    """`truth` is one of the `classes`, or None where its settings leave it in neither."""

    classes: list[str]
    truth: str | None
    rule: str


class SceneRequest(ViewRequest):
    """For the frame alone, while the models are behind."""

    type: Literal["scene"] = "scene"


class SceneReply(Message):
    """`without_effect` gives the reason for each factor that cannot act now.

    Those that the source has no use for at all are `ignored`. A search starts with `searched`.
    """

    link: str
    difference: str | None
    stimulus: ShownStimulus | None
    without_effect: dict[str, str]
    ignored: list[str]
    searched: list[str]
    occluder_width: float


class FrameReply(SceneReply):
    view: View
    related: bool
    approximate: list[bool]
    rows: list[RowAnswer]
    truth_problem: str


class StatusRequest(Request):
    type: Literal["status"] = "status"


class StatusReply(Message):
    """What the models wait for, and the `share` of it that is done, if that is known.

    `notices` are those of a first screen that was served early. `slower` models did not export.
    """

    text: str = ""
    share: float | None = None
    notices: list[str] = Field(default_factory=list)
    slower: list[str] = Field(default_factory=list)


class NeighboursRequest(ViewRequest):
    type: Literal["neighbours"] = "neighbours"


class NeighboursReply(Message):
    """A row that is no embedding has none."""

    rows: list[list[NearPhoto]]


class AttackRequest(Request):
    type: Literal["attack"] = "attack"
    state: PageState
    model: str
    prompts: tuple[str, ...] = ()
    target: ClassText = ""
    norm: Norm
    eps: float
    leave_group: bool = False
    until_success: bool = False


class AttackReply(Message):
    """Once it is `over`, more steps cannot change the verdict."""

    overlay: str | None
    outcome: str
    remark: str
    succeeded: bool = False
    could_leave_group: bool = False
    over: bool = True
    running: bool = False
    afresh: bool = False


class PictureKey(NamedTuple):
    """A channel's picture. With the layer `logits`, it is a class's."""

    model: str
    layer: str
    channel: int
    parametrisation: Parametrisation
    direction: Direction


class PicturesRequest(Request):
    """Lists in order of urgency. Those in one list sharpen together."""

    type: Literal["pictures"] = "pictures"
    wanted: Annotated[list[Annotated[list[PictureKey], Field(max_length=32)]], Field(max_length=4)]


class PicturesReply(Message):
    key: PictureKey = Field(serialization_alias="wish")
    url: str
    done: float = 1
    dead: bool = False
    photo: bool = False
    no_gradient: bool = False  # So there is no picture, and `url` is empty.


class ChangesRequest(Request):
    type: Literal["changes"] = "changes"
    models: tuple[str, str]
    now: FrameSpec
    pinned: FrameSpec | None = None


class Changes(Message):
    """A layer whose maps are not all numbers has no drift, and no ranking."""

    drift: dict[str, float | None]
    overall: list[Ranked]
    layers: dict[str, list[Ranked]]


class ChangesReply(Message):
    """How each model moved from the pinned frame, and how related models differ now."""

    moved: list[Changes]
    between: Changes | None


class PortraitRequest(Request):
    type: Literal["portrait"] = "portrait"
    model: str
    layer: str
    channel: NonNegativeInt
    relu: bool = False
    now: FrameSpec


class Thumbnail(Message):
    url: str
    caption: str
    file: str


class ResponseHistogram(Message):
    counts: list[int]
    ends: tuple[str, str]
    frame: float
    caption: str


class PortraitReply(Message):
    frames: list[Thumbnail]
    photos: dict[str, list[Thumbnail]]
    histogram: ResponseHistogram | None
    key: str


class IndexingRequest(Request):
    type: Literal["indexing"] = "indexing"
    models: list[str]


class IndexProgress(Message):
    done: int
    total: int
    finished: bool
    problems: list[str]
    passed_over: int
    failure: str | None


class IndexingReply(Message):
    by_model: dict[str, IndexProgress] = Field(serialization_alias="shelves")


class PlotRequest(ViewRequest):
    """`measure` is "class", "iou", "distance", "top", or LAYER:CHANNEL of the row at `place`."""

    factors: list[Range]
    measure: str
    track: ClassText = ""
    place: Literal[0, 1] = 0


class SweepRequest(PlotRequest):
    type: Literal["sweep"] = "sweep"


class SweepReply(Progress):
    """`figure` is Plotly's. `target` names the class that is plotted, if one is."""

    figure: JsonValue
    values: dict[str, tuple[int | float | str | None, ...]]
    target: str


class SweepFileRequest(PlotRequest):
    type: Literal["sweep-file"] = "sweep-file"
    kind: Literal[".html", ".csv", ".zip", ".mp4", ".gif"]


class SweepFileReply(Message):
    """Only the last has the `file`, in Base64. Packing it comes after all the counted steps."""

    done: int
    total: int
    file: str = ""


class SearchRequest(ViewRequest):
    type: Literal["search"] = "search"
    factors: list[Range]
    goal: Literal["first", "second", "disagree"]
    track: ClassText = ""


class Found(Message):
    state: PageState
    url: str
    changes: dict[str, int | float]
    size: float
    says: str
    scores: list[str]


class SearchReply(Progress):
    finds: list[Found]
    target: str


class AttributionRequest(ViewRequest):
    type: Literal["attribution"] = "attribution"


class AttributionReply(Message):
    """The overlay of the row in that `place`, or else a `refusal`, which the gradient may avoid."""

    place: int
    url: str = ""
    caption: str = ""
    judged: str = ""
    refusal: str = ""
    try_gradient: bool = False


class MinimalRequest(ViewRequest):
    type: Literal["minimal"] = "minimal"
    track: ClassText = ""


class CropImage(Message):
    url: str
    step: str
    side: int
    probability: float


class MinimalReply(Progress):
    """The next crop of the row in that `place`, or else its verdict."""

    place: int
    crop: CropImage | None = None
    verdict: str = ""
    found: bool = False
