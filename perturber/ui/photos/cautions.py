"""What a reader must know before believing a trial's figures, as a scan's report says it."""

from collections.abc import Iterator, Sequence

from perturber.datasets.cropping import cropped_note
from perturber.errors import counted
from perturber.studies.scoring import nothing_caution
from perturber.tasks.regions import Nothing
from perturber.ui.photos.photo_set import PhotoSet
from perturber.ui.photos.trial import Trial


def cautions(photos: PhotoSet, trial: Trial, models: Sequence[str]) -> Iterator[str]:
    yield from photos.dataset.notes
    if trial.cropped:
        yield cropped_note(trial.cropped, (state.fit for state in trial.states))
    for model, truths in zip(models, trial.truths, strict=True):
        if truths.rule:
            yield f"For {model}, {truths.rule}"
    if photos.unit in ("view", "picture"):
        yield (
            "Each view of a mesh counts as a photo, so the intervals hold for these objects, "
            "and not for others of their class."
        )
    if copies := len(trial.scored) - len(trial.digests):
        yield (
            f"There {'is' if copies == 1 else 'are'} {counted(copies, 'duplicate')} among the "
            "photos. Each counts as a photo of its own, which makes the intervals too narrow."
        )
    for model, count in zip(models, trial.no_number.tolist(), strict=True):
        if count:
            yield f"{model} gives no number for {count:,} of the frames, which count as wrong."
    if trial.done == trial.total:
        yield from _one_answer(trial, models)


def _one_answer(trial: Trial, models: Sequence[str]) -> Iterator[str]:
    for place, model in enumerate(models):
        said = [verdicts[0].says[place] for _, verdicts in trial.scored]
        names = set(said)
        # Where it is right on them all, they are of one class.
        is_right = trial.has_truths and trial.right[:, place, 0].all()
        if trial.truths[place].task.needs_clean_frame:  # Its answer is more than its label.
            empty = sum(isinstance(its[0].wanted[place], Nothing) for _, its in trial.scored)
            yield from [nothing_caution(model, empty)] * bool(empty)
        elif said[1:] and len(names) == 1 and None not in names and not is_right:
            yield (
                f"{model} says {names.pop()} for every clean photo. "
                "A model that always gives one answer only seems robust."
            )
