"""What every source provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from perturber.scene import Frame
from perturber.state import State


@dataclass(frozen=True)
class Source(ABC):
    state: State
    has_mask: ClassVar[bool]  # Without one, the frame's mask is empty and means nothing.

    @abstractmethod
    def frame(self) -> Frame: ...

    @abstractmethod
    def ignored_factors(self) -> dict[str, str]:
        """The factors that cannot act on it, each with the reason, to follow "since"."""

    def idle_factors(self) -> dict[str, str]:
        """Those that could act on such a source, but not on this one, each with the reason."""
        return {}

    @property
    @abstractmethod
    def caption(self) -> str:
        """What the picture shows, in a few words."""

    @property
    def known_object(self) -> str | None:
        """The built-in object that it shows, which is its truth unless the state gives one."""
        return None

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of a generated stimulus, in the order of `stimulus_class`."""
        return ()

    def why_no_class(self) -> str:
        """Why a stimulus's settings leave it in neither class, to follow "since", or nothing."""
        return ""

    @property
    def known_class(self) -> str | None:
        """The class of a stimulus, which is its truth unless the state gives one."""
        has_one = self.classes and not self.why_no_class()
        return self.classes[self.state.stimulus_class] if has_one else None

    def doubts(self) -> tuple[str, ...]:
        """Why its own truth may not be what the picture shows."""
        return ()

    def share_in_view(self) -> float:
        """How much of the object lies within the frame."""
        return 1.0
