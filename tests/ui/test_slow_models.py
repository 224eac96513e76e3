"""The scene is live while a model is slow, exports or downloads, in Chromium.

Each wait is held open by the test, so nothing here depends on the machine's speed.
"""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import PerturberError, State, render
from perturber.export import tray
from perturber.export.frames import decode_frame
from perturber.nets.loading import weights
from perturber.nets.loading.downloads import reported
from perturber.nets.runner import Runner
from perturber.ui.models.fast_paths import FastPaths
from tests.tiny_models import colour_model
from tests.ui.tab import Tab


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def gated_models(gate, monkeypatch, without_export):
    """They answer only while the gate is set, as it is at first."""
    answer = Runner.__call__
    monkeypatch.setattr(Runner, "__call__", lambda *given: gate.wait() and answer(*given))
    gate.set()


@contextmanager
def opened(browser, gate, models=(), wait=True):
    playground = perturber.serve(models, port=0, block=False, browser=False)
    try:
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            yield Tab(context.new_page(), playground.url, wait)
    finally:
        gate.set()
        playground.stop()


def scene_follows(tab, **factors):
    """Without waiting for any answer."""
    for name, value in factors.items():
        before = tab["#frame"].get_attribute("data-scene")
        tab.slide(name, value)
        expect(tab["#frame"]).not_to_have_attribute("data-scene", before)
    assert np.array_equal(tab.canvas(), render(State(**factors)))


def exact_top(model, state):
    rows = perturber.predict(model, state).itertuples()
    return [(row.label, f"{row.probability:.1%}") for row in rows]


def test_the_scene_goes_ahead_and_answers_are_marked_until_they_are_exact(
    browser, gate, gated_models
):
    with opened(browser, gate, {"one": colour_model(), "two": colour_model()}) as tab:
        tab.settle()
        frames = tab["#frame"].get_attribute("data-frame")
        gate.clear()
        scene_follows(tab, yaw=10, hue=120, patch_grid=3)
        assert tab["#frame"].get_attribute("data-frame") == frames
        for row in tab[".model"].all():
            assert "earlier scene" in row.evaluate("it => getComputedStyle(it, '::after').content")

        gate.set()
        state = State(yaw=10, hue=120, patch_grid=3)
        assert tab.top(1) == exact_top(colour_model(), state) != exact_top(colour_model(), State())
        assert np.array_equal(tab.pixels(), render(state))
        expect(tab["#models"]).not_to_contain_class("behind")

        # A change that is taken back, or refused, before its answer comes leaves no trace.
        gate.clear()
        tab.slide("yaw", 90)
        expect(tab["#models"]).to_contain_class("behind")
        tab["#undo"].click()
        tab.type("pitch", "900")
        gate.set()
        expect(tab["#notices"]).to_contain_text("from -90 to 90")
        assert np.array_equal(tab.pixels(), render(tab.state()))
        expect(tab["#models"]).not_to_contain_class("behind")


def test_what_needs_no_answer_does_not_wait_for_one(
    browser, gate, monkeypatch, without_export, tmp_path
):
    answer = Runner.__call__
    monkeypatch.setattr(Runner, "__call__", lambda *given: gate.wait() and answer(*given))
    gate.set()
    with opened(browser, gate, {"one": colour_model(), "two": colour_model()}) as tab:
        gate.clear()
        scene_follows(tab, yaw=5)
        tab["#pin"].click()
        scene_follows(tab, yaw=80)
        gate.set()
        expect(tab["#changes"]).to_have_attribute("aria-busy", "false")
        assert np.array_equal(tab.canvas("#pinned"), render(State(yaw=5)))

        gate.clear()
        scene_follows(tab, yaw=10, hue=120)
        expect(tab["#changes svg"].first).to_have_css("opacity", "0.4")

        tab.type("pitch", "900")
        expect(tab["#notices"]).to_contain_text("from -90 to 90")
        scene_follows(tab, roll=20, yaw=15, hue=125)
        state = State(roll=20, yaw=15, hue=125)

        kept = set(tray.kept())
        with tab.page.expect_response("**/tray/keep"):
            tab["#keep"].click()
        (name,) = set(tray.kept()) - kept
        for data in (tray.read(name), tab.export(tmp_path / "frame.png").read_bytes()):
            frame = decode_frame(data, "It")
            assert frame.state == state and np.array_equal(frame.pixels, render(state))
        tray.remove(name)

        gate.set()
        assert tab.state() == state


def test_a_model_answers_on_torch_until_its_export_ends(browser, gate, monkeypatch, resnet):
    runners, speed_up = [], FastPaths._speed_up

    def held(paths, shown, *rest):
        runners.append(shown())
        gate.wait()
        speed_up(paths, shown, *rest)

    monkeypatch.setattr(FastPaths, "_speed_up", held)
    monkeypatch.setattr("perturber.ui.models.pool.is_exported", lambda _: False)
    with opened(browser, gate, ["resnet18", "resnet18"]) as tab:
        expect(tab["#status"]).to_contain_text("Speeding up ResNet-18")
        assert tab.top(1) == exact_top(resnet, State()) and runners[0].on_torch
        expect(tab["#model-1 .slower"]).to_be_hidden()
        gate.set()
        expect(tab["#status"]).to_be_hidden()
        tab.slide("yaw", 0)
        assert tab.top(1) == exact_top(resnet, State(yaw=0)) and not runners[0].on_torch


@pytest.mark.parametrize("arrives", ["inception-v1", "resnet18", "nothing"])
def test_the_page_is_live_and_shows_the_progress_during_a_download(
    browser, gate, monkeypatch, inception, resnet, without_export, arrives
):
    find = weights.find

    def download(base):
        with reported(base.name) as report:
            report(1, 4)
            gate.wait()
        if base.name not in (arrives, "local-contours"):
            raise PerturberError(f"The weights of {base.name} could not be downloaded.")
        return find(base)

    monkeypatch.setattr(weights, "find", lambda _: None)
    monkeypatch.setattr(weights, "fetch", download)
    with opened(browser, gate, wait=False) as tab:
        expect(tab["#status"]).to_contain_text("Downloading Inception V1")
        expect(tab["#status progress"]).to_have_attribute("value", "0.25")
        scene_follows(tab, yaw=10)
        gate.set()
        if arrives != "inception-v1":
            expect(tab[".notice:not(.passing)"]).to_contain_text("inception-v1 could not be")
        if arrives == "nothing":
            tab["#model-1 .model-name"].select_option("resnet18")
            expect(tab["#notices .problem"]).to_contain_text("resnet18 could not")
            assert np.array_equal(tab.canvas(), render(State(yaw=10)))
            for row in (1, 2):
                tab[f"#model-{row} .model-name"].select_option("local-contours")
                tab.settle()
            assert tab.top(2) == exact_top("local-contours", State(yaw=10))
        else:
            assert tab.top(1) == exact_top(arrives, State(yaw=10))
            expect(tab["#model-1 .model-name"]).to_have_value(arrives)


def test_a_plot_opens_at_once_and_says_what_it_waits_for(browser, gate, gated_models):
    with opened(browser, gate, {"one": colour_model(), "two": colour_model()}) as tab:
        for hue in (60, 120):  # The first plot, and one that replaces it.
            tab.settle()
            gate.clear()
            scene_follows(tab, hue=hue)
            tab.page.evaluate("document.querySelector('[data-factor=yaw] .plot').click()")
            expect(tab["#sweep-status"]).to_be_visible()
            expect(tab["#sweep-status"]).to_have_text("Waiting for the models…")
            gate.set()
            expect(tab["#sweep-status"]).to_contain_text("Click", timeout=60_000)
