"""What every kind of experiment takes."""

from abc import abstractmethod
from random import Random
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from rich.progress import Progress

from perturber.people.design import Design
from perturber.people.pictures import Pictures

Lists = Annotated[int, Field(ge=1, le=120)]
Trials = Annotated[int, Field(ge=1, le=500)]
Practice = Annotated[int, Field(ge=0, le=100)]


class Materials(NamedTuple):
    random: Random
    pictures: Pictures
    bar: Progress


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str = Field("An experiment on seeing", min_length=1, max_length=200)
    message: str = Field("", max_length=20_000)
    catch_trials: int = Field(5, ge=1, le=20)  # In each block.
    confidence: bool = True
    seed: int | None = Field(None, ge=0)

    @abstractmethod
    def design(self, materials: Materials) -> Design: ...
