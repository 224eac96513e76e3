from types import SimpleNamespace

from perturber.ui import backstage


def test_a_job_waits_for_as_long_as_frames_keep_coming(monkeypatch):
    clock = SimpleNamespace(now=10.0, frames=3)

    def sleep(seconds):
        clock.now += seconds
        if clock.frames:
            clock.frames -= 1
            pool.give_way()

    monkeypatch.setattr(
        backstage, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep)
    )
    with backstage.Backstage() as pool:
        assert pool.submit(lambda: clock.frames).result() == 3
        pool.give_way()
        assert pool.submit(lambda: clock.frames).result() == 0
