"""Timing a frame against the bare forward passes. docs/speed.md gives the method."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from statistics import median
from typing import Any

import torch

from perturber.attacks.frame_attack import Attack, Goal
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.loading.by_name import load_model
from perturber.nets.onnx.graphs import graph_of
from perturber.nets.onnx.sessions import INPUT, open_session
from perturber.nets.threads import usable_cores
from perturber.pipeline import render
from perturber.state import DEFAULT, State
from perturber.ui.handlers.frame_reply import reply_to, shown_frame
from perturber.ui.messages.live import FrameRequest
from perturber.ui.models.pool import ModelPool
from perturber.ui.view import Row, View

MODELS = ("inception-v1", "resnet18")
_WARM_UP = 3
# Every factor that can be, away from its default, but for those of the picture, the corruption and
# occluder_share. A photo would replace the scene.
EVERYTHING = {
    "object": "cat", "up_axis": "-y", "pitch": 20, "roll": 170, "distance": 0.95, "pan_x": 0.02,
    "pan_y": -0.02, "shape_morph": 0.4, "texture_morph": 0.6, "texture": 0.8, "texture_blur": 1,
    "lighting": 0.8, "light_azimuth": 40, "light_elevation": 30, "shadow": 0.5,
    "background": "street", "background_blur": 2, "background_saturation": 0.5,
    "background_rotation": 20, "alpha": 0.9, "hue": 30, "saturation": 0.8,
    "shader": "color = mix(color, color.bgr, amount);", "shader_amount": 0.3,
    "frequency_sigma": 2, "low_gain": 0.8, "high_gain": 1.4, "patch_grid": 3, "occluder_size": 0.2,
    "occluder_x": 0.3, "occluder_y": 0.6, "noise": 0.02, "seed": 1, "attack_strength": 0.8,
    "image_strength": 0.9,
}  # fmt: skip


class _Stopwatch:
    def __init__(self) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.times[name].append(1000 * (now - self._last))
        self._last = now

    def time(self, name: str, work: Callable[..., object], *arguments: object) -> None:
        started = self._last = time.perf_counter()
        work(*arguments)
        self._last = started
        self.lap(name)

    def median(self, name: str) -> float:
        return round(median(self.times[name][_WARM_UP:]), 2)


def bare_passes(models: list[Classifier]) -> Callable[[], object]:
    """The floor: each model's forward pass in ONNX Runtime, in turn and on every core."""
    feed = {INPUT: as_batch(render(DEFAULT))}
    sessions = [open_session(graph_of(model, []), usable_cores()) for model in models]
    return lambda: [session.run(None, feed) for session in sessions]


def measure(frames: int) -> dict[str, Any]:
    """Medians in milliseconds. Frames and floors take turns, so a busy spell hits all alike."""
    models = [load_model(name) for name in MODELS]
    batch = as_batch(render(DEFAULT))
    bare = bare_passes(models)
    watch, other = _Stopwatch(), _Stopwatch()

    with closing(ModelPool()) as pool:
        view = View(rows=(Row(model=MODELS[0]), Row(model=MODELS[1])))
        displayed = pool.displayed(view.rows)
        for model in displayed:  # Each waits for its export too.
            pool.approximations.prepare(model).result()
        attack = Attack(pool.model(MODELS[0]), DEFAULT, Goal(None, "linf", 8))
        everything = State(**EVERYTHING, attack=attack.after_step().state.attack)

        def answer(text: str, stages: _Stopwatch, quick: bool = False) -> None:
            asked = FrameRequest.checked(json.loads(text))
            stages.lap("decode")
            running = pool.model_set(displayed, quick)
            shown = shown_frame(asked.state, None)
            stages.lap("render")
            reply_to(shown, asked.view, displayed, running, stages.lap)

        def request(state: State, yaw: float) -> str:
            return FrameRequest(state=state.replace(yaw=yaw), view=view).model_dump_json()

        rounds = frames + _WARM_UP
        for number in range(rounds):
            yaw = -70 + 140 * (number + 0.5) / rounds
            watch.time("frame", answer, request(DEFAULT, yaw), watch)
            watch.time("floor", bare)
            other.time("frame", answer, request(everything, yaw), other)
            other.time("drag", answer, request(DEFAULT, -yaw - 0.1), other, True)
        # Torch's threads spin for a while after their work, so it is timed apart.
        for _ in range(min(frames, 15) + _WARM_UP):
            with torch.no_grad():
                watch.time("eager", lambda: [model(torch.from_numpy(batch)) for model in models])
            watch.time("attack", attack.after_step)

    stages = ("decode", "render", "models", "encode")
    return {
        "frame_ms": watch.median("frame"),
        "floor_ms": watch.median("floor"),
        "eager_ms": watch.median("eager"),
        "frame_over_floor": round(watch.median("frame") / watch.median("floor"), 2),
        "stages_ms": {stage: watch.median(stage) for stage in stages},
        "all_factors_frame_ms": other.median("frame"),
        "drag_frame_ms": other.median("drag"),
        "attack_step_ms": watch.median("attack"),
        "frames": frames,
        "cores": usable_cores(),
        "device": str(pool.model(MODELS[0]).device),
    }
