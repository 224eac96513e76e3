"""Fine-tuning users' networks of every kind, loading the result, and taking it out again."""

import json
import shutil
import sys

import numpy as np
import onnxruntime
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torchvision import models as torchvision_models
from torchvision import transforms

import perturber
from perturber import PerturberError
from perturber.nets.loading import by_name, starts
from perturber.nets.loading.variants import Variant
from perturber.train.trainer import Trainer
from perturber.ui.models.pool import ModelPool
from perturber.ui.view import Row
from tests import torchscript

CLASSES = ["blue", "green", "red"]
OLD = ["a", "b", "c", "d", "e"]
MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.25, 0.3]
QUICK = {"steps": 2, "batch": 2, "compare": False}
FRAMES = torch.rand(2, 3, 224, 224, generator=torch.Generator().manual_seed(0))
NET = """from torch import nn
def build(num_classes):
    return nn.Sequential(nn.Conv2d(3, 6, 3, 2), nn.BatchNorm2d(6), nn.ReLU(),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, num_classes))
"""
_VIT = {"img_size": 32, "patch_size": 8, "embed_dim": 16, "depth": 1, "num_heads": 2}


def small(count, *last, channels=3):
    features = nn.Conv2d(channels, 6, 3, 2), nn.BatchNorm2d(6), nn.ReLU(), nn.AdaptiveAvgPool2d(1)
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(6, count), *last)


def with_narrow_hidden_layer(count):
    return small(len(OLD), nn.Tanh(), nn.Linear(len(OLD), count))


def with_shared_weights(count):
    network = small(6, nn.Linear(6, 6), nn.Linear(6, count))
    network[6].weight = network[5].weight
    return network


def with_convolution_last(count):
    layers = nn.Conv2d(3, 6, 3, 2), nn.GroupNorm(2, 6), nn.ReLU(), nn.Conv2d(6, count, 3)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


ARCHITECTURES = {
    "timm's ViT": lambda n: timm.create_model("vit_tiny_patch16_224", num_classes=n, **_VIT),
    "two heads": lambda n: timm.create_model(
        "deit_tiny_distilled_patch16_224", num_classes=n, **_VIT
    ),
    "ConvNeXt": lambda n: timm.create_model(
        "convnext_atto", num_classes=n, depths=(1, 1, 1, 1), dims=(8, 8, 8, 8), ls_init_value=1
    ),
    "torch's attention": lambda n: torchvision_models.VisionTransformer(
        32, 8, 1, 2, 16, 16, num_classes=n
    ),
    "Swin": lambda n: torchvision_models.SwinTransformer(
        [4, 4], 8, [1, 1], [1, 1], [4, 4], num_classes=n
    ),
    "softmax": lambda n: small(n, nn.Softmax(1)),
    "grey": lambda n: small(n, channels=1),
    "narrow hidden layer": with_narrow_hidden_layer,
    "shared weights": with_shared_weights,
    "convolution last": with_convolution_last,
}


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def wrapped(network, labels=OLD, **options):
    return perturber.wrap(
        network, **{"mean": 0.5, "std": 0.25, "size": 32} | options, labels=labels
    )


@pytest.fixture
def described(tmp_path):
    """A checkpoint of the user's own class, with batch statistics that matter."""
    (home := tmp_path / "home").mkdir()
    (home / "net.py").write_text(NET)
    network = small(len(OLD))
    network(torch.randn(8, 3, 32, 32) * 3 + 1)
    torch.save(network.state_dict(), home / "best.pt")
    keys = {"architecture": "net.py:build", "weights": "best.pt", "labels": OLD, "size": 32}
    lines = (
        f"{key} = {json.dumps(its)}" for key, its in (keys | {"mean": MEAN, "std": STD}).items()
    )
    (home / "model.toml").write_text("\n".join(lines))
    return home / "model.toml"


def as_its_record_says(record, pixels):
    """The input, made with torchvision alone."""
    fed = record["input"]
    steps = [
        transforms.ToTensor(),
        transforms.Resize(fed["resize"], transforms.InterpolationMode(fed["interpolation"])),
        transforms.CenterCrop(fed["size"]),
        transforms.Grayscale() if fed["channels"] == "grey" else nn.Identity(),
        lambda image: fed["scale"] * (image.flip(0) if fed["channels"] == "bgr" else image),
        transforms.Normalize(fed["mean"], fed["std"]),
    ]
    return transforms.Compose(steps)(Image.fromarray(pixels))[None]


