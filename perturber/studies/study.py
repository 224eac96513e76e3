"""A study is its settings and `run`. Its command, its function and its record follow from those."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from perturber.studies.inputs import Inputs


def option(default: Any, help: str, metavar: str | None = None, **bounds: Any) -> Any:
    """A setting. `bounds` are pydantic's `ge` and `le`."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar}, **bounds)


def track_option() -> Any:
    return option(
        None,
        "A class, several with commas between, or an object, such as dog for any breed. "
        "[default: the truth, or else each model's first answer]",
        "CLASS",
    )


# Its option is repeatable, and named in the singular.
Texts = Annotated[list[str] | None, BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Outcome(NamedTuple):
    table: pd.DataFrame
    files: Mapping[str, bytes | pd.DataFrame]  # The plot, and whatever else there is, by name.
    record: Mapping[str, Any] = {}  # Goes over the settings, such as what a default came to.
    if_empty: str = ""  # Printed in place of a table without rows.


class Study(BaseModel):
    """Its fields are its settings, other than the models and the state, which every study has."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    usual_models: ClassVar[tuple[str, ...]] = ("inception-v1",)
    resumes: ClassVar[bool] = False  # If so, it keeps its work in `inputs.runs`.
    takes_any_task: ClassVar[bool] = False  # If not, a model that ranks no classes is refused.
    keeps_saved_pixels: ClassVar[bool] = False  # If not, a saved frame is rendered anew.

    @abstractmethod
    def run(self, inputs: Inputs) -> Outcome: ...
