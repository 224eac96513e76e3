"""A map leaves nothing of its forward pass behind."""

import gc
import weakref

import pytest

import perturber
from perturber.explain.attribution.methods import METHODS
from tests.tiny_models import colour_model


@pytest.mark.parametrize("method", METHODS)
def test_no_activation_outlives_its_map(method):
    model, outputs = colour_model(), []
    model.network.same[0].register_forward_hook(
        lambda _layer, _inputs, output: outputs.append(weakref.ref(output))
    )
    perturber.attribute(model, perturber.State(), method=method)
    gc.collect()
    assert outputs and all(output() is None for output in outputs)
