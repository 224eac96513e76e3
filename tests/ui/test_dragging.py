"""Frames in the middle of a drag may be approximate. Nothing else is."""

import math

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import State, render
from perturber.nets.onnx import approximate
from perturber.nets.runner import Runner, respond_eagerly
from tests.ui.tab import Tab

FRAMES = np.stack([render(State(object=name)) for name in ("dog", "firetruck")])
# Notes, for each painted frame, whether the server approximated it and whether the page says so.
RECORD = """import('./assets/channel.js').then(({ events }) => {
    window.painted = [];
    const marked = () => [...document.querySelectorAll('.model')]
        .map(row => getComputedStyle(row, '::after').content.includes('Approximate'));
    events.addEventListener('frame', ({ detail }) => painted.push([detail.approximate, marked()]));
})"""
# Changes the state every few milliseconds, until `count` more frames are painted.
HURRY = """count => import('./assets/store.js').then(async ({ page, setFactors }) => {
    for (const end = painted.length + count; painted.length < end; ) {
        setFactors({ yaw: (page.state.yaw + 0.25) % 90 });
        await new Promise(resolve => setTimeout(resolve, 2));
    }
})"""


@pytest.fixture
def however_slow(monkeypatch):
    """Whether 8 bits are quicker depends on the processor."""
    monkeypatch.setattr(approximate, "MOST_TIME", math.inf)


def test_a_stand_in_is_close_but_not_equal_and_is_dropped_unless_worth_it(
    resnet, however_slow, monkeypatch
):
    graph = approximate.quantised(resnet, ["layer3"], lambda: FRAMES)
    frame = render(State(object="cat", background="room"))
    rough = Runner(resnet, ["layer3"]).with_graph(graph, 1)(frame)
    exact = respond_eagerly(resnet, frame, ["layer3"])
    for one, other in [
        (rough.answer.logits, exact.answer.logits),
        (rough.maps["layer3"], exact.maps["layer3"]),
    ]:
        assert 0.95 < np.corrcoef(one.ravel(), other.ravel())[0, 1] < 0.99999
    monkeypatch.setattr(approximate, "LEAST_LIKENESS", 0.99999)
    assert approximate.quantised(resnet, ["layer3"], lambda: FRAMES) is None


def test_a_drag_is_marked_and_ends_exact(browser, inception, however_slow):
    playground = perturber.serve(["inception-v1"] * 2, port=0, block=False, browser=False)
    try:
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            tab = Tab(context.new_page(), playground.url)
            pool = playground._pool
            for model in pool._last_shown:
                pool.approximations.prepare(model).result()
            tab.page.evaluate(RECORD)
            tab.page.evaluate(HURRY, 5)
            expect(tab[".approximate"]).to_have_count(0)
            painted = tab.page.evaluate("painted")
            assert [said for said, _ in painted] == [marked for _, marked in painted]
            assert [True, True] in [said for said, _ in painted]
            exact = Runner(inception)(tab.pixels()).answer.top()
            assert tab.top(1) == [(row.label, f"{row.probability:.1%}") for row in exact]

            # Neither a single change nor a frame under attack is ever approximate.
            tab.page.evaluate("painted.length = 0")
            tab.slide("hue", 30)
            tab.settle()
            tab["#attack-step"].click()
            expect(tab["#attack-clear"]).to_be_enabled()
            tab.page.evaluate(HURRY, 4)
            assert not np.any(tab.page.evaluate("painted"))
    finally:
        playground.stop()
