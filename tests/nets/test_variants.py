import json
import shutil

import pytest
import torch
from torch import nn

import perturber
from perturber import PerturberError, State
from perturber.attacks.frame_attack import Attack, Goal
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.loading import deltas
from perturber.nets.loading.by_name import known_models
from perturber.nets.loading.variants import Variant, imagenet_variants, shipped
from perturber.train.figures import table

DOGS = range(151, 269)


@pytest.fixture
def folder(samples, resnet, tmp_path):
    """A fine-tune of ResNet-18 whose step 7 adds 2 to every logit, at a blend of a half."""
    variant = Variant(tmp_path / "me@home")
    shifted = {"network.fc.bias": {"shift": torch.full((1000,), 2.0)}}
    for step, changes in [(0, {}), (7, shifted)]:
        delta = deltas.Delta("resnet18", changes, deltas.fingerprint(resnet))
        deltas.write(delta, variant.checkpoint(step))
    shutil.copy(samples / "finetune-v1" / "run.json", variant.folder)
    return variant.folder


def test_version_1_folders_are_still_read(samples):
    variant, layer = Variant(samples / "finetune-v1"), nn.Linear(2, 2)
    layer.weight.data, layer.bias.data = torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([0.0, 1])
    model = Classifier("tiny", layer, [0] * 3, [1] * 3, {})
    assert variant.steps() == (0, 1)
    assert variant.headline() == "top-1 75%, 25% under PGD at 1/255"
    deltas.merge(deltas.read(variant.checkpoint(1)), model, variant.run()["blend"])
    assert torch.allclose(layer.weight, torch.tensor([[2, 2.5], [2, 5]]))
    assert layer.bias.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "newer"), ({"format": "x"}, "damaged"), ({"blend": "all"}, "from 0 to 1")],
)
def test_a_run_that_cannot_be_understood_is_refused(samples, tmp_path, change, message):
    run = Variant(samples / "finetune-v1").run()
    (tmp_path / "run.json").write_text(json.dumps(run | change))
    with pytest.raises(PerturberError, match=message):
        Variant(tmp_path).run()


@pytest.mark.parametrize(("suffix", "shift"), [("", 1), ("@7", 1), ("@0", 0)])
def test_a_folder_loads_at_its_newest_or_the_named_step(folder, resnet, suffix, shift):
    model = perturber.load_model(f"{folder}{suffix}")
    assert (model.name, model.base) == (f"{folder}{suffix}", "resnet18")
    assert torch.allclose(model.network.fc.bias, resnet.network.fc.bias + shift, atol=1e-6)


def test_steps_that_do_not_exist_are_explained(folder):
    with pytest.raises(PerturberError, match=r"no checkpoint '8'\. Choose from 0, 7"):
        perturber.load_model(f"{folder}@8")
    with pytest.raises(PerturberError, match="only fine-tunes have checkpoints"):
        perturber.load_model("resnet18@7")


def test_a_delta_refuses_a_base_that_was_trained_further(folder, resnet):
    with pytest.raises(PerturberError, match="trained on other weights"):
        deltas.merge(deltas.read(Variant(folder).checkpoint(7)), perturber.load_model(str(folder)))


def test_the_shipped_variants_fit_in_40_mb():
    files = [path for variant in shipped().values() for path in variant.folder.iterdir()]
    assert 0 < sum(path.stat().st_size for path in files) < 40e6


@pytest.mark.parametrize("name", imagenet_variants())
def test_a_shipped_variant_has_checkpoints_a_headline_and_a_true_card(name):
    variant, info = shipped()[name], known_models()[name]
    run, card = variant.run(), (variant.folder / "README.md").read_text("utf-8")
    assert name == f"{info.base}-{run['recipe']['kind']}"
    assert len(info.steps) >= 5
    assert (info.steps[0], info.steps[-1]) == (0, run["recipe"]["steps"])
    assert not deltas.read(variant.checkpoint(0)).changes
    assert len(info.about) <= 60
    assert table(variant.figures()) in card
    assert f"--steps {info.steps[-1]} --blend {run['blend']:g} " in card


@pytest.mark.parametrize("yaw", [-30, 20, 60])
def test_an_attack_that_makes_the_dog_a_cat_leaves_the_adversarial_model_a_dog(inception, yaw):
    cat = inception.labels.find("Egyptian cat")
    attack = Attack(inception, State(object="dog", yaw=yaw), Goal(cat, "linf", 8))
    assert attack.first.top(1)[0].index in DOGS
    for _ in range(10):
        attack = attack.after_step()
    assert attack.answer.top(1)[0].index == cat
    frame = torch.from_numpy(as_batch(perturber.render(attack.state)))
    assert int(perturber.load_model("inception-v1-adversarial")(frame).argmax()) in DOGS
