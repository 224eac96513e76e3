import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from scipy.signal import lfilter
from torch import nn

import perturber
from perturber import PerturberError, State
from perturber.attacks.frame_attack import Attack, Goal
from perturber.errors import suggestion
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.loading import deltas
from perturber.nets.loading.by_name import known_models, load_for_use
from perturber.nets.loading.variants import Variant, imagenet_variants, shipped
from perturber.train.figures import table
from perturber.train.recipe import LONG_RECIPES
from tools.make_variant_sheets import gradients, smoothness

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


@pytest.mark.parametrize("name", ["resnet18", "resnet18-adversarial-v2"])
def test_a_fine_tune_that_a_built_in_name_hides_gets_a_note(name, folder, monkeypatch, caplog):
    monkeypatch.chdir(folder.parent)
    perturber.load_model(name)
    assert not caplog.text
    folder.rename(name)
    assert perturber.load_model(f"./{name}@7").source == str(folder.with_name(f"{name}@7"))
    assert not caplog.text
    perturber.load_model(name)
    assert f"give ./{name}." in caplog.text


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


def test_the_start_of_a_name_suggests_a_model_of_that_family():
    known = known_models()
    starts = {name[:i] for name in known for i, letter in enumerate(name) if letter == "-"}
    assert "resnet50" in starts - known.keys()
    for start in starts - known.keys():
        with pytest.raises(PerturberError, match=f"Did you mean '{start}-"):
            perturber.load_model(start)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ResNet-50", "resnet50-standard"),
        ("resnet50-", "resnet50-standard"),
        ("resnet18-adv", "resnet18-adversarial"),
        ("resnet-18", "resnet18"),
    ],
)
def test_a_suggestion_ignores_hyphens_and_takes_the_shortest_name(typed, meant):
    with pytest.raises(PerturberError, match=f"Did you mean '{meant}'"):
        perturber.load_model(typed)


@pytest.mark.parametrize("typed", ["", "r"])
def test_too_few_letters_suggest_nothing(typed):
    assert suggestion(typed, ["-y", *known_models()]) == ""


def test_a_delta_refuses_a_base_that_was_trained_further(folder, resnet):
    with pytest.raises(PerturberError, match="trained on other weights"):
        deltas.merge(deltas.read(Variant(folder).checkpoint(7)), perturber.load_model(str(folder)))


@pytest.mark.parametrize(("is_v2", "most_bytes"), [(False, 40e6), (True, 45e6)])
def test_the_shipped_variants_leave_the_wheel_under_100_mb(is_v2, most_bytes):
    folders = [its.folder for name, its in shipped().items() if name.endswith("-v2") == is_v2]
    files = [path for folder in folders for path in folder.iterdir()]
    assert 0 < sum(path.stat().st_size for path in files) < most_bytes


def test_no_two_models_share_a_title_in_the_menu():
    titles = [info.title for info in known_models().values()]
    assert len(set(titles)) == len(titles)


@pytest.mark.parametrize("name", imagenet_variants())
def test_a_shipped_variant_has_checkpoints_a_headline_and_a_true_card(name):
    variant, info = shipped()[name], known_models()[name]
    run, card = variant.run(), (variant.folder / "README.md").read_text("utf-8")
    assert name.removesuffix("-v2") == f"{info.base}-{run['recipe']['kind']}"
    assert len(info.steps) >= 5
    assert (info.steps[0], info.steps[-1]) == (0, run["recipe"]["steps"])
    assert not deltas.read(variant.checkpoint(0)).changes
    assert len(info.about) <= 60
    assert table(variant.figures()) in card
    assert f"--steps {info.steps[-1]} --blend {run['blend']:g} -o runs/{name}\n" in card


@pytest.mark.parametrize("name", [name for name in shipped() if name.endswith("-v2")])
def test_the_long_recipe_is_the_one_that_trained_each_v2(name):
    """Otherwise the command on its card would make another model."""
    variant = shipped()[name]
    trained = variant.run()["recipe"]
    recipe = replace(LONG_RECIPES[trained["kind"]], steps=trained["steps"])
    assert trained.items() <= json.loads(json.dumps(asdict(recipe))).items()
    assert "--recipe long" in (variant.folder / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in shipped() if name.endswith("adversarial-v2")])
def test_longer_adversarial_training_gives_smoother_gradients(name, inception, resnet):
    names = known_models()[name].base, name.removesuffix("-v2"), name
    base, short, long = (
        np.mean([smoothness(pixels) for _, pixels in gradients(load_for_use(its))]) for its in names
    )
    assert base < short < long


@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_smoothness_is_the_correlation_of_neighbours(kept):
    noise = np.random.default_rng(0).normal(size=(200, 200, 3))
    for axis in (0, 1):
        noise = lfilter([1], [1, -kept], noise, axis)
    assert smoothness(noise + np.array([0, 50, 100])) == pytest.approx(kept, abs=0.02)


@pytest.mark.parametrize("yaw", [-30, 20, 60])
def test_an_attack_that_makes_the_dog_a_cat_leaves_the_adversarial_model_a_dog(inception, yaw):
    cat = inception.labels.find("Egyptian cat")
    attack = Attack(inception, State(object="dog", yaw=yaw), Goal(cat, "linf", 8))
    assert attack.first.top(1)[0].index in DOGS
    for _ in range(10):
        attack = attack.after_step()
    assert attack.answer.top(1)[0].index == cat
    frame = torch.from_numpy(as_batch(perturber.render(attack.state)))
    for name in ("inception-v1-adversarial", "inception-v1-adversarial-v2"):
        assert int(perturber.load_model(name)(frame).argmax()) in DOGS
