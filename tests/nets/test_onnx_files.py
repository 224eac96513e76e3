"""A user's ONNX file, against the torch network that it was exported from."""

import pickle

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import perturber
from perturber import PerturberError, State
from perturber.nets.classifier import as_batch
from perturber.nets.runner import Runner, respond_eagerly
from tests.onnx_models import USUAL, Net, described, export
from tests.photo_sets import COLOURS, tinted

FRAMES = np.stack([perturber.render(State(object=name)) for name in ("dog", "cat", "racecar")])
IMAGES = torch.from_numpy(as_batch(FRAMES))
FED = (IMAGES - 0.4) / 0.2
FREE_BATCH, FREE_SIZE = {"image": {0: "n"}}, {"image": {0: "n", 2: "h", 3: "w"}}


LOGITS = Net()(FED).detach()


@pytest.fixture
def load(tmp_path):
    def loading(network, example=FED[:1], free=None, **keys):
        file = export(tmp_path / "net.onnx", network, example, free)
        return perturber.load_model(described(file, **keys))

    return loading


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return described(export(tmp_path_factory.mktemp("onnx") / "net.onnx", Net()))


def from_last(images):
    return images.permute(0, 3, 1, 2)


LAST = FED[:1].permute(0, 2, 3, 1)
BYTES = {"scale": 255, "mean": 0, "std": 1}


@pytest.mark.parametrize(
    ("network", "example", "free", "keys"),
    [
        (Net(), FED[:1], None, {}),
        (Net(), FED[:2], None, {}),
        (Net(), FED[:1], FREE_SIZE, {"size": 224}),
        (Net(last=lambda z: z.reshape(1, -1)), FED[:1], FREE_BATCH, {}),
        (Net(last=torch.squeeze), FED[:1], None, {}),
        (Net(from_last), LAST, FREE_BATCH, {}),
        (Net(from_last), LAST, {"image": dict(enumerate("nhwc"))}, {"size": 224}),
        (Net(lambda x: (from_last(x).float() / 255 - 0.4) / 0.2), LAST.byte(), None, BYTES),
        (Net(lambda x: x.flip(1).float()), FED[:1].double(), None, {"channel_order": "bgr"}),
        (Net(last=lambda z: z.softmax(1)), FED[:1], None, {}),
        (Net(last=lambda z: z.exp() / z.exp().sum()), FED[:1], None, {}),
        (Net(last=lambda z: (z.argmax(1), z, z.softmax(1))), FED[:1], None, {}),
        (Net(last=lambda z: (-z, z)), FED[:1], None, {"output": 1}),
    ],
)
def test_it_answers_as_its_original(load, network, example, free, keys):
    model = load(network, example, free, **keys)
    assert torch.allclose(model(IMAGES).log_softmax(1), LOGITS.log_softmax(1), atol=1e-4)


def test_one_channel_and_a_size_come_from_the_graph(load):
    network = Net(channels=1)
    model = load(network, torch.zeros(1, 1, 32, 48))
    small = functional.interpolate(IMAGES, (32, 48), mode="bilinear", antialias=True)
    grey = torch.einsum("nchw,c->nhw", small, torch.tensor([0.299, 0.587, 0.114]))[:, None]
    assert torch.allclose(model(IMAGES), network((grey - 0.4) / 0.2), atol=1e-4)


def test_sigmoids_are_found_in_the_graph(load):
    sure = Net(last=lambda z: (40 * z).sigmoid())
    with pytest.raises(PerturberError, match=r'ends in a sigmoid.*task="labels"'):
        load(sure)
    assert (40 * LOGITS).max() > 20
    assert torch.allclose(load(sure, task="labels")(IMAGES), 40 * LOGITS, atol=1e-2)
    heads = Net(last=lambda z: torch.cat([z[:, :1].sigmoid(), z[:, 1:].sigmoid()], 1))
    assert torch.allclose(load(heads, task="labels")(IMAGES), LOGITS, atol=1e-2)
    lone = load(Net(last=lambda z: z[:, 0].sigmoid()), labels=["red"], threshold=0.3)
    score = respond_eagerly(lone, FRAMES[0]).answer.score(lone.task.target("red"))
    assert score == pytest.approx(LOGITS[0, 0].sigmoid().item(), abs=1e-5)
    with pytest.raises(PerturberError, match="do not sum to one"):
        load(Net(last=lambda z: z.softmax(1)[:, :2]), labels=["a", "b"])


