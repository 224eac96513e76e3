import numpy as np
import pytest
from PIL import Image

import perturber
from perturber.labels import imagenet
from perturber.model_set import ModelSet
from perturber.nets.runner import ModelOutput
from perturber.state import DEFAULT
from tests.tiny_models import colour_model


@pytest.fixture(scope="package")
def awkward_image(tmp_path_factory):
    """A spreadsheet would run its name, a page would draw it, and a shell would split it."""
    path = tmp_path_factory.mktemp("images") / "=1+1, <b>'$x'.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)).save(path)
    return path


@pytest.fixture
def contents():
    def read(folder):
        files = (path for path in folder.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    return read


@pytest.fixture
def on_torch(monkeypatch):
    """For a tiny model, an export would take longer than the study."""
    monkeypatch.setattr(ModelSet, "of", ModelSet.on_torch)


@pytest.fixture
def made_up(monkeypatch, on_torch):
    """Runs a study on models that are functions from a state to logits, or to one class."""

    def study(name, labels=None, state=DEFAULT, settings=None, **answers):
        labels = labels or imagenet.labels()

        def on_states(models, states):
            for state in states:
                said = [answer(state) for answer in answers.values()]
                logits = [
                    1.0 * (np.arange(len(labels)) == x) if np.isscalar(x) else x for x in said
                ]
                pairs = zip(models.tasks, logits, strict=True)
                yield [ModelOutput(task.answer(np.array(x, float)), {}) for task, x in pairs]

        monkeypatch.setattr(ModelSet, "on_states", on_states)
        model = colour_model(labels, lambda means: means[:, :1].expand(-1, len(labels)))
        return perturber.study(name, dict.fromkeys(answers, model), state=state, **settings or {})

    return study
