import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import perturber
from tests.people.observers import Built
from tests.photo_sets import tinted


@pytest.fixture(scope="module", autouse=True)
def quickly():
    """No export to ONNX, and rough feature visualisations."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("perturber.nets.runner.Runner.speed_up", lambda *_: None)
        patch.setattr("perturber.explain.features.STEPS", 3)
        yield


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Red, green and blue ones, six of each."""
    folder = tinted(tmp_path_factory.mktemp("photos"), each=3)
    for path in [*folder.glob("*/*.png")]:
        Image.open(path).rotate(180).save(path.with_stem(f"{path.stem}-turned"))
    return folder


@pytest.fixture(scope="session")
def recognition(photos, tmp_path_factory):
    """Three practice trials, then 15 photos along three values among five catch trials."""
    folder = tmp_path_factory.mktemp("recognition")
    options = {"images": photos, "vary": "noise=0,0.3,0.9", "trials": 5, "practice": 3}
    return Built.of("recognition", folder, seed=1, participants=6, **options)


@pytest.fixture(scope="session")
def contours(tmp_path_factory):
    """Two practice trials, then two blocks of eight trials and a catch trial."""
    options = {"trials": 8, "practice": 2, "catch_trials": 1, "participants": 3}
    return Built.of("contours", tmp_path_factory.mktemp("c"), feedback=False, seed=3, **options)


@pytest.fixture(scope="session")
def patches(tmp_path_factory):
    """Unlabelled photos of 4 x 4 coloured squares."""
    folder, random = tmp_path_factory.mktemp("patches"), np.random.default_rng(0)
    for number in range(64):
        squares = random.integers(0, 128, (4, 4, 3)) + random.integers(0, 128, 3)
        picture = Image.fromarray(squares.astype(np.uint8)).resize((224, 224), Image.NEAREST)
        picture.save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="session")
def eight_neurons():
    """Its layer "2" is the second convolution, so an occlusion does change the response."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        first, second = nn.Conv2d(3, 6, 4, stride=8), nn.Conv2d(6, 8, 1)
        first.bias.data.zero_()
        second.bias.data.fill_(1)
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), *pool, nn.Linear(8, 3))
    return perturber.wrap(network, mean=0.5, std=0.2, labels=["a", "b", "c"])


@pytest.fixture(scope="session")
def explanation_tests():
    return {}


@pytest.fixture(params=["prediction", "intervention"])
def explanation(request, explanation_tests, patches, eight_neurons, tmp_path_factory):
    if (kind := request.param) not in explanation_tests:
        options = {"count": 3, "references": 2, "trials": 1, "practice": 1, "catch_trials": 2}
        explanation_tests[kind] = Built.of(
            kind,
            tmp_path_factory.mktemp(kind),
            images=patches,
            model=eight_neurons,
            seed=2,
            **options,
        )
    return explanation_tests[kind]
