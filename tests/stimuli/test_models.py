"""The shipped models of stimuli: what their cards say, on our images and on the authors'."""

import numpy as np
import pytest
import torch
from PIL import Image

import perturber
from perturber import State
from perturber.disk.files import SHIPPED
from perturber.explain.scales import scales_of
from perturber.nets.loading.by_name import known_models
from perturber.nets.loading.variants import shipped
from perturber.nets.runner import Runner
from perturber.stimuli import contours
from perturber.train.figures import table


@pytest.fixture(scope="module")
def local():
    return perturber.load_model("local-contours")


def card(name):
    return (SHIPPED / "models" / name / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "folder", "labels", "least"),
    [
        ("resnet18-contours", "contours", ["open", "closed"], 0.9),
        ("local-contours", "contours", ["open", "closed"], 0.6),
        ("resnet18-svrt-1", "svrt/1", ["class 0", "class 1"], 0.6),
    ],
)
def test_the_card_gives_the_count_on_the_authors_images(
    shared, resnet, name, folder, labels, least
):
    model = perturber.load_model(name)
    assert [*model.labels] == labels
    right = [
        perturber.predict(model, State(photo=Image.open(path))).label[0].endswith(path.parent.name)
        for path in (shared / "stimuli" / folder).glob("*/*.png")
    ]
    assert f"{sum(right)} of {len(right)}" in card(name) and np.mean(right) >= least


@pytest.mark.parametrize(("name", "images"), [("contours", "contour"), ("svrt-1", "svrt-1")])
def test_the_cards_figure_holds_on_other_seeds(resnet, name, images):
    name = f"resnet18-{name}"
    figures = shipped()[name].figures()
    assert table(figures) in card(name) and len(known_models()[name].about) <= 60
    model = perturber.load_model(name)
    right = [
        perturber.predict(model, state)["index"][0] == state.stimulus_class
        for seed in range(9000, 9100)
        for state in [State(stimulus=images, stimulus_seed=seed, stimulus_class=seed % 2)]
    ]
    assert np.mean(right) == pytest.approx(figures["top1"]["share"], abs=0.06)


def test_a_patch_sees_33_px_and_the_logits_are_the_mean_of_the_patches(local):
    images = torch.rand(4, 3, 224, 224, generator=torch.manual_seed(0), requires_grad=True)
    logits, maps = local.with_maps(images, ["patches"])
    assert torch.allclose(logits, maps["patches"].mean((2, 3)), rtol=1e-4)
    maps["patches"][:, 0, 14, 14].sum().backward()
    rows, columns = images.grad.abs().sum((0, 1)).nonzero().T
    assert rows.max() - rows.min() + 1 == columns.max() - columns.min() + 1 == 33


def test_the_local_networks_first_map_is_red_at_line_ends_and_blue_at_corners(local):
    at = {"ends": [], "corners": []}
    scale = scales_of(Runner(local, ["patches"], on_torch=True), "patches")[0]
    for seed in range(12):
        state = State(stimulus="contour", stimulus_seed=seed)
        votes = perturber.activations(local, state, "patches")[0]
        assert 0.2 * scale < np.abs(votes).max() < 2 * scale  # The page's colours suit it.
        for line in contours.layout_of(seed, contours.Contour()).flankers:
            for place, (x, y) in enumerate(np.rint(line * 224 / 256 / 8).astype(int)):
                if min(x, y) >= 1 and max(x, y) < 27:
                    kind = "ends" if place in (0, len(line) - 1) else "corners"
                    at[kind].append(votes[y - 1 : y + 2, x - 1 : x + 2].mean())
    assert np.mean(np.greater(at["ends"], 0)) > 0.7 and np.mean(np.less(at["corners"], 0)) > 0.7


def test_the_128_px_base_is_resnet18_on_a_shrunk_frame(resnet):
    frame = torch.from_numpy(perturber.render(State())).permute(2, 0, 1)[None] / 255
    small = torch.nn.functional.interpolate(frame, 128, mode="bicubic", antialias=True)
    with torch.no_grad():
        assert torch.allclose(
            perturber.load_model("resnet18-128px")(frame), resnet(small), atol=1e-3
        )