def test_an_embedding_and_a_mask_with_its_channels_last(load):
    assert torch.allclose(load(Net(), task="embedding", labels=None)(IMAGES), LOGITS, atol=1e-4)

    class Segmenter(Net):
        def forward(self, images):
            return self.maps(images)[3].permute(0, 2, 3, 1).softmax(3)

    shares = functional.interpolate(Net().maps(FED)[3], 224, mode="bilinear").softmax(1)
    model = load(Segmenter(from_last), LAST, task="mask")
    assert torch.allclose(model(IMAGES).softmax(1), shares, atol=1e-4)


def test_a_map_that_is_resized_after_its_sigmoid_is_still_a_probability(load):
    class Segmenter(Net):
        def forward(self, images):
            shares = self.maps(images)[3][:, :1].sigmoid()
            return functional.interpolate(shares, 224, mode="bilinear")

    model = load(Segmenter(), task="mask", labels=["dog"])
    assert torch.allclose(model(IMAGES).softmax(1)[:, 1:], Segmenter()(FED), atol=1e-4)


def test_its_maps_are_those_on_the_trunk_before_their_activations(plain):
    model = perturber.load_model(plain)
    stem, block, *branches = Net().maps(FED[:1])
    maps = respond_eagerly(model, FRAMES[0], list(model.taps)).maps
    assert list(maps) == ["stem.Conv", "Add", "Concat"]
    for (layer, ours), theirs in zip(
        maps.items(), [stem, block, torch.cat(branches, 1)], strict=True
    ):
        assert theirs.min() < 0
        assert model.is_rectified(layer)
        np.testing.assert_allclose(ours, theirs[0].detach(), atol=1e-4)


def test_a_network_without_maps_shows_its_output(load):
    model = load(nn.Sequential(nn.Flatten(), nn.Linear(48, 3)), torch.zeros(1, 3, 4, 4))
    answer, maps = respond_eagerly(model, FRAMES[0], list(model.taps))
    np.testing.assert_allclose(maps["output"].ravel(), answer.logits)


def test_it_travels_whole_and_is_known_by_its_bytes(plain, tmp_path):
    proto, file = onnx.load(plain.with_suffix(".onnx")), tmp_path / "net.onnx"
    onnx.save(proto, file, save_as_external_data=True, location="net.data", size_threshold=0)
    model = perturber.load_model(described(file))
    data = (tmp_path / "net.data").read_bytes()
    (tmp_path / "net.data").write_bytes(b"\0" * 4 + data[4:])
    other = perturber.load_model(described(file))
    assert other.fingerprint() != model.fingerprint()
    assert other.digest() != model.digest()
    (tmp_path / "net.data").write_bytes(data[:-8])
    with pytest.raises(PerturberError, match=r"weights beside .* cannot be read"):
        perturber.load_model(described(file))
    (tmp_path / "net.data").unlink()
    with pytest.raises(PerturberError, match=r"net\.data, which is not beside it"):
        perturber.load_model(described(file))
    sent = pickle.loads(pickle.dumps(model))
    assert torch.allclose(sent(IMAGES), LOGITS, atol=1e-4)
    assert sent.fingerprint() == model.fingerprint()


def test_it_is_never_exported_again(plain, monkeypatch):
    opened = []
    monkeypatch.setattr(Runner, "speed_up", lambda *arguments: opened.append(arguments))
    runner = Runner(perturber.load_model(plain))
    assert not opened
    assert not runner.is_slower


