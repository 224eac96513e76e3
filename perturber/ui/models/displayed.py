"""A model as the page shows it."""

from dataclasses import dataclass

import numpy as np

from perturber.labels import Labels
from perturber.nets.runner import Runner
from perturber.ui.view import Row


@dataclass(frozen=True, eq=False)
class DisplayedModel:
    """One model, ready to give its answer and one layer. `scales` has a number for each channel.

    With `prompts`, its runner is a copy of `shared`, which it keeps loaded for the next prompts.
    """

    name: str
    base: str
    labels: Labels
    layers: tuple[str, ...]
    layer: str
    run: Runner
    scales: np.ndarray
    prompts: tuple[str, ...] = ()
    shared: Runner | None = None

    @property
    def identity(self) -> tuple[str, tuple[str, ...]]:
        """All that decides its answers. Keep results by this, and not by its name."""
        return self.name, self.prompts

    def shows(self, row: Row) -> bool:
        same_prompts = not self.prompts or self.prompts == row.prompts
        is_outdated = self.shared is not None and self.shared.is_preparing != self.run.is_preparing
        same_neurons = (self.name, self.layer) == (row.model, row.layer)
        return same_neurons and same_prompts and not is_outdated
