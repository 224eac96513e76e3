import os
import sys
import time

import pytest

from perturber import State, render
from perturber.nets.runner import Runner
from perturber.ui.models.model_threads import SLOW_SECONDS, ModelThreads
from tests.tiny_models import colour_model


def runner_after(pass_):
    model = colour_model()
    model.register_forward_pre_hook(lambda *_: pass_())
    runner = Runner(model, on_torch=True)
    runner(render(State()))
    return runner


def work():
    until = time.thread_time() + 1.1 * SLOW_SECONDS
    while time.thread_time() < until:
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="Only there has each thread a priority.")
def test_only_models_that_work_long_lose_priority_and_nothing_else_does():
    threads, usual = ModelThreads(1), os.nice(0)
    held_up, slow = runner_after(lambda: time.sleep(1.1 * SLOW_SECONDS)), runner_after(work)

    def niceness(*runners):
        first, second = threads.for_a_drag(runners)
        # As for a frame, the first thread starts the second.
        return first.submit(lambda: {os.nice(0), second.submit(os.nice, 0).result()}).result()

    assert niceness(held_up, slow) == {min(usual + 10, 19)}
    assert niceness(held_up, held_up) == {usual} == {os.nice(0)}