def test_a_folder_of_files_gives_checkpoints(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for step in (1, 2):
        export(folder / f"epoch-{step}.onnx", Net(last=lambda z, step=step: step * z))
    toml = described(folder)
    assert torch.allclose(perturber.load_model(f"{toml}@2")(IMAGES), 2 * LOGITS, atol=1e-4)
    assert torch.allclose(perturber.load_model(f"{toml}@1")(IMAGES), LOGITS, atol=1e-4)


def test_what_needs_a_gradient_says_that_it_has_none(plain, run, tmp_path):
    photos, out = tinted(tmp_path / "photos", 1), tmp_path / "out.png"
    neuron = ["explain", "neuron", "--layer", "Add", "--channel", 1, "-o", out]
    for command in (
        ["attack", "-o", out],
        ["explain", "pixels", "-o", out],
        [*neuron, "--picture", tmp_path / "picture.png"],
        ["scan", "--images", photos, "--only", "pgd", "-o", tmp_path / "scan"],
    ):
        code, _, errors = run(*command, "--model", plain)
        assert code
        assert "is an ONNX file, which has none" in errors
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
    code, _, errors = run(*neuron, "--model", plain)
    assert not code
    assert "no feature visualisations" in errors
    code, table, errors = run("evaluate", "--images", photos, "--model", plain)
    assert "Top-1" in table
    assert "PGD" not in table
    assert "not attacked, since an ONNX file has no gradient" in errors
    with pytest.raises(PerturberError, match="no gradient"):
        perturber.load_model(plain)(IMAGES.clone().requires_grad_())


def test_sweeps_and_scans_agree_with_the_original(plain, tmp_path, without_export):
    models = {"onnx": plain, "torch": perturber.wrap(Net(), **USUAL)}
    table = perturber.sweep({"hue": [0, 90, 180]}, models, track="red")
    ours, theirs = (
        table[table["model"] == name]["tracked_probability"].tolist() for name in models
    )
    assert ours == pytest.approx(theirs, abs=1e-5)
    assert len(set(ours)) == 3
    photos = perturber.scan(models, tinted(tmp_path, 1), only="hue").photos
    ours, theirs = (photos[photos["model"] == name]["top_probability"].tolist() for name in models)
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_bare_file_prints_a_description_that_loads(tmp_path):
    network = Net(lambda x: (from_last(x).float() / 255 - 0.4) / 0.2)
    with pytest.raises(PerturberError, match="Fill in") as refusal:
        perturber.load_model(export(tmp_path / "net.onnx", network, LAST.byte()))
    (toml := tmp_path / "net.toml").write_text(refusal.value.__notes__[0].replace("# lab", "lab"))
    (tmp_path / "labels.txt").write_text("\n".join(COLOURS))
    assert torch.allclose(perturber.load_model(toml)(IMAGES), LOGITS, atol=1e-4)


@pytest.mark.parametrize(
    ("example", "free", "keys", "message"),
    [
        (FED[:1], None, {"size": 64}, "takes 224 x 224 pixels"),
        (FED[:1], FREE_SIZE, {}, "size is missing"),
        (FED[:1], FREE_SIZE, {"size": 4}, "fails on an image of 4 x 4"),
        (FED[:1], None, {"mean": None}, "mean is missing"),
        (FED[:1].byte(), None, {}, "uint8 pixels, but would be fed values from -2 to 3"),
        (FED[0], None, {}, r"takes the shape \(3, 224, 224\)"),
        (FED[:1], None, {"architecture": "timm/resnet18"}, "takes no architecture"),
        (FED[:1], None, {"task": "boxes"}, "not read from ONNX"),
    ],
)
def test_what_does_not_fit_is_refused(load, example, free, keys, message):
    with pytest.raises(PerturberError, match=message):
        load(Net(lambda x: x.float() if x.ndim == 4 else x[None]), example, free, **keys)


def test_a_damaged_or_foreign_file_is_called_what_it_is(plain, tmp_path):
    data, file = plain.with_suffix(".onnx").read_bytes(), tmp_path / "net.onnx"
    custom, random = onnx.load_from_string(data), onnx.load_from_string(data)
    custom.graph.node[1].domain = "mine"
    custom.opset_import.append(onnx.helper.make_opsetid("mine", 1))
    random.graph.node[1].op_type = "RandomNormalLike"
    torch.save(Net().state_dict(), file)
    cases = [(data[:n], "cut off or damaged") for n in (1, 2, 40, len(data) // 2, len(data) - 4)]
    cases += [(b"", "is empty"), (file.read_bytes(), "looks like a zip archive or a checkpoint")]
    cases += [(b"version https://git-lfs", "LFS"), (custom.SerializeToString(), "custom operators")]
    cases += [(random.SerializeToString(), "another answer each time")]
    for contents, message in cases:
        file.write_bytes(contents)
        with pytest.raises(PerturberError, match=message):
            perturber.load_model(described(file))
