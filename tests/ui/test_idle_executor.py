import asyncio
from concurrent.futures import CancelledError
from contextvars import copy_context
from threading import Event
from types import SimpleNamespace

import pytest

from perturber.ui.models import idle_executor


def a_tab():
    with idle_executor.as_one_tab():
        return copy_context()


@pytest.fixture
def stage(monkeypatch):
    """Time passes only while a job waits. Until `last_frame`, the `dragging` tabs get frames."""

    def sleep(seconds):
        stage.curtain.wait()
        stage.now += seconds
        for tab in stage.dragging if stage.now < stage.last_frame else ():
            tab.run(stage.pool.give_way)

    def start_of_a_job(tab):
        stage.curtain.clear()
        job = tab.run(stage.pool.submit, lambda: stage.now)
        stage.curtain.set()
        return job.result()

    def drag(*tabs, until=float("inf")):
        stage.dragging, stage.last_frame = [tab.copy() for tab in tabs], until
        for tab in tabs:
            tab.run(stage.pool.give_way)

    stage = SimpleNamespace(now=100.5, curtain=Event(), drag=drag, start_of_a_job=start_of_a_job)
    monkeypatch.setattr(
        idle_executor, "time", SimpleNamespace(monotonic=lambda: stage.now, sleep=sleep)
    )
    with idle_executor.IdleExecutor() as stage.pool:
        yield stage


def test_a_job_starts_at_once_where_nobody_drags(stage):
    assert stage.start_of_a_job(a_tab()) == 100.5


@pytest.mark.parametrize("the_tabs_own", [True, False])
def test_a_lone_tabs_drag_holds_up_its_jobs_and_the_servers(stage, the_tabs_own):
    stage.drag(tab := a_tab(), until=120)
    assert 120 < stage.start_of_a_job(tab if the_tabs_own else copy_context()) < 120.5


def test_a_tab_that_has_stopped_dragging_is_no_company(stage):
    stage.drag(a_tab())
    stage.now += 5
    stage.drag(tab := a_tab(), until=120)
    assert stage.start_of_a_job(tab) > 120


@pytest.mark.parametrize("drags_too", [True, False])
def test_another_tabs_drag_holds_up_a_job_for_half_a_second(stage, drags_too):
    other, tab = a_tab(), a_tab()
    stage.drag(other, *[tab] * drags_too)
    assert 100.9 < stage.start_of_a_job(tab) < 101.1


def test_a_dragging_tabs_job_does_not_hold_up_another_tabs_behind_it(stage):
    stage.drag(dragging := a_tab())
    dragging.run(stage.pool.submit, int)
    assert stage.start_of_a_job(a_tab()) < 101.1


def test_frames_that_never_pause_let_a_job_through(stage):
    stage.drag(tab := a_tab())
    assert 130 < stage.start_of_a_job(tab) < 132


def test_stopping_ends_a_wait(stage):
    stage.drag(a_tab())
    stage.pool.shutdown(wait=False, cancel_futures=True)
    with pytest.raises(CancelledError):
        stage.pool.wait_for_lull()


def test_jobs_give_way_for_as_long_as_a_frame_waits_for_its_model(stage):
    async def start_of_a_job_after(seconds):
        stage.now += seconds
        await asyncio.sleep(0.06)  # The loop runs its timers in order, however busy it is.
        return stage.start_of_a_job(copy_context())

    async def load():
        stage.drag()
        with stage.pool.giving_way():
            assert await start_of_a_job_after(5) > 105.5
        ended = stage.now
        assert await start_of_a_job_after(5) == ended + 5

    asyncio.run(load())
