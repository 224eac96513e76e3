"""A generated stimulus's class among a model's outputs."""

from perturber.errors import PerturberError
from perturber.stimuli.settings import CONTOUR, classes_of
from perturber.tasks.task import Target, Task


def stimulus_target(task: Task, stimulus: str, name: str) -> Target:
    """Raises unless the model has both classes: with only one, it could not be wrong by the other.

    Any model without labels has a "class 0", so for SVRT it must have no third class.
    """
    classes, labels = classes_of(stimulus), getattr(task, "labels", ())
    wanted = dict(zip(classes, classes, strict=True))
    if stimulus != CONTOUR and sorted(labels) == ["0", "1"]:  # As SVRT's folders are named.
        wanted = dict(zip(classes, "01", strict=True))
    lack = PerturberError(f"Its classes are not {classes[0]!r} and {classes[1]!r}.")
    if stimulus != CONTOUR and len(labels) != len(classes):
        raise lack
    try:
        return {own: task.target(text, partly=False) for own, text in wanted.items()}[name]
    except PerturberError:
        raise lack from None
