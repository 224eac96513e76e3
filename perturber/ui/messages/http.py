"""What the page starts with, and the bodies of its HTTP requests and their replies."""

from typing import Any, Literal

from pydantic import Field, field_validator

from perturber.explain.groups import Group
from perturber.nets.loading.by_name import ModelInfo
from perturber.plugin_registry import loaded_plugins
from perturber.ui.messages.base import Message, PageState
from perturber.ui.messages.live import FrameSpec
from perturber.ui.view import Row, View


class Start(Message):
    """The first screen, or what a link shows."""

    state: PageState
    view: View
    notices: list[str]


class FactorInfo(Message):
    group: str
    label: str
    title: str  # It needs no group beside it.
    help: str
    kind: str
    low: float | None = None
    high: float | None = None
    step: float | None = None


class Config(Message):
    """It comes with the layout. A truth is about what the `subject_factors` choose."""

    start: Start
    defaults: PageState
    factors: dict[str, FactorInfo]
    subject_factors: tuple[str, ...]
    models: dict[str, ModelInfo]
    groups: list[Group]
    own_labels: list[str] = Field(serialization_alias="ownLabels")
    classes: dict[str, str]
    has_photo_folder: bool = Field(serialization_alias="hasAlbum")
    given_set: str | None
    has_scan: bool
    image_suffixes: tuple[str, ...]
    eps: dict[str, float]
    max_file_bytes: int = Field(serialization_alias="maxFileBytes")
    scenarios: dict[str, list[Any]]

    @field_validator("classes")
    @classmethod
    def _with_own_names(cls, classes: dict[str, str]) -> dict[str, str]:
        """Firefox searches and shows only a suggestion's text, if it has one, and not its value."""
        return {name: others and f"{name}, {others}" for name, others in classes.items()}


class Text(Message):
    text: str


class Shader(Message):
    shader: str


class Lacking(Message):
    """The factors whose files are gone, and the models on offer: a restart may change both."""

    factors: list[str]
    offered: list[str]
    has_plugins: bool = Field(default_factory=lambda: bool(loaded_plugins()))


class Groups(Message):
    groups: list[Group]


class FrameExport(FrameSpec):
    scale: int = 1
    rows: tuple[Row, Row] | None = None


class ViewExport(Message):
    state: PageState
    view: View


class FigureExport(ViewExport):
    kind: Literal["png", "pdf"]
    pinned: FrameSpec | None = None


class TrayItem(Message):
    name: str


class Tray(Message):
    """`new` says whether a frame was added."""

    names: list[str]
    new: bool = False


class UploadSize(Message):
    name: str
    size: int


class StoredFile(Message):
    reference: str


class Notices(Message):
    notices: list[str]


class StoredMesh(StoredFile, Notices):
    pass


class OpenedFrame(FrameSpec, Notices):
    """`rows` has the models that it was exported with, or None for one that is not here."""

    rows: list[Row | None]


class OpenedPhoto(Message):
    photo: str
    notice: str
