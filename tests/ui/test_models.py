"""The two models' rows, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from perturber import State, load_model, render
from perturber.nets.loading.by_name import known_models
from perturber.nets.runner import respond_eagerly


def scales(tab, row):
    tab.settle()
    return tab[f"#model-{row} figure"].evaluate_all("cells => cells.map(cell => cell.title)")


def test_the_top_five_are_torchs_as_probabilities_or_logits(open_tab, inception, resnet):
    tab = open_tab("view.model1=inception-v1&view.model2=resnet18")
    expect(tab["#model-2 .relation"]).to_contain_text("Unrelated")
    for row, model in enumerate([inception, resnet], 1):
        logits = respond_eagerly(model, render(State())).answer.logits
        best = np.argsort(-logits)[:5]
        shares = 100 * np.exp(logits) / np.exp(logits).sum()
        for scores, expected in [("probability", shares), ("logit", logits)]:
            tab[f"[data-scores={scores}]"].click()
            labels, values = zip(*tab.top(row), strict=True)
            assert list(labels) == [model.labels[index] for index in best]
            shown = [float(value.strip("%").replace("−", "-")) for value in values]
            assert shown == pytest.approx(expected[best], abs=0.051)


def test_a_map_is_red_where_its_neuron_is_positive_and_blue_where_negative(tab, inception):
    tab["#model-1 .layer"].select_option("mixed3b")
    tab.settle()
    tab["#model-1 .picker input"].fill("17, 240")
    tab.page.keyboard.press("Enter")
    maps = respond_eagerly(inception, render(State()), ["mixed3b"]).maps["mixed3b"]
    for place, response in enumerate(maps[[17, 240]], 1):
        red, _, blue = tab.pixels(f"#model-1 figure:nth-child({place}) canvas").astype(int).T
        clear = np.abs(response) > 0.1 * np.abs(response).max()
        assert np.array_equal(np.sign(red - blue).T[clear], np.sign(response)[clear])


def test_relatives_share_colour_scales_that_hold_still(tab):
    before = scales(tab, 1)
    tab.slide("alpha", 0.1)
    assert scales(tab, 1) == scales(tab, 2) == before != []


def test_it_opens_on_the_adversarial_variant_with_the_stylized_a_click_away(tab):
    expect(tab["#model-1 .model-name"]).to_have_value("inception-v1")
    expect(tab["#model-2 .model-name"]).to_have_value("inception-v1-adversarial-v2")
    expect(tab["#model-2 .about"]).to_contain_text("under PGD")
    tab["#model-2 .model-name"].select_option("inception-v1-stylized-v2")
    expect(tab["#model-2 .about"]).to_contain_text("shape bias")
    model = load_model("inception-v1-stylized-v2")
    best = np.argsort(-respond_eagerly(model, render(State())).answer.logits)[:5]
    assert [label for label, _ in tab.top(2)] == [model.labels[index] for index in best]


def test_the_checkpoint_slider_leads_from_the_base_to_the_variant(tab):
    seen = []
    for place, step in enumerate(known_models()["inception-v1-adversarial-v2"].steps):
        tab["#model-2 .checkpoint input"].fill(str(place))
        expect(tab["#model-2 .checkpoint output"]).to_have_text(f"step {step}")
        seen.append(tuple(tab.top(2)))
    assert seen[0] == tuple(tab.top(1))
    assert len(set(seen)) == len(seen) >= 5


def test_a_step_of_any_length_stays_inside_the_checkpoint_slider(tab):
    for step in (0, 11_520, 1_000_000):
        overflow = tab["#model-2 .checkpoint"].evaluate(
            """(box, step) => {
                box.querySelector("output").textContent = `step ${step}`;
                return box.scrollWidth - box.clientWidth;
            }""",
            step,
        )
        assert overflow <= 0, step


def test_without_inceptions_weights_it_starts_on_resnet_and_says_why(
    start_server, open_tab, tmp_path
):
    with start_server(PERTURBER_WEIGHTS=str(tmp_path), HF_HUB_OFFLINE="1") as address:
        tab = open_tab(at=address)
        expect(tab["#model-1 .model-name"]).to_have_value("resnet18")
        expect(tab["#notices"]).to_contain_text("weights of inception-v1 could not be downloaded")
        expect(tab["#notices"]).to_contain_text("PERTURBER_WEIGHTS")
        tab.page.close()
