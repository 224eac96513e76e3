"""Boxes, masks, embeddings and prompts on the page, in Chromium."""

import io
import json
import zipfile

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import perturber
from perturber import State
from perturber.disk import store
from perturber.export.frames import SavedFrame, write_frame
from perturber.export.links import decode_link, encode_link
from perturber.nets.runner import respond_eagerly
from perturber.studies.scenarios import NEWER, newer_models, scenarios_in
from perturber.ui.view import Row, View
from tests.explain.test_depiction import red_square
from tests.task_models import by_colour, save_prompted
from tests.ui.test_layout import FAULTS, SIZES

FIRST = ("a photo of a dog", "a sofa")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return perturber.load_model(save_prompted(tmp_path_factory.mktemp("clip")))


@pytest.fixture(scope="module")
def address(clip, tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    for name, left in [("dog/a", 20), ("dog/b", 70), ("cat/c", 100), ("cat/d", 150)]:
        (photos / name).parent.mkdir(exist_ok=True)
        red_square(left).save(photos / f"{name}.png")
    models = {task: by_colour(task) for task in ("boxes", "embedding", "mask")} | {"clip": clip}
    for model in models.values():
        model.exports = False  # An export would take longer than these tests.
    served = perturber.serve(models, images=photos, prompts=FIRST, port=0, block=False)
    yield served.url.rstrip("/")
    served.stop()


def downloaded(tab, menu, choice):
    with tab.page.expect_download() as download:
        tab[menu].select_option(choice)
    return download.value.path().read_bytes()


def test_a_detector_beside_an_embedding(open_tab):
    tab = open_tab("hue=-30")
    expect(tab["#model-1 .basis"]).to_contain_text("Dashed: the true dog")
    expect(tab["#model-1 .reference"]).to_be_visible()
    expect(tab["#model-2 .measures .label"]).to_have_text("From the clean frame")
    expect(tab["#model-2 .measures output"]).not_to_have_text("0.000")
    expect(tab["#speech"]).to_contain_text("IoU")
    assert not tab["[data-wish]"].count()  # No feature visualisation has been asked for.
    tab["#pin"].click()
    expect(tab["#model-2 .measures"]).to_have_text("From the pinned frame0.000")
    assert downloaded(tab, "#exports", "figure png").startswith(b"\x89PNG")
    tab["#pin"].click()

    expect(tab["#model-2 .near button"]).to_have_count(4)
    tab["#model-2 .near [aria-label='dog/b.png']"].click()
    expect(tab["#photo-name"]).to_have_text("dog/b.png")
    expect(tab["#model-2 .near button"]).to_have_count(3)
    expect(tab["#model-2 .near [aria-label='dog/b.png']"]).to_have_count(0)
    # Its label says nothing of where the dog is.
    expect(tab["#model-1 .basis"]).to_contain_text("not right or wrong")
    expect(tab[".mark:visible, .notice"]).to_have_count(0)

    tab["[data-factor=flip] .plot"].click()
    for measure, title, shown, other in [
        ("iou", "IoU with dog", "boxes", "embedding"),
        ("distance", "Distance from the clean frame", "embedding", "boxes"),
    ]:
        tab["#sweep-measure"].select_option(measure)
        expect(tab["#plot .ytitle"]).to_have_text(title)
        expect(tab["#plot .legendtext"]).to_have_text([shown])
        expect(tab["#sweep-notes"]).to_contain_text(f"{other} has no such measure")


def test_prompts_are_a_tabs_own_and_every_result_follows_them(open_tab, clip):
    tab = open_tab("view.model1=mask&view.model2=clip")
    assert {label for label, _ in tab.top(2)} == set(FIRST)
    tab["#attack-model"].select_option("1")
    tab["#attack-step"].click()
    expect(tab["#attack-status"]).to_contain_text("after 1 step")
    tab["[data-factor=flip] .plot"].click()
    tab["#sweep-measure"].select_option("class")
    expect(tab["#sweep-status"]).to_contain_text("Click a point")

    field, prompts = tab["#model-2 .prompts input"], ["<b>hot</b>, cat", "dog", "a car"]
    field.fill("dog")
    field.press("Enter")
    expect(tab[".notice"]).to_contain_text("from 2 to")
    field.fill("; ".join(prompts))
    field.press("Enter")
    expect(tab["#model-2 li"]).to_have_count(3)
    answer, _ = respond_eagerly(clip.with_prompts(prompts), tab.pixels())
    assert tab.top(2) == [(line.label, f"{line.probability:.1%}") for line in answer.top()]
    expect(tab["#attack-status"]).not_to_contain_text("after 1 step")
    expect(tab["#sweep-status"]).to_contain_text("models have changed")
    tab["#sweep-run"].click()
    expect(tab["#plot .ytitle"]).to_have_text("Probability of dog")
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    assert tab["#plot"].evaluate("plot => plot.data[0].y[0]") == pytest.approx(
        answer.probabilities[1], abs=1e-4
    )
    with zipfile.ZipFile(io.BytesIO(downloaded(tab, "#sweep-export", ".zip"))) as archive:
        assert json.loads(archive.read("sweep.json"))["prompts"] == {"clip": prompts}
    saved = np.load(io.BytesIO(downloaded(tab, "#exports", "activations npz")))
    assert saved["clip:logits"] == pytest.approx(answer.logits, abs=1e-4)

    assert open_tab(tab.page.url.partition("#")[2]).top(2) == tab.top(2)
    assert len(open_tab("view.model2=clip").top(2)) == 2
    tab["#undo"].click()
    expect(field).to_have_value(", ".join(FIRST))
    assert len(tab.top(2)) == 2


def test_typed_prompts_outlast_a_visit_to_other_models(open_tab):
    tab = open_tab("view.model1=clip&view.model2=mask&view.prompts=cat,a car")
    for row, model in [(1, "boxes"), (1, "embedding"), (2, "clip")]:
        tab[f"#model-{row} .model-name"].select_option(model)
        tab.settle()
    assert {label for label, _ in tab.top(2)} == {"cat", "a car"}
    tab["#undo"].click()
    assert [(row["model"], row["prompts"]) for row in tab.view()["rows"]] == [
        ("embedding", []),
        ("mask", []),
    ]


def distance_from_the_start(**factors):
    model = by_colour("embedding")
    first, second = (
        respond_eagerly(model, perturber.render(state)).answer.output
        for state in (State(), State(**factors))
    )
    return f"{1 - first @ second / np.linalg.norm(first) / np.linalg.norm(second):.3f}"


def test_a_moved_scene_never_reads_as_no_distance(open_tab):
    tab = open_tab()
    for factor, value in [("texture_morph", 1), ("yaw", -90), ("distance", 0.6)]:
        tab.slide(factor, value)
        expect(tab["#model-2 .measures output"]).to_have_text("–")
        expect(tab["#model-2 .basis"]).to_contain_text(distance_from_the_start(**{factor: value}))
        tab["#undo"].click()


def open_with_tiny_models(tab, name, models):
    """Opens one of the newer scenarios, without its download."""
    replace_models = """([name, models]) => import("./assets/store.js").then(({ page }) => {
        const { rows } = page.config.scenarios.newer.find((scenario) => scenario.name === name);
        rows.forEach((row, at) => (row.model = models[at]));
    })"""
    tab.page.evaluate(replace_models, [name, models])
    tab["#show-gallery"].click()
    tab["[data-base=newer]"].click()
    tab[f"[data-scenario={name}]"].click()


def test_a_scenario_measures_an_embedding_from_its_start(open_tab):
    tab = open_tab("yaw=-90")
    open_with_tiny_models(tab, "dinov2", ["embedding", "mask"])
    for _ in ("opened", "stopped"):
        expect(tab["#model-1 .measures"]).to_have_text("From the pinned frame0.000")
        tab.slide("texture_morph", 1)
        expect(tab["#model-1 .measures output"]).to_have_text(
            distance_from_the_start(texture_morph=1)
        )
        tab["#scenario-stop"].click()
    open_with_tiny_models(tab, "detr", ["boxes", "mask"])
    expect(tab["#pin"]).to_have_text("Pin frame")


def test_each_newer_scenario_fits_its_bar(open_tab):
    tab = open_tab()
    tab["body"].evaluate("body => body.style.fontFamily = 'DejaVu Sans, Verdana, sans-serif'")
    for name in scenarios_in(NEWER):
        open_with_tiny_models(tab, name, ["boxes", "mask"])
        for width, height in SIZES:
            tab.page.set_viewport_size({"width": width, "height": height})
            fits = tab["#scenario"].evaluate("bar => bar.scrollHeight <= bar.clientHeight")
            assert fits, (name, width, height)
        tab.page.set_viewport_size({"width": 1440, "height": 900})


def test_a_download_is_announced_as_slow(open_tab):
    tab = open_tab()
    notice = """(row, name) => {
        row.querySelector(".model-name").value = name;
        row.dataset.stale = "Still showing boxes";
        return getComputedStyle(row, "::after").content;
    }"""
    for name in ("mask", *newer_models()):
        assert ("minutes" in tab["#model-1"].evaluate(notice, name)) == (name != "mask")


def test_a_zero_beside_a_box_on_the_object_is_explained(open_tab):
    tab = open_tab("truth=cat")
    expect(tab["#model-1 .found .label"]).to_have_text(["dog"])
    expect(tab["#model-1 .measures output"]).to_have_text(["0.00", "0.0%"])
    expect(tab["#model-1 .basis"]).to_contain_text("other classes do not count")


@pytest.mark.parametrize("factor", ["photo", "object", "background"])
def test_a_frame_from_another_machine_opens_in_every_row(open_tab, tmp_path, factor):
    absent = store.reference_to(b"not here", "dog.glb" if factor == "object" else "dog.png")
    state = State.from_references({factor: absent, "truth": "dog", "hue": 5})
    write_frame(SavedFrame(state, np.array(red_square())), tmp_path / "frame.png")
    tab = open_tab()
    tab.choose_file("#open", tmp_path / "frame.png")
    expect(tab["#difference"]).to_contain_text("cannot be rendered")
    expect(tab["#model-2 .near button"]).to_have_count(4)
    for model in ("mask", "boxes"):
        tab["#model-1 .model-name"].select_option(model)
        tab.settle()
        expect(tab["#model-1 .found .label"]).to_have_text(["dog"])
        expect(tab[".basis"]).to_contain_text(["not on this machine"] * 2)
        expect(tab[".measures output, .mark:visible, .reference"]).to_have_count(0)
    tab["#pin"].click()
    expect(tab["#model-2 .measures"]).to_have_text("From the pinned frame0.000")


def test_a_refused_method_leads_to_the_gradient(open_tab):
    tab = open_tab("view.model1=clip&view.pixels.method=lrp-eps1")
    expect(tab["#overlays .model-2 .problem"]).to_contain_text("no class to explain")
    expect(tab["#overlays .model-2 button"]).to_be_hidden()
    tab["#overlays .model-1 button"].click()
    expect(tab["#overlays .model-1 img"]).to_be_visible()
    expect(tab["#overlays .model-1 .caption"]).to_contain_text(tab.top(1)[0][0])


def test_every_kind_of_row_fits_every_window(open_tab):
    tab, faults = open_tab("hue=-30"), []
    tab["body"].evaluate("body => body.style.fontFamily = 'DejaVu Sans, Verdana, sans-serif'")
    cut_off = "parts => parts.some(part => part.scrollHeight > part.clientHeight + 1)"

    def check(arrangement):
        tab.settle()
        for width, height in SIZES:
            tab.page.set_viewport_size({"width": width, "height": height})
            found = tab.page.evaluate(FAULTS) + ["Cut off"] * tab[".readings"].evaluate_all(cut_off)
            faults.extend(f"{arrangement}, {width} × {height}: {fault}" for fault in found)
        tab.page.set_viewport_size({"width": 1440, "height": 900})

    tab.slide("yaw", 90)
    check("a moved scene")
    tab["#tray"].click()
    check("a moved scene beside the evidence")
    tab["#evidence .close"].click()
    tab["#photo-next"].click()  # The words on a photo are the longest.
    expect(tab["#model-2 .near button"]).to_have_count(3)
    for models in [("boxes", "embedding"), ("clip", "mask")]:
        for row, model in enumerate(models, 1):
            tab[f"#model-{row} .model-name"].select_option(model)
        check(models)
        tab["#tray"].click()
        check(f"{models} beside the evidence")
        tab["#evidence .close"].click()
    tab["#model-1 .model-name"].select_option("embedding")
    tab["[data-panel=controls]"].click()
    check("no controls")
    assert not faults, "\n".join(faults)


def test_a_link_keeps_any_prompts_and_an_old_one_has_none(address):
    plain = View(rows=(Row(model="mask"), Row(model="clip")))
    assert "prompts" not in plain.link_fields()
    prompts = ("a; b, c", "50% & #1")
    view = View(rows=(Row(model="mask"), Row(model="clip", prompts=prompts)))
    fields = decode_link(encode_link(State(), view.link_fields())).view
    assert plain.with_link_fields(fields).rows[1].prompts == prompts
    assert plain.with_link_fields({"prompts": "dog,cat"}).rows[1].prompts == ("dog", "cat")

    too_long = {"text": f"view.model1=clip&view.prompts=dog,{'a ' * 100}"}
    opened = httpx.post(f"{address}/_perturber/link", json=too_long).json()
    assert "tokens" in opened["notices"][0]
    assert opened["view"]["rows"][0]["prompts"] == []
