import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given

from perturber import State, pipeline, render
from perturber.bench import EVERYTHING
from perturber.disk import store
from perturber.factors import Number
from perturber.perturb import STACK, overlay
from perturber.perturb.order import stage
from perturber.scene import compose, render_scene
from perturber.state import FACTORS, STIMULUS_FACTORS
from tests.strategies import states

# A new slider joins in at a third of its range, so that it needs no line here.
BUSY = {
    name: (int if factor.whole else float)(factor.low + (factor.high - factor.low) / 3)
    for name, factor in FACTORS.items()
    if isinstance(factor, Number)
} | EVERYTHING
BUSY |= {"flip": 1, "corruption": "fog"}


def forget_everything():
    for name, module in list(sys.modules.items()):
        if name.startswith(("perturber.pipeline", "perturber.scene.", "perturber.perturb.")):
            for value in vars(module).values():
                is_cached = hasattr(value, "cache_clear") and not isinstance(value, type)
                if is_cached and value.__name__ not in ("_read", "_pool"):
                    value.cache_clear()


@given(states)
def test_a_frame_is_8_bit_rgb_and_depends_on_its_state_alone(state):
    frame = render(state)
    assert (frame.shape, frame.dtype) == ((224, 224, 3), np.uint8)
    forget_everything()
    assert np.array_equal(render(state), frame)


def test_another_process_draws_the_same_bytes():
    program = (
        "import sys, perturber as p; "
        f"sys.stdout.buffer.write(p.render(p.State(**{BUSY})).tobytes())"
    )
    drawn = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert drawn.stdout == render(State(**BUSY)).tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
def test_a_forked_worker_can_render():
    render(State(yaw=1.5))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        frame = pool.apply_async(render, [State(yaw=2.5)]).get(timeout=120)
    assert np.array_equal(frame, render(State(yaw=2.5)))


def test_the_perturbations_defaults_leave_the_scene_bit_for_bit():
    idle = State(seed=5, frequency_sigma=9, occluder_x=0.1, occluder_y=0.9, attack_strength=4)
    idle = idle.replace(severity=5)
    assert np.array_equal(render(idle), render_scene(State()).pixels)


@pytest.mark.parametrize(
    "name",
    sorted(set(FACTORS) - {"photo", "fit", "renderer", "truth", "stimulus", *STIMULUS_FACTORS}),
)
def test_every_factor_has_an_effect_with_all_the_others_set(name):
    attack = store.hold(overlay.encode(np.full((224, 224, 3), 20)))
    state = State(**BUSY, attack=attack)
    reset = state.replace(**{name: getattr(State(), name)})
    assert not np.array_equal(render(state), render(reset))


def test_the_stages_run_in_the_documented_order():
    order = [
        "warp_picture",
        "adjust_colour",
        "apply_shader",
        "scale_bands",
        "shuffle_patches",
        "occlude",
        "corrupt",
        "add_noise",
        "fade_image",
        "add_overlay",
    ]
    assert [its.__name__ for its in STACK if its.__name__ in order] == order
    assert STACK[-1] is overlay.add_overlay, (
        "An attack's bound holds only if nothing comes after it."
    )
    state = State(**BUSY)
    frame = render_scene(state)
    for its, reads in zip(STACK, pipeline._READS, strict=True):
        frame = its(frame, *(getattr(state, factor) for factor in reads))
    assert np.array_equal(render(state), frame.pixels)


def test_two_stages_cannot_share_an_order():
    with pytest.raises(ValueError, match="adjust_colour has the order 10 already"):
        stage(order=10)(lambda frame: frame)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"noise": 0.1}, []),
        ({"background": "snow"}, []),
        ({"texture": 0.3}, ["shade"]),
        ({"light_azimuth": 10}, ["shade", "shadow_of"]),
        ({"pitch": 30}, ["rasterise", "shade", "shadow_of"]),
    ],
)
def test_only_the_steps_whose_inputs_changed_run_again(change, expected, monkeypatch):
    forget_everything()
    render(State())
    ran = []

    def noting(work):
        return lambda *arguments: ran.append(work.__name__) or work(*arguments)

    for name in ("rasterise", "shade", "shadow_of"):
        monkeypatch.setattr(compose, name, noting(getattr(compose, name)))
    render(State(**change))
    assert ran == expected


def test_changing_a_rendered_frame_does_not_change_the_next():
    render(State())[:] = 0
    assert render(State()).any()