def ours_and_record(made, path):
    made.export(path)
    pixels = perturber.render(perturber.State())
    with torch.no_grad():
        logits = made.model(transforms.ToTensor()(pixels)[None])
    record = json.loads(path.with_name(f"{path.name}.json").read_text())
    return logits, record, as_its_record_says(record, pixels)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_it_learns_new_classes_and_loads_into_its_plain_architecture(colours, tmp_path, name):
    build, before = ARCHITECTURES[name], wrapped(ARCHITECTURES[name](len(OLD)))
    kept = before.digest()
    made = perturber.finetune("labels", before, colours, tmp_path / "run", **QUICK)
    assert (made.model.labels, before.digest()) == (CLASSES, kept)

    first, last = perturber.load_model(made.before).state_dict(), made.model.state_dict()
    matrices = [key for key in first if key.endswith("weight") and first[key].ndim > 1]
    still = [key for key in matrices if torch.equal(first[key], last[key])]
    assert still == (["network.5.weight", "network.6.weight"] if "shared" in name else [])

    logits, record, fed = ours_and_record(made, tmp_path / "out.pt")
    plain = build(len(record["labels"])).eval()
    plain.load_state_dict(torch.load(tmp_path / "out.pt", weights_only=True), strict=True)
    shares = plain(fed) if record["output"]["gives"] == "probabilities" else plain(fed).softmax(1)
    assert torch.allclose(shares, logits.softmax(1), atol=2e-3)


def test_the_last_layer_is_fitted_before_the_first_step(described, colours, tmp_path):
    made = perturber.finetune("labels", described, colours, tmp_path / "run", **QUICK)
    first = perturber.load_model(made.before)
    assert torch.equal(first.network[0].weight, perturber.load_model(described).network[0].weight)
    for path in colours.glob("*/*"):
        image = transforms.ToTensor()(Image.open(path).resize((224, 224)))
        assert first.labels[first(image[None]).argmax()] == path.parent.name


@pytest.mark.parametrize("kind", ["robust", "adversarial", "stylized"])
def test_a_transformers_folder_takes_every_kind(colours, tmp_path, kind):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    sizes |= {"intermediate_size": 8, "image_size": 32, "initializer_range": 0.2}
    config = transformers.ViTConfig(id2label=dict(enumerate(CLASSES)), **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path / "vit")
    processor = transformers.ViTImageProcessor(size=36, do_center_crop=True, crop_size=32)
    processor.save_pretrained(tmp_path / "vit")
    own = {"robust": {"only": "fog"}, "stylized": {"styles": colours}}.get(kind, {})
    name = f"hf/{tmp_path / 'vit'}"
    made = perturber.finetune(kind, name, colours, tmp_path / "run", **QUICK, **own)
    start = perturber.load_model(name)
    assert made.model.base == start.base
    assert torch.equal(perturber.load_model(made.before)(FRAMES), start(FRAMES))
    assert not torch.allclose(made.model(FRAMES), start(FRAMES), atol=1e-4)

    logits, _, fed = ours_and_record(made, tmp_path / "out.safetensors")
    plain = transformers.ViTForImageClassification(config).eval()
    plain.load_state_dict(load_file(tmp_path / "out.safetensors"), strict=True)
    assert torch.allclose(plain(fed).logits, logits, atol=1e-3)


def test_a_built_in_resnet_loads_into_torchvisions(resnet, colours, tmp_path, monkeypatch):
    monkeypatch.setattr("perturber.train.finetune._MEASURED_SAMPLES", 2)
    for name in CLASSES[:2]:
        (tmp_path / "photos" / name).mkdir(parents=True)
        shutil.copy(colours / name / "0.png", tmp_path / "photos" / name)
    made = perturber.finetune("labels", resnet, tmp_path / "photos", tmp_path / "run", **QUICK)
    assert (Variant(made.folder).start().source, made.model.base) == ("resnet18", "resnet18")
    logits, record, fed = ours_and_record(made, tmp_path / "out.pth")
    assert (record["labels"], record["input"]["mean"]) == (CLASSES[:2], [0.485, 0.456, 0.406])
    plain = torchvision_models.resnet18(num_classes=2).eval()
    plain.load_state_dict(torch.load(tmp_path / "out.pth"), strict=True)
    assert torch.allclose(plain(fed), logits, atol=1e-3)


