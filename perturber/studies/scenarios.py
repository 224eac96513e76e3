"""The guided scenarios in scenes/scenarios/: each a start, some steps, and what it claims.

Those of the paper run on each base in `models.toml`. A file's table that is named for a base
replaces the file's other keys there. Those in `newer/` and `contours/` name their own models.
"""

import tomllib
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, ValidationInfo

from perturber.disk.files import SHIPPED
from perturber.explain.groups import Group, computed
from perturber.nets.loading.by_name import ModelInfo

VERDICTS = {"agrees": "Ours agree", "partly": "Ours partly agree", "differs": "Ours differ"}
VERDICTS["own"] = "We find"  # Where no paper is tried.
NEWER, CONTOURS = "newer", "contours"  # Each is a folder, and stands in the place of a base.
Factors = dict[str, Any]
Range = tuple[float, float]
_FOLDER = SHIPPED / "scenes" / "scenarios"


def _model_in_role(text: str, info: ValidationInfo) -> str:
    role, at, step = text.partition("@")
    return (info.context or {}).get(role, role) + at + step


# Written as a role, such as "stylized" or "adversarial@40", or as a model's own name.
Model = Annotated[str, AfterValidator(_model_in_role)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Claim(_Record):
    """What backs some `words` of the text. The tests hold it against the real models."""

    words: str
    models: tuple[Model, ...] = ()  # Without any, the scenario's two.
    says: str | None = None  # The top class is among these classes, or a box finds them,
    loses: str | None = None  # or not,
    lead: float = 0.3  # on the own view by this many logits, so that rounding cannot turn it.
    probability: Range | None = None  # Of the object's classes together.
    distance: Range | None = None  # Of an embedding, from that of the frame before any step.
    peak: Range | None = None  # Of each neuron, as the page prints it by the map.
    peak_ratio: Range | None = None  # Of each neuron, to its peak at the scenario's start
    against: Model | None = None  # in the same model, or else in this one.
    channels: tuple[int, ...] = ()  # The neurons that are meant. Without any, all on show.
    on_object: Range | None = None  # The share of their positive responses that lies there.
    drifts_most: tuple[str, ...] = ()  # One of these layers has moved furthest since the start.
    # Where it holds: on the scenario's own view, on most other views, or both.
    views: Literal["own", "others", "both"] = "both"
    as_in_paper: bool | None = None  # For the claims that decide the verdict.


class Step(_Record):
    """Moves factors, or attacks the first model towards a class, or changes the second model."""

    move: Factors = {}
    seconds: PositiveFloat = 3
    attack: str | None = None
    model: Model | None = None
    claims: tuple[Claim, ...] = ()  # They hold at its end.


class Scenario(_Record):
    base: str
    title: str
    drag: str
    watch: str
    paper: str = ""
    ours: str
    models: tuple[Model, Model]
    neurons: str = ""  # A computed group's name. Without one, each model shows its strongest.
    channels: tuple[int, ...] = ()  # Or else these, of the first model's usual layer.
    state: Factors = {}
    thumbnail: Factors = {}  # What its picture changes of the state.
    claims: tuple[Claim, ...] = ()  # They hold at the start.
    steps: tuple[Step, ...]

    def group(self) -> Group:
        return next(g for g in computed() if (g.base, g.name) == (self.base, self.neurons))

    def all_claims(self) -> list[Claim]:
        return [*self.claims, *(claim for step in self.steps for claim in step.claims)]

    def verdict(self) -> str:
        """A key of VERDICTS. It follows from the tested claims, so it cannot say more than they."""
        if not self.paper:
            return "own"
        found = {claim.as_in_paper for claim in self.all_claims()}
        if {True, False} <= found:
            return "partly"
        return "agrees" if True in found else "differs"


@cache
def scenarios() -> dict[str, dict[str, Scenario]]:
    """By base, then by name. A file's leading number gives the order, and is not in the name."""
    roles = tomllib.loads((_FOLDER / "models.toml").read_text("utf-8"))
    found: dict[str, dict[str, Scenario]] = {base: {} for base in roles}
    for path in sorted(_FOLDER.glob("[0-9]*.toml")):
        shared = tomllib.loads(path.read_text("utf-8"))
        for base, own in {base: shared.pop(base, {}) for base in roles}.items():
            scenario = Scenario.model_validate({"base": base, **shared, **own}, context=roles[base])
            found[base][path.stem.partition("-")[2]] = scenario
    return found


@cache
def scenarios_in(folder: str) -> dict[str, Scenario]:
    found = {}
    for path in sorted((_FOLDER / folder).glob("[0-9]*.toml")):
        fields = tomllib.loads(path.read_text("utf-8"))
        found[path.stem.partition("-")[2]] = Scenario(base=folder, **fields)
    return found


def all_scenarios() -> dict[str, dict[str, Scenario]]:
    return scenarios() | {folder: scenarios_in(folder) for folder in (CONTOURS, NEWER)}


def newer_models() -> dict[str, ModelInfo]:
    """Those that the scenarios need, so that the page can offer them before any download."""
    listed = tomllib.loads((_FOLDER / NEWER / "models.toml").read_text("utf-8"))
    return {name: ModelInfo(name, base=name, **words) for name, words in listed.items()}
