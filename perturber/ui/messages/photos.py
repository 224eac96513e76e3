"""The messages about a data set. A `set` is the key that the server gave it, and never a path."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from perturber.ui.messages.base import Message, PageState
from perturber.ui.messages.live import Progress, Range, Request, ViewRequest

# What a set is made of. Pictures are both photos and views of meshes.
Unit = Literal["photo", "view", "picture", "image"]


class SetQuery(Message):
    set: str
    state: PageState


class PhotoPlace(Message):
    """`own` has the factors that show it. Its seed is the shared one plus the offset."""

    number: int
    name: str
    truth: str
    own: dict[str, int | float | str | None]
    seed_offset: int


class SetInfo(Message):
    """`shown` is the photo of the query's state, if it is one of this set.

    The `ignored` factors can act on none of its photos, or are each one's own.
    """

    key: str
    title: str
    count: int
    unit: Unit
    is_labelled: bool
    fit: str
    ignored: list[str]
    notices: list[str]
    shown: PhotoPlace | None


class PhotoRequest(Request):
    """`state` has the shared factors. With a `step`, files that cannot be read are passed over.

    With a `digest`, the photo must still be the one that was scored.
    """

    type: Literal["photo"] = "photo"
    set: str
    number: NonNegativeInt
    state: PageState
    step: Literal[-1, 0, 1] = 0
    digest: str = ""


class PhotoReply(Message):
    state: PageState
    place: PhotoPlace
    passed_over: list[str]


class ThumbnailsRequest(Request):
    """`photos` has each one's number and digest."""

    type: Literal["thumbnails"] = "thumbnails"
    set: str
    state: PageState
    photos: Annotated[list[tuple[NonNegativeInt, str]], Field(max_length=12)]


class PhotoThumbnail(Message):
    url: str = ""
    problem: str = ""


class ThumbnailsReply(Message):
    thumbnails: list[PhotoThumbnail]


class Share(Message):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Lead(Share):
    """The first model's share minus another's. It `is_clear` if its interval leaves out zero."""

    is_clear: bool


class Point(Message):
    """Each model's share at one setting, and the first model's lead over each of the others.

    `setting` is as `--set` takes it, and `title` says the same in words.
    """

    at: float | str
    setting: str
    title: str
    shares: list[Share]
    leads: list[Lead]


class PhotoAnswer(Message):
    """One model's top class, on the clean photo and now. None is an answer that is not known."""

    before: str | None
    after: str | None
    was_right: bool
    is_right: bool


class ScoredPhoto(Message):
    """It has no `number` if it is no longer in the set."""

    number: int | None
    name: str
    truth: str
    digest: str
    answers: list[PhotoAnswer]


class ScoredModel(Message):
    """The page offers it as `offered`, if it has it."""

    name: str
    colour: str
    offered: str | None
    prompts: tuple[str, ...] = ()


class Results(Progress):
    """Of `count` photos. `axis` names what varies between the points, and is empty for one alone.

    `state` has the shared factors of the `chosen` point. `photos` are those that some model has
    wrong, there or when clean, less those that an earlier reply to the request has listed.
    The `cautions` qualify the figures, and so go wherever those go.
    """

    set: str
    count: int
    unit: Unit
    sample_of: int | None
    fit: str  # In words. Empty unless one fit made all the photos.
    cautions: list[str]
    models: list[ScoredModel]
    axis: str
    axis_title: str
    held: str  # What all points set alike, in words.
    clean: Point  # For the chosen point.
    points: list[Point]
    chosen: int
    state: PageState
    photos: list[ScoredPhoto]


class TrialRequest(ViewRequest):
    """`state` has the shared factors. `most` ends it after that many photos."""

    type: Literal["trial"] = "trial"
    set: str
    along: Range | None = None
    point: NonNegativeInt | None = None
    most: PositiveInt | None = None


class TrialReply(Results):
    """A change in one of the `ignored` factors leaves these results true."""

    ignored: list[str]


class ScanRequest(Request):
    """By default, the perturbation that hurts most, at its middle strength."""

    type: Literal["scan"] = "scan"
    perturbation: str = ""
    point: NonNegativeInt | None = None


class RankedPerturbation(Message):
    """`shares` are each model's, as the mean over its strengths."""

    name: str
    title: str
    shares: list[float]


class ScanReply(Results):
    """The `ranking` starts with what hurts the first model most."""

    ranking: list[RankedPerturbation]
    perturbation: str
