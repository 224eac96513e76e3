"""What the server lets go of. The start freezes the collector's view, so no cycle may hold it."""

import gc
import weakref
from contextlib import closing

import pytest

from perturber.ui.server import playground
from perturber.ui.server.access import Access
from perturber.ui.server.listening import listen
from perturber.ui.view import Row


@pytest.fixture
def without_the_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("is_warm", [False, True])
def test_the_first_screens_models_go_once_others_are_shown(
    is_warm, monkeypatch, inception, resnet, without_the_collector
):
    monkeypatch.setattr("perturber.ui.models.pool.is_exported", lambda _: is_warm)
    with listen("127.0.0.1", 0) as listener:
        access = Access.of(listener, "127.0.0.1", [], "")
        pool = playground.prepare(listener, access, [], None, None)._pool
    with closing(pool):
        pool.loader.submit(int).result()
        first = [
            weakref.ref(held)
            for model in pool._last_shown
            for held in (
                model.run,
                pool.model(model.name),
                pool.approximations.prepare(model).result(),
            )
            if held is not None
        ]
        pool.displayed([Row(model="resnet18"), Row(model="resnet18-adversarial")])
        assert len(first) >= 4
        assert not any(held() for held in first)
