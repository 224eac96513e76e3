"""Each guided scenario's text, held against the real models. `pytest -s` prints the figures."""

from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from perturber import State, render
from perturber.attacks.frame_attack import DEFAULT_EPS, Attack, Goal
from perturber.datasets.views import VIEWS
from perturber.explain.ranking import Difference
from perturber.labels import Labels, imagenet
from perturber.nets.loading.by_name import known_models, load_for_use
from perturber.nets.runner import Runner
from perturber.pipeline import frame_of
from perturber.placement import placement_of
from perturber.studies.scenarios import (
    CONTOURS,
    NEWER,
    VERDICTS,
    newer_models,
    scenarios,
    scenarios_in,
)

# A scenario's own view comes first. These others show that it was not picked for its answer.
OTHER_VIEWS = VIEWS[::5]
OTHER_SEEDS = [{"stimulus_seed": seed} for seed in range(100, 120)]
LABELS = Labels(imagenet.labels())
EVERY = {f"{base}/{name}": s for base, its in scenarios().items() for name, s in its.items()}
each_of_the_paper = pytest.mark.parametrize("scenario", EVERY.values(), ids=EVERY)
EVERY = EVERY | scenarios_in(NEWER) | scenarios_in(CONTOURS)
each_scenario = pytest.mark.parametrize("scenario", EVERY.values(), ids=EVERY)


@pytest.fixture(scope="module")
def respond(inception, resnet):
    @cache
    def runner(name):
        model = load_for_use(name)
        if (
            name in newer_models() or "contours" in name
        ):  # Their few frames take less time than an export.
            return Runner(model, on_torch=True)
        return Runner(model, list(model.taps), threads=1)

    yield lru_cache(8)(lambda name, state: runner(name)(render(state)))
    runner.cache_clear()


def stops(scenario, view):
    """The claims at the start and after each step, with the state there."""
    state = State(**scenario.state | view if scenario.base == CONTOURS else view | scenario.state)
    yield scenario.claims, state
    for step in scenario.steps:
        state = state.replace(**step.move)
        if step.attack:
            goal = Goal(LABELS.index(step.attack), "linf", DEFAULT_EPS["linf"])
            attack = Attack(load_for_use(scenario.models[0]), state, goal)
            while not attack.succeeded and attack.steps < 30:
                attack = attack.after_step()
            state = attack.state
        yield step.claims, state


def within(bounds, values):
    return np.all((bounds[0] <= values) & (values <= bounds[1])), np.round(values, 2)


def judged(claim, name, state, start, scenario, respond, lead):
    """Whether the claim holds for one model, and the figures that decide it."""
    now = respond(name, state)
    if claim.says or claim.loses:
        task = now.answer.task
        target = task.placed(task.target(claim.says or claim.loses), placement_of(state))
        margin, top = now.answer.margin(target), now.answer.summary(target).label
        return (margin if claim.says else -margin) > lead, f"{margin:+.1f} ({top})"
    if claim.probability:
        return within(claim.probability, now.answer.score(LABELS.group(state.object)))
    before = respond(claim.against or name, start)
    if claim.distance:
        return within(claim.distance, now.answer.score(before.answer.as_target()))
    if claim.drifts_most:
        drift = Difference(before.maps, now.maps).drift()
        layer = max(drift, key=drift.get)
        return layer in claim.drifts_most, layer
    group = scenario.group()
    channels = list(claim.channels or group.channels)
    if claim.on_object:
        firing = now.maps[group.layer][channels].clip(0).sum(0)
        covered = cv2.resize(frame_of(state).mask, firing.shape, interpolation=cv2.INTER_AREA)
        return within(claim.on_object, (firing * covered / 255).sum() / firing.sum())
    old, new = (response.maps[group.layer][channels].max((1, 2)) for response in (before, now))
    if claim.peak:
        return within(claim.peak, new)
    return within(claim.peak_ratio, np.where(old > 0, new / old, np.nan))


@each_scenario
def test_every_claim_holds_on_its_own_view_and_on_most_others(scenario, respond):
    found = {}
    for view in [{}, *(OTHER_SEEDS if scenario.base == CONTOURS else OTHER_VIEWS)]:
        path = list(stops(scenario, view))
        for stop, (claims, state) in enumerate(path):
            for claim in claims:
                for name in claim.models or scenario.models:
                    lead = 0 if view else claim.lead
                    result = judged(claim, name, state, path[0][1], scenario, respond, lead)
                    found.setdefault((stop, claim, name), []).append(result)
    assert found
    false = []
    for (_, claim, name), results in found.items():
        (own, *others), figures = zip(*results, strict=True)
        print(f"\n{claim.words!r} for {name}:", *figures, sep="  ", end="")
        usually = sum(others) > len(others) / 2
        if not {"own": own, "others": usually, "both": own and usually}[claim.views]:
            false.append((claim.words, name))
    assert not false


@each_scenario
def test_a_claim_is_of_one_kind_and_quotes_the_text(scenario):
    kinds = ("says", "loses", "probability", "peak", "peak_ratio", "on_object", "drifts_most")
    kinds += ("distance",)
    for claim in (claims := scenario.all_claims()):
        assert claim.words in scenario.watch or claim.words in scenario.ours
        assert sum(bool(getattr(claim, kind)) for kind in kinds) == 1
        assert not claim.channels or {*claim.channels} <= {*scenario.group().channels}
    assert any(claim.words in scenario.watch for claim in claims)
    has_verdict = any(claim.as_in_paper is not None for claim in claims)
    assert has_verdict == bool(scenario.paper), "Its verdict rests on nothing."


def test_the_page_offers_every_model_of_the_newer_scenarios():
    needed = {name for scenario in scenarios_in(NEWER).values() for name in scenario.models}
    assert needed - {*known_models()} == {*newer_models()}


@each_of_the_paper
def test_it_needs_the_weights_of_its_own_base_alone(scenario):
    names = {*scenario.models, *(step.model for step in scenario.steps)}
    names |= {name for claim in scenario.all_claims() for name in (*claim.models, claim.against)}
    for name in filter(None, names):
        model, _, step = name.partition("@")
        assert known_models()[model].base == scenario.base
        assert not step or int(step) in known_models()[model].steps


def test_the_guide_has_each_verdict():
    guide = (Path(__file__).parents[2] / "docs" / "guide.md").read_text("utf-8")
    table = ""
    for versions in zip(*(its.values() for its in scenarios().values()), strict=True):
        ours = (f"**{VERDICTS[version.verdict()]}.** {version.ours}" for version in versions)
        table += f"| {versions[0].title} | {versions[0].paper} | {' | '.join(ours)} |\n"
    assert table in guide, f"The guide's table should be:\n{table}"
    for scenario in scenarios_in(NEWER).values():
        assert f"| {scenario.title} | {scenario.watch} {scenario.ours} |" in guide
    for scenario in scenarios_in(CONTOURS).values():
        verdict = f"**{VERDICTS[scenario.verdict()]}.** {scenario.ours}"
        assert f"| {scenario.title} | {scenario.paper} | {verdict} |" in guide
