"""Trying a tab's sliders on a whole data set, as they stand or along one of them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from perturber.datasets.cropping import cropped_note
from perturber.datasets.dataset import class_of
from perturber.datasets.file_names import valid_text
from perturber.datasets.truths import Truths
from perturber.errors import PerturberError
from perturber.state import State
from perturber.studies.figures.colours import MODEL_COLOURS
from perturber.studies.sweep.axes import Axis
from perturber.ui.handlers.helpers import axis_along, run_in
from perturber.ui.messages.photos import Point, ScoredModel, ScoredPhoto, TrialReply, TrialRequest
from perturber.ui.models.displayed import DisplayedModel
from perturber.ui.models.pool import ModelPool
from perturber.ui.photos import results
from perturber.ui.photos.cautions import cautions
from perturber.ui.photos.photo_set import PhotoSet
from perturber.ui.photos.points import count_for, opening_point, through_default
from perturber.ui.photos.settings import Settings, clean_of, settings_for, with_classes
from perturber.ui.photos.trial import Trial, Verdict, Verdicts
from perturber.ui.photos.truths import truths_for
from perturber.ui.photos.wording import as_setting, axis_title, in_words

_SECONDS_A_TURN = 0.5


class Trying:
    def __init__(self, pool: ModelPool) -> None:
        self._pool, self._known = pool, Verdicts()

    async def run(self, request: TrialRequest) -> AsyncIterator[TrialReply]:
        pool, idle_executor = self._pool, self._pool.idle_executor
        photos = await run_in(None, pool.photo_sets.get, request.set)
        displayed = await run_in(pool.loader, pool.distinct, request.view.rows)
        report = await run_in(idle_executor, self._prepare, photos, displayed, request)
        trial = report.trial

        def turn() -> TrialReply | None:
            trial.advance(_SECONDS_A_TURN, idle_executor.wait_for_lull)
            return report.so_far() if trial.scored else None

        while trial.done < trial.total:
            if reply := await run_in(idle_executor, turn):
                yield reply
        if not trial.scored and trial.cropped:
            raise PerturberError(cropped_note(trial.cropped, (its.fit for its in trial.states)))
        if not trial.scored:
            raise PerturberError(f"None of these photos can be read. {trial.unreadable[0]}")

    def _prepare(
        self, photos: PhotoSet, displayed: list[DisplayedModel], request: TrialRequest
    ) -> "_Report":
        along = request.along
        axis = through_default(axis_along(along, count_for(along.name))) if along else None
        axis, left_out = with_classes(photos, request.state, axis)
        settings = settings_for(photos, request.state, axis)
        settings.notes.extend(left_out)
        truths, lacking = truths_for(photos.dataset, {one.name: one.run.task for one in displayed})
        if axis and not truths and not any(settings.perturbs):
            raise PerturberError(
                f"Without labels, each {axis.name} is compared with its own clean photos, "
                "so no answer can change. Move a slider too."
            )
        # As for one frame: a model without the labels is left out, unless all of them are.
        scored = [one for one in displayed if one.name in truths] or displayed
        trial = Trial(
            photos,
            self._pool.model_set(scored),
            list(truths.values()),
            settings.states,
            self._known,
            request.most,
        )
        models = [
            ScoredModel(name=one.name, colour=colour, offered=one.name, prompts=one.prompts)
            for one, colour in zip(displayed, MODEL_COLOURS, strict=False)
            if one in scored
        ]
        opening = opening_point(axis, request.state, settings.perturbs)
        chosen = opening if request.point is None else request.point
        if chosen >= len(settings.states):
            raise PerturberError(f"This plot has {len(settings.states)} points.")
        return _Report(
            photos, trial, settings, axis, chosen, models, list(truths.values()), lacking
        )


@dataclass
class _Report:
    photos: PhotoSet
    trial: Trial
    settings: Settings
    axis: Axis | None
    chosen: int
    models: list[ScoredModel]
    truths: list[Truths]
    lacking: list[str]
    listed: int = 0  # How many of the scored photos earlier replies have dealt with.

    def so_far(self) -> TrialReply:
        trial, settings, photos = self.trial, self.settings, self.photos
        axis, state = self.axis.name if self.axis else "", settings.states[self.chosen]
        clean, now = trial.states.index(clean_of(state)), trial.states.index(state)
        news, self.listed = trial.scored[self.listed :], len(trial.scored)
        pairs = ((number, its[clean], its[now]) for number, its in news)
        return TrialReply(
            set=photos.key,
            count=len(trial.scored),
            unit=photos.unit,
            sample_of=photos.sample_of or (len(photos) if trial.total < len(photos) else None),
            fit=results.fit_in_words(state.fit, photos.unit, axis),
            models=self.models,
            axis=axis,
            axis_title=axis and axis_title(axis),
            held=in_words(settings.held),
            clean=results.point_of(trial.right[..., clean], ""),
            points=[
                self._point(*its) for its in zip(settings.states, settings.factors, strict=True)
            ],
            chosen=self.chosen,
            state=state,
            photos=[
                self._photo(n, *its) for n, *its in pairs if not all(its[0].right + its[1].right)
            ],
            cautions=[*cautions(photos, trial, [model.name for model in self.models])],
            ignored=settings.ignored,
            notes=[
                *self.lacking,
                *settings.notes,
                *photos.notices,
                *results.unreadable_notes(trial.unreadable),
            ],
            caveat="" if self.truths else results.NO_LABELS,
            done=trial.done,
            total=trial.total,
        )

    def _point(self, state: State, factors: dict[str, object]) -> Point:
        right, axis = self.trial.right[..., self.trial.states.index(state)], self.axis
        place = results.place_of(axis.name, getattr(state, axis.name)) if axis else ""
        return results.point_of(right, place, as_setting(factors), in_words(factors))

    def _photo(self, number: int, clean: Verdict, now: Verdict) -> ScoredPhoto:
        item = self.photos.dataset.items[number]
        return ScoredPhoto(
            number=number,
            name=valid_text(item.name),
            truth=self.truths[0].classes[class_of(item)].name if self.truths else "",
            digest=now.digest,
            answers=results.answers_of(clean.says, now.says, clean.right, now.right),
        )