def test_the_onnx_file_answers_in_plain_onnxruntime(run, described, colours, tmp_path):
    made = perturber.finetune("labels", described, colours, tmp_path / "run", **QUICK)
    logits, record, fed = ours_and_record(made, path := tmp_path / "out.onnx")
    session = onnxruntime.InferenceSession(path)
    batch = {record["input"]["name"]: fed.repeat(3, 1, 1, 1).numpy()}
    (found,) = session.run([record["output"]["name"]], batch)
    assert np.allclose(found, logits.repeat(3, 1), atol=1e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["perturber"]) == record
    assert sys.prefix.encode() not in path.read_bytes()

    toml = f"weights = 'out.onnx'\nlabels = {CLASSES}\nmean = 0\nstd = 1"
    (tmp_path / "out.toml").write_text(toml)
    for command in (["finetune", "robust", "--images", colours], ["export", "model"]):
        status, _, error = run(*command, "--model", tmp_path / "out.toml", "-o", tmp_path / "x.pt")
        assert status == 1 and "is an ONNX file" in error
    assert not (tmp_path / "x.pt").exists()


@pytest.mark.parametrize(
    ("count", "last", "outputs"), [(2, [], 1), (2, [nn.Sigmoid()], 1), (3, [], 3)]
)
def test_one_logit_stays_one_for_two_classes(colours, tmp_path, count, last, outputs):
    for name in CLASSES[:count]:
        shutil.copytree(colours / name, tmp_path / "photos" / name)
    model = wrapped(small(1, *last), ["cracked"], threshold=0.3)
    made = perturber.finetune("labels", model, tmp_path / "photos", tmp_path / "run", **QUICK)
    assert len(made.model.network[5].weight) == outputs
    for path in (tmp_path / "photos").glob("*/1.png"):
        image = transforms.ToTensor()(Image.open(path).resize((224, 224)))
        assert made.model.labels[made.model(image[None]).argmax()] == path.parent.name


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: wrapped(small(8), None, task="embedding"), "has the task embedding"),
        (lambda: wrapped(small(1, nn.Sigmoid()), ["yes"]), "since it ends in a sigmoid"),
        (lambda: wrapped(small(10, nn.AvgPool1d(2))), "does not end in a linear layer"),
        (lambda: wrapped(torchscript.script(small(5))), "no linear layers or convolutions"),
        (lambda: wrapped(small(5), task="labels"), "has independent labels"),
        (lambda: small(5), "through perturber.wrap"),
    ],
)
def test_what_cannot_be_taught_is_refused_and_leaves_nothing(colours, tmp_path, model, message):
    with pytest.raises(PerturberError, match=message):
        perturber.finetune("labels", model(), colours, tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()


@pytest.fixture
def mended(described, colours):
    taught = perturber.finetune("labels", described, colours, described.parent / "taught", **QUICK)
    folder = described.parent / "mended"
    return perturber.finetune("robust", taught.model, colours, folder, only="fog", **QUICK)


def test_a_fine_tune_of_a_fine_tune_moves_with_its_starts(mended, colours, tmp_path):
    home, wanted = mended.folder.parent, mended.model(FRAMES)
    taught = perturber.load_model(home / "taught")
    assert torch.equal(perturber.load_model(mended.before)(FRAMES), taught(FRAMES))
    assert by_name.runs_code(str(mended.folder))

    alone = shutil.copytree(mended.folder, tmp_path / "far" / "away")
    assert torch.equal(perturber.load_model(alone)(FRAMES), wanted)
    moved = home.rename(tmp_path / "moved")
    assert torch.equal(perturber.load_model(moved / "mended")(FRAMES), wanted)
    perturber.finetune("robust", moved / "taught", colours, moved / "mended", only="fog", **QUICK)
    with pytest.raises(PerturberError, match=r"holds only its changes to .*taught@2, which does"):
        perturber.load_model(alone)


def test_a_start_that_has_changed_is_refused(mended, described):
    torch.save(small(len(OLD)).state_dict(), described.with_name("best.pt"))
    with pytest.raises(PerturberError, match=r"trained from other weights than .*model\.toml"):
        perturber.load_model(mended.folder)


def test_a_fine_tune_in_the_place_of_its_start_is_refused(mended):
    shutil.rmtree(taught := mended.folder.with_name("taught"))
    with pytest.raises(PerturberError, match="lies where its own start should be"):
        perturber.load_model(mended.folder.rename(taught))


def test_the_page_has_its_checkpoints_and_the_starts_neurons(mended, described, without_export):
    names = [str(described), str(mended.folder)]
    pool = ModelPool(names)
    assert pool.info(names[1]).steps == (0, 1, 2)
    first, second = pool.displayed([Row(model=names[0]), Row(model=f"{names[1]}@1")])
    pool.close()
    assert (first.base, first.layer, first.labels) == (second.base, second.layer, OLD)
    assert second.labels == CLASSES


def test_a_wrapped_module_is_given_again_in_a_later_process(colours, tmp_path, monkeypatch):
    model = wrapped(small(3), CLASSES)
    made = perturber.finetune("adversarial", model, colours, tmp_path, **QUICK)
    wanted = made.model(FRAMES)
    monkeypatch.delitem(starts.handed_over, model.digest())
    with pytest.raises(PerturberError, match="Give that module again"):
        perturber.load_model(tmp_path)
    with pytest.raises(PerturberError, match="other weights than that module"):
        perturber.load_model(tmp_path, start=wrapped(small(3), CLASSES))
    assert torch.equal(perturber.load_model(tmp_path, start=model)(FRAMES), wanted)
    assert perturber.load_model(f"{tmp_path}@0").base == made.model.base != ""


@pytest.mark.parametrize("kind", ["labels", "robust"])
def test_a_stopped_run_resumes_to_the_same_weights(colours, tmp_path, monkeypatch, capsys, kind):
    def train(folder, **changes):
        options = {"steps": 8, "batch": 2, "compare": False} | changes
        options = {"only": "shot_noise,rotate"} | options if kind == "robust" else options
        return perturber.finetune(kind, model, colours, tmp_path / folder, **options)

    def learn_or_stop(trainer, batch):
        if trainer.step == 5:
            raise KeyboardInterrupt
        return learn(trainer, batch)

    model, learn = wrapped(small(3), CLASSES), Trainer.learn
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "learn", learn_or_stop)
        train("broken")
    with pytest.raises(PerturberError, match=r"other perturbations|mirrors was True"):
        train("broken", **{"only": "fog"} if kind == "robust" else {"mirror": False})
    resumed, whole = train("broken"), train("whole")
    assert "Resuming at step 4 of 8" in capsys.readouterr().err
    moved = whole.model(FRAMES) - perturber.load_model(whole.before)(FRAMES)
    assert (resumed.model(FRAMES) - whole.model(FRAMES)).norm() < 0.05 * moved.norm()


def test_an_exports_record_is_as_the_sample_of_version_1(run, samples, tmp_path):
    model = samples / "finetune-v3" / "taught"
    assert run("export", "model", "--model", model, "-o", tmp_path / "a.pt")[0] == 0
    paths = tmp_path / "a.pt.json", samples / "exported-model-v1.json"
    assert json.loads(paths[0].read_text()) == json.loads(paths[1].read_text())


def test_the_stored_sample_of_version_3_answers_as_it_did(samples):
    model = perturber.load_model(samples / "finetune-v3" / "taught")
    wanted = json.loads((samples / "finetune-v3" / "logits.json").read_text())
    ramp = torch.linspace(0, 1, 3 * 224 * 224).view(1, 3, 224, 224)
    assert model.labels == CLASSES
    assert model(ramp)[0].tolist() == pytest.approx(wanted, abs=1e-2)
    assert len(Variant(samples / "finetune-v3" / "taught").trained_on()) == 22
