"""The published ResNet-50s, on files laid out as theirs are. The real ones have not been tried."""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import huggingface_hub
import pytest
import torch
import torchvision
from safetensors.torch import load_file

import perturber
from perturber import PerturberError, State
from perturber.nets.loading.by_name import known_models
from perturber.nets.loading.catalogue import bases
from perturber.nets.loading.weights import find

FILES = {
    "resnet50-standard": "resnet50-standard.ckpt",
    "resnet50-adversarial": "resnet50-adversarial.ckpt",
    "resnet50-stylized": "resnet50-stylized.tar",
}
MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
# In a new process, nothing that a test has imported or allowed can help the loader.
FRESH = """
import sys, torch, perturber
images = torch.from_numpy(perturber.render(perturber.State())).permute(2, 0, 1)[None] / 255
with torch.no_grad():
    found = [perturber.load_model(name).with_maps(images, ["layer3"]) for name in sys.argv[2:]]
torch.save(found, sys.argv[1])
"""


def save_as_published(name, weights, path, **more):
    """In torch's old format, from a GPU, with the optimiser's state beside the weights."""
    if name == "resnet50-stylized":
        key, parts = "state_dict", {"": weights}
    else:
        normaliser = {"new_mean": MEAN, "new_std": STD}
        key, parts = "model", {"normalizer.": normaliser, "model.": weights}
        parts |= {"attacker.normalize.": normaliser, "attacker.model.": weights}
    tensors = {f"module.{at}{k}": v for at, part in parts.items() for k, v in part.items()}
    optimiser = {"state": {7: {"momentum_buffer": torch.ones(3)}}, "param_groups": [{"lr": 0.1}]}
    contents = {"epoch": 90, key: tensors, "optimizer": optimiser, "best_prec1": torch.tensor(1.0)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(contents | more, path, _use_new_zipfile_serialization=False)


@pytest.mark.download
def test_each_answers_as_torchvisions_resnet50_does_with_its_weights(tmp_path):
    try:
        real = load_file(
            huggingface_hub.hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")
        )
    except OSError as error:
        pytest.skip(str(error))
    network, inside, expected = torchvision.models.resnet50().eval(), [], []
    network.layer3.register_forward_hook(lambda *call: inside.append(call[-1]))
    image = torch.from_numpy(perturber.render(State())).permute(2, 0, 1) / 255
    for shift, (name, file) in enumerate(FILES.items()):
        # Each file differs, so that no name can get another's.
        network.load_state_dict(weights := real | {"fc.bias": real["fc.bias"] + shift})
        save_as_published(name, weights, tmp_path / file)
        with torch.no_grad():
            expected.append(network(((image - MEAN) / STD)[None]))
    environment = os.environ | {"PERTURBER_WEIGHTS": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", FRESH, tmp_path / "found.pt", *FILES]
    subprocess.run(command, env=environment, check=True)
    for (logits, maps), theirs in zip(torch.load(tmp_path / "found.pt"), expected, strict=True):
        assert torch.allclose(logits, theirs, atol=1e-3)
        assert logits.argmax() == 235  # German shepherd.
        assert maps["layer3"].min() < 0
        assert torch.allclose(maps["layer3"].relu(), inside[0], atol=1e-3)


@pytest.fixture(scope="module")
def weights():
    return torchvision.models.resnet50().state_dict()


def test_each_is_downloaded_from_its_own_place_and_is_its_own_base(weights, monkeypatch, tmp_path):
    def from_the_hub(repository, file, tqdm_class):
        assert repository == "madrylab/robust-imagenet-models"
        return str(tmp_path / file)

    stylized = bases()["resnet50-stylized"]
    published = ["resnet50_l2_eps0.ckpt", "resnet50_l2_eps3.ckpt", stylized.mirror.split("/")[-1]]
    for mark, (name, file) in enumerate(zip(FILES, published, strict=True)):
        save_as_published(name, weights | {"fc.bias": torch.ones(1000) * mark}, tmp_path / file)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{published[2]}"
        monkeypatch.setitem(bases(), stylized.name, replace(stylized, mirror=url))
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", from_the_hub)
        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("PERTURBER_WEIGHTS", raising=False)
        for mark, name in enumerate(FILES):
            model, info = perturber.load_model(name), known_models()[name]
            assert model.network.fc.bias[0] == mark
            assert model.base == info.base == name
            assert "untried" in info.title


def test_a_supplied_file_may_keep_its_published_name_if_that_is_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("PERTURBER_WEIGHTS", str(tmp_path))
    for base in bases().values():
        (tmp_path / base.file).touch()
    found = {name for name, base in bases().items() if find(base) == tmp_path / base.file}
    assert found == {*FILES, "inception-v1", "inception-v1-lucid"}


@pytest.mark.parametrize("name", FILES)
def test_pickled_code_is_refused_and_never_runs(name, monkeypatch, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save_as_published(name, {"fc.bias": torch.ones(1)}, tmp_path / FILES[name], schedule=Code())
    monkeypatch.setenv("PERTURBER_WEIGHTS", str(tmp_path))
    with pytest.raises(PerturberError, match="could run code"):
        perturber.load_model(name)
    assert not (tmp_path / "ran").exists()
