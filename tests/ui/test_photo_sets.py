"""Stepping through a data set, trying the sliders on it and opening a scan, without a browser."""

import json
import shutil
import struct
import tempfile
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.stats import binomtest
from starlette.testclient import TestClient

import perturber
from perturber import PerturberError, State
from perturber.disk import store
from perturber.explain.index import Index
from perturber.export.links import encode_link
from perturber.factors import Number
from perturber.nets.loading.by_name import adopt, load_model
from perturber.perturb import overlay
from perturber.state import DEFAULT, FACTORS
from perturber.studies.scan.findings import cautions
from perturber.studies.scan.finished import read_scan
from perturber.ui.handlers.helpers import axis_along
from perturber.ui.messages.live import Range
from perturber.ui.models.approximations import Approximations
from perturber.ui.photos.opening import given_images
from perturber.ui.photos.photo_sets import MOST_DROPPED_FOLDERS
from perturber.ui.photos.points import count_for, through_default
from perturber.ui.photos.wording import factor_title, in_words
from perturber.ui.server import playground
from perturber.ui.server.access import Access
from perturber.ui.server.listening import listen
from tests.coco_files import rectangle, write_coco
from tests.photo_sets import save
from tests.task_models import by_colour, save_prompted
from tests.tiny_models import colour_model
from tests.ui.odd_models import odd_models
from tests.ui.photo_sets import answers, graded, lost, models, right

pytestmark = pytest.mark.usefixtures("without_export")
HUE = {"hue": 50, "noise": 0.3, "seed": 7}


class Visit:
    def __init__(self, client, socket, names):
        self.client, self.socket = client, socket
        self.view = {"rows": [{"model": name} for name in (names * 2)[:2]]}

    def post(self, route, **body):
        return self.client.post(f"/_perturber/{route}", json=body).json()

    def ask(self, kind, **fields):
        self.socket.send_json({"type": kind, "set": "given", "state": {}} | fields)
        return self.socket.receive_json()

    def trial(self, state, **fields):
        """The last reply, with the photos of all."""
        replies = [self.ask("trial", state={"fit": "imagenet"} | state, view=self.view, **fields)]
        while replies[-1].get("done") != replies[-1].get("total"):
            replies.append(self.socket.receive_json())
        return replies[-1] | {"photos": [p for one in replies for p in one.get("photos", ())]}

    def frame(self, state):
        self.socket.send_json({"type": "frame", "state": state, "view": self.view})
        message = self.socket.receive_bytes()
        end = 4 + struct.unpack("<I", message[:4])[0]
        pixels = np.frombuffer(message, np.uint8, 224 * 224 * 3, end).reshape(224, 224, 3)
        return json.loads(message[4:end]), pixels

    def open(self, results, photo):
        chosen = {name: photo[name] for name in ("number", "digest")}
        return self.ask("photo", state=results["state"], **chosen)

    def drop(self, files):
        listing = json.dumps([[path, len(data)] for path, data in files.items()]).encode()
        body = b"\n".join([listing, b"".join(files.values())])
        return self.client.post("/_perturber/photos/upload?name=x", content=body).json()


@pytest.fixture
def visit(monkeypatch):
    monkeypatch.setattr(Approximations, "prepare", lambda *_: None)
    monkeypatch.setattr("perturber.ui.models.photo_indexer.PhotoIndexer.want", lambda *_: None)
    # Replaces the caching too, or later tests would read these scales from the disk.
    monkeypatch.setattr("perturber.ui.models.pool.ModelPool._calibrate", lambda *_: np.ones(3))
    monkeypatch.setattr("perturber.ui.models.idle_executor._LULL", 0)
    with ExitStack() as stack:

        def start(images=None, scan=None, given=None):
            given = {name: adopt(name, model) for name, model in (given or models()).items()}
            listener = stack.enter_context(listen("127.0.0.1", 0))
            access = Access.of(listener, "127.0.0.1", [], "")
            served = playground.prepare(listener, access, list(given), None, images, scan, given)
            stack.enter_context(closing(served._pool))
            client = TestClient(served._server.config.app, base_url=access.url)
            address = client.base_url.copy_with(scheme="ws", path="/_perturber/live")
            socket = stack.enter_context(client.websocket_connect(str(address)))
            return Visit(client, socket, list(given))

        yield start


@pytest.fixture
def photos(tmp_path):
    return graded(tmp_path / "photos", each=4)


def shares(point):
    return [share["value"] for share in point["shares"]]


def flipped(results):
    def is_lost(answer):
        return answer["was_right"] and not answer["is_right"]

    return {one["name"]: one for one in results["photos"] if any(map(is_lost, one["answers"]))}


def test_a_trial_is_a_plain_loop_and_each_photo_comes_back_as_it_was_scored(
    visit, photos, monkeypatch
):
    monkeypatch.setattr("perturber.ui.handlers.trial._SECONDS_A_TURN", 0)
    monkeypatch.setattr(Approximations, "of", None)  # The 8-bit stand-in.
    (photos / "red" / "broken.png").write_text("no picture")
    page = visit(photos)
    results, clean, now = page.trial(HUE), answers(photos), answers(photos, **HUE)
    assert (results["count"], results["total"], results["caveat"]) == (12, 13, "")
    assert shares(results["clean"]) == pytest.approx(right(clean).mean(axis=0))
    (point,) = results["points"]
    assert point["setting"] == "hue=50, noise=0.3, seed=7"
    assert point["title"] == "Hue 50°, noise 0.3, seed 7"
    basis = [results[name] for name in ("unit", "fit", "sample_of", "cautions")]
    assert basis == ["photo", "ImageNet", None, []]
    for share, its in zip(point["shares"], right(now).T, strict=True):
        wilson = binomtest(its.sum(), 12).proportion_ci(method="wilson")
        assert list(share.values()) == pytest.approx([its.mean(), *wilson])
    assert point["leads"][0]["value"] == pytest.approx(-np.diff(right(now).mean(axis=0))[0])
    assert "1 file" in results["notes"][0] and results["notes"][1].startswith("red/broken.png")
    assert flipped(results).keys() == lost(clean, now) != set()
    assert len(results["photos"]) == len({photo["name"] for photo in results["photos"]})

    for name, photo in flipped(results).items():
        state = page.open(results, photo)["state"]
        reply, pixels = page.frame(state)
        said = [row["top"][0]["label"] for row in reply["rows"]]
        assert said == [answer["after"] for answer in photo["answers"]] == now[name]
        assert [row["right"] for row in reply["rows"]] == [a["is_right"] for a in photo["answers"]]
        own = State(**state | {"photo": photos / name})
        assert np.array_equal(pixels, perturber.render(own))


def test_a_lead_is_clear_only_outside_its_interval(visit, tmp_path):
    wrong = colour_model(["green", "blue", "red"])
    page = visit(graded(tmp_path / "photos", 3), given={"plain": colour_model(), "wrong": wrong})
    few, all_nine = (page.trial({}, most=most)["points"][0]["leads"][0] for most in (2, 9))
    assert (few["value"], few["is_clear"], few["low"] < 0) == (1, False, True)
    assert (all_nine["value"], all_nine["is_clear"], all_nine["low"] > 0) == (1, True, True)


def test_the_photos_so_far_are_not_one_class(visit, tmp_path):
    wrong = colour_model(["green", "blue", "red"])
    results = visit(graded(tmp_path / "photos"), given={"wrong": wrong}).trial({}, most=8)
    assert len({photo["truth"] for photo in results["photos"]}) == 3
    assert (results["count"], results["sample_of"], results["points"][0]["leads"]) == (8, 24, [])


def test_a_curve_leads_to_each_points_photos_without_scoring_them_again(visit, photos, monkeypatch):
    page, along = visit(photos), {"name": "hue", "low": 0, "high": 80}
    curve, clean = page.trial({}, along=along), answers(photos)
    assert [point["at"] for point in curve["points"]] == list(range(0, 81, 10))
    monkeypatch.setattr("perturber.datasets.Item.load", None)
    for point in (4, 8):
        results, now = page.trial({}, along=along, point=point), answers(photos, hue=10 * point)
        assert shares(curve["points"][point]) == pytest.approx(right(now).mean(axis=0))
        assert flipped(results).keys() == lost(clean, now) != set()
        assert results["state"]["hue"] == 10 * point


@pytest.mark.parametrize("has_labels", [True, False])
def test_each_point_of_a_plot_is_the_trial_of_its_own_sliders(visit, tmp_path, has_labels):
    for number, (middle, sides) in enumerate([("red", "blue"), ("green", "red"), ("red", "red")]):
        path = save(tmp_path / "set" / (middle * has_labels) / f"{number}.png", sides, (90, 20))
        with Image.open(path) as picture:
            picture.paste(middle, (35, 0, 55, 20))
            picture.save(path)
    curves, single, along = visit(tmp_path / "set"), visit(tmp_path / "set"), {"name": "fit"}
    for point, fit in enumerate(FACTORS["fit"].options):
        curve = curves.trial({"alpha": 0.9}, along=along, point=point)
        alone = single.trial({"alpha": 0.9, "fit": fit})
        assert curve["points"][point]["shares"] == alone["points"][0]["shares"]
        assert (curve["clean"], curve["photos"], curve["fit"]) == (
            alone["clean"],
            alone["photos"],
            "",
        )
    # It would be 100% at every fit, whatever the model.
    assert ("error" in curves.trial({}, along=along)) != has_labels


def test_a_plot_opens_where_the_slider_stands_unless_nothing_can_flip_there(visit, photos):
    page, blur = visit(photos), {"corruption": "gaussian_blur"}
    for state, name, expected in [
        (blur, "severity", 3),
        (blur | {"severity": 0}, "severity", 1),
        ({}, "zoom", 1.5),
        ({"hue": 50}, "zoom", 1),
        ({"occluder_size": 0.2}, "occluder_x", 0.5),
        ({}, "alpha", 0.8),
        ({}, "fit", "ImageNet"),
    ]:
        ends = {end: getattr(FACTORS[name], end, "") for end in ("low", "high")}
        results = page.trial(state, along={"name": name} | ends, most=1)
        assert results["points"][results["chosen"]]["at"] == expected, (state, name)


def test_every_plot_passes_through_its_factors_default():
    for name, factor in FACTORS.items():
        if isinstance(factor, Number):
            along = Range(name=name, low=factor.low, high=factor.high)
            values = through_default(axis_along(along, count_for(name))).values
            assert getattr(DEFAULT, name) in values and len(values) <= 9, name


def test_every_factor_has_words_of_its_own():
    assert len({*map(factor_title, FACTORS)}) == len(FACTORS)
    for name, factor in FACTORS.items():
        for value in getattr(factor, "options", [getattr(DEFAULT, name)]):
            assert not {*"_="} & {*in_words({name: value})}


@pytest.mark.parametrize("kind", ["views", "copies", "one answer"])
def test_the_page_has_the_cautions_of_a_scans_report(visit, photos, tmp_path, kind):
    images, given = photos, models()
    if kind == "views":
        images, given = "dog", {"pets": colour_model(["beagle", "pug", "goldfish"])}
    elif kind == "copies":
        shutil.copy(photos / "red" / "0.png", photos / "red" / "copy.png")
    else:
        given = {"stuck": colour_model(then=lambda means: means + torch.tensor([9, 0, 0]))}
    perturber.scan(given, images, only="flip", output=tmp_path / "scan")
    expected = [*cautions(read_scan(tmp_path / "scan"))]
    page = visit(scan=tmp_path / "scan", given=given)
    for results in (page.ask("scan"), page.trial({"flip": 1})):
        assert results["cautions"] == expected != []
        basis = ("view", "") if kind == "views" else ("photo", "ImageNet")
        assert (results["unit"], results["fit"]) == basis


def test_embeddings_that_differ_are_not_called_one_answer(visit, photos):
    results = visit(photos / "red", given={"means": by_colour("embedding")}).trial({"flip": 1})
    (rule,) = results["cautions"]
    assert results["count"] == 4 and rule.startswith("For means, an embedding counts as changed")


def test_a_detector_is_tried_on_the_true_boxes_of_a_coco_file(visit, tmp_path):
    objects = {"edge.png": 0, "left.png": 120, "right.png": 200}
    drawn = {name: [rectangle("dog", left, 50, 50, 50)] for name, left in objects.items()}
    file = write_coco(tmp_path / "coco" / "a.json", drawn, (200, 400))
    page = visit(file, given={"boxes": by_colour("boxes")})
    flipped, grey = page.trial({"flip": 1}), page.trial({"saturation": 0})
    assert (flipped["count"], len(flipped["photos"]), len(grey["photos"])) == (2, 0, 2)
    assert all(words in " ".join(grey["cautions"]) for words in ("mAP", "crops away: edge.png"))


def test_a_scan_of_prompts_opens_with_them(visit, photos, tmp_path, monkeypatch, without_export):
    source, prompts, begun = save_prompted(tmp_path / "clip"), ("a sofa", "a hot dog"), []
    model = perturber.load_model(source, prompts)
    monkeypatch.setattr("perturber.studies.scan.report.write_report", lambda *_: None)
    perturber.scan({"clip": model}, photos / "red", only="flip", output=tmp_path / "scan")
    monkeypatch.setattr(playground.ModelPool, "begin_with", lambda _, given: begun.append(given))
    visit(scan=tmp_path / "scan", given={"clip": perturber.load_model(source)})
    assert begun == [prompts]


def test_a_photo_of_a_coco_file_shows_its_true_box_until_its_truth_changes(visit, tmp_path):
    file = write_coco(tmp_path / "a.json", {"a.png": [rectangle("dog", 28, 56, 56, 84)]})
    page = visit(file, given={"boxes": by_colour("boxes")})
    page.view = {"rows": [{"model": "boxes", "channels": [0]}] * 2}
    state = page.ask("photo", number=0, state={"fit": "square", "flip": 1})["state"]
    row, _ = page.frame(state)[0]["rows"]
    assert (row["truth"], row["right"], row["depiction"]["is_stand_in"]) == ("dog", True, False)
    assert row["depiction"]["reference_box"] == pytest.approx(
        [5 / 8, 2 / 8, 7 / 8, 5 / 8], abs=0.01
    )
    row, _ = page.frame(state | {"truth": "cat"})[0]["rows"]
    assert (row["right"], row["depiction"]["is_stand_in"]) == (None, True)


def test_a_trial_with_other_prompts_scores_the_photos_again(visit, photos, tmp_path):
    page = visit(photos, given={"clip": load_model(save_prompted(tmp_path / "clip"))})
    colours = sorted(folder.name for folder in photos.iterdir() if folder.is_dir())

    for start in ("", "a photo of a "):
        prompts = [start + colour for colour in colours]
        page.view = {"rows": [{"model": "clip", "prompts": prompts}] * 2}
        results = page.trial({})
        assert results["models"][0]["prompts"] == prompts
        said = json.dumps([photo["answers"] for photo in results["photos"]])
        assert ("a photo of a" in said) == bool(start)


def test_what_cannot_carry_over_is_named(visit, photos):
    page, levels = visit(photos), np.full((224, 224, 3), (60, -60, -60), np.int16)
    attack = store.hold(overlay.encode(levels))
    results = page.trial({"attack": attack, "roll": 20, "occluder_share": 0.5, "truth": "blue"})
    notes = " ".join(results["notes"])
    assert all(word in notes for word in ("overlay", "roll", "occluder_share"))
    assert (results["state"]["attack"], results["points"][0]["setting"]) == (None, "")
    assert shares(results["points"][0]) == shares(results["clean"])
    assert {"roll", "attack", "seed"} <= set(results["ignored"]) and "hue" not in results["ignored"]
    for name in ("yaw", "attack_strength", "severity"):
        refusal = page.trial({"attack": attack}, along={"name": name, "low": 0, "high": 1})
        assert "would change nothing" in refusal["error"]


@pytest.mark.parametrize("kind", ["no folders", "other labels", "parts"])
def test_without_labels_it_measures_changes_of_answer(visit, tmp_path, kind):
    folders = {"no folders": ["", ""], "other labels": ["2019", "trip"], "parts": ["train", "val"]}
    for folder, colour in zip(folders[kind], ("red", "grey"), strict=True):
        save(tmp_path / "set" / folder / f"{colour}.png", colour)
    results = visit(tmp_path / "set").trial({"hue": 120})
    assert "changes of answer" in results["caveat"]
    assert shares(results["points"][0]) == [0.5, 0.5]
    (photo,) = results["photos"]
    assert [(one["before"], one["after"]) for one in photo["answers"]] == [("red", "green")] * 2
    assert bool(results["notes"]) == (kind != "no folders")
    assert "--no-labels" not in " ".join(results["notes"])


def test_a_model_without_the_labels_or_without_a_number_is_named(visit, photos):
    odd = odd_models()
    page = visit(photos, given={name: odd[name] for name in ("cats", "colours", "fragile")})
    results = page.trial({})
    assert [model["name"] for model in results["models"]] == ["colours"]
    assert results["notes"] == ["cats cannot be scored on the labels 'blue', 'green' and 'red'."]
    assert not results["caveat"]
    save(photos / "blue" / "0.png", "blue")
    page.view["rows"][0]["model"] = "fragile"
    results = page.trial({})
    assert shares(results["clean"]) == pytest.approx([11 / 12, 1])
    assert "fragile gives no number for 1 of" in results["cautions"][0]


def test_models_that_lack_the_same_labels_share_one_short_note(visit, photos):
    (photos / "green").rename(photos / "grene")
    (note,) = visit(photos).trial({}, most=1)["notes"]
    assert note.startswith("plain and reddish cannot be scored on the label 'grene'.")
    assert "'green'" in note
    for number in range(20):
        save(photos / f"trip {number}" / "0.png")
    (note,) = visit(photos).trial({}, most=1)["notes"]
    assert note.endswith("and others.") and len(note) < 100


def test_a_photo_that_changes_is_scored_again_and_never_passes_for_the_old_one(visit, photos):
    page = visit(photos)
    results = page.trial(HUE)
    name, photo = flipped(results).popitem()
    save(photos / name, "white", (9, 9))
    assert page.open(results, photo)["error"] == f"{name} has changed since it was scored."
    wanted = [[photo["number"], photo["digest"]], [(photo["number"] + 1) % 12, ""]]
    changed, sound = page.ask("thumbnails", photos=wanted)["thumbnails"]
    assert "has changed" in changed["problem"] and sound["url"].startswith("data:image/png")
    assert shares(page.trial(HUE)["clean"]) == pytest.approx(right(answers(photos)).mean(axis=0))
    assert photo["digest"] not in [one["digest"] for one in page.trial(HUE)["photos"]]


def test_stepping_stores_nothing_until_a_frame_is_saved(visit, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("PERTURBER_DATA", str(tmp_path / "data"))
    (photos / "blue" / "1.png").write_text("no picture")
    page = visit(photos)
    steps = [page.ask("photo", number=number, step=1) for number in range(4)]
    assert [step["place"]["number"] for step in steps] == [0, 2, 2, 3]
    assert steps[1]["passed_over"][0].startswith("blue/1.png")
    assert len({step["state"]["seed"] for step in steps}) == 3
    state = steps[0]["state"]
    assert state["truth"] == "blue" and store.UPLOADS.size() == 0
    assert "only 12 photos" in page.ask("photo", number=12)["error"]
    assert "no longer has" in page.ask("photo", number=0, set=str(photos))["error"]

    store._lent.clear()  # As after a restart.
    opened = page.post("link", text=encode_link(State.from_references(state), {}))
    assert (opened["state"], opened["notices"]) == (state, [])
    assert page.post("photos", set="given", state=state)["shown"] == steps[0]["place"]
    page.client.post("/_perturber/export", json={"state": state})
    assert store.UPLOADS.size() == (photos / "blue" / "0.png").stat().st_size
    (photos / "blue" / "3.png").write_text("another file")
    assert not store.has(steps[3]["state"]["photo"])


def test_a_list_gives_its_labels_and_only_its_photos_to_the_index(visit, photos, tmp_path):
    (listed := tmp_path / "lists" / "few.csv").parent.mkdir()
    listed.write_text("path,label\n../photos/red/3.png,red\n../photos/blue/3.png,green\n")
    assert shares(visit(listed).trial({})["clean"])[0] == 0.5
    model = adopt("plain", colour_model())
    index = Index(given_images(listed)[1], model)
    assert list(index.build(model))[-1][:2] == (2, 2)
    assert index.extremes(model.usual_layer, 2, 1).most == [photos.resolve() / "blue" / "3.png"]
    with pytest.raises(PerturberError, match="There is no folder or list"):
        given_images(tmp_path / "absent")


def test_a_view_of_an_object_is_a_photo_too(visit):
    page = visit("dog", given={"pets": colour_model(["tabby", "beagle", "goldfish"])})
    results = page.trial({"background": "#ff0000", "yaw": 3}, most=2)
    assert results["points"][0]["setting"] == "background=#ff0000" and "yaw" in results["notes"][0]
    reply, _ = page.frame(page.open(results, results["photos"][0])["state"])
    assert (reply["rows"][0]["top"][0]["label"], reply["rows"][0]["right"]) == ("tabby", False)


def test_a_dropped_folder_is_read_as_on_disk_and_within_limits(
    visit, photos, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    page = visit(photos)
    files = {p.relative_to(tmp_path).as_posix(): p.read_bytes() for p in photos.rglob("*.png")}
    extras = {"photos/._0.png": b"fork", "photos/list.csv": f"{photos}/red/0.png,blue".encode()}
    info = page.drop(files | extras)
    assert (info["title"], info["count"], info["is_labelled"]) == ("photos", 12, True)
    assert page.trial(HUE, set=info["key"]) | {"set": "given"} == page.trial(HUE)

    data = files["photos/red/0.png"]
    for path, cause in {
        "a/../../out.png": "leaves its folder",
        str(tmp_path / "out.png"): "leaves its folder",
        "a/\0.png": "cannot be the name",
        f"a/{'n' * 300}.png": "Cannot write a/",
        "a/notes.txt": "no photos",
    }.items():
        assert cause in page.drop({path: data})["error"]
    assert "limit of 10,000" in page.drop({f"{n}.png": b"" for n in range(10_001)})["error"]
    assert not list(tmp_path.rglob("out.png"))
    for _ in range(MOST_DROPPED_FOLDERS):
        classes = page.drop({"red/a.png": data, "blue/a.png": data})
    assert classes["is_labelled"] and len(list(scratch.iterdir())) == MOST_DROPPED_FOLDERS
    assert "no longer has" in page.ask("photo", set=info["key"], number=0)["error"]


@pytest.fixture
def scanned(photos, tmp_path):
    options = {"only": ["hue", "gaussian_noise"], "seed": 7, "fit": "pad", "pgd": True}
    perturber.scan(models(), photos, output=tmp_path / "scan", **options)
    return tmp_path / "scan"


def test_a_scan_shows_its_folders_figures_and_its_photos_as_scanned(visit, photos, scanned):
    page, summary = visit(scan=scanned), pd.read_csv(scanned / "summary.csv")
    results = page.ask("scan")
    assert [entry["name"] for entry in results["ranking"]] == ["hue", "gaussian_noise", "pgd"]
    assert [model["offered"] for model in results["models"]] == ["plain", "reddish"]
    assert (results["perturbation"], results["chosen"], results["notes"]) == ("hue", 2, [])
    for at, (_, rows) in enumerate(summary[summary.perturbation == "hue"].groupby("model")):
        shown = [list(point["shares"][at].values()) for point in results["points"]]
        assert np.allclose(shown, rows[["accuracy", "low", "high"]], atol=1e-4)
    assert flipped(results).keys() == lost(*(answers(photos, fit="pad", hue=n) for n in (0, 60)))

    results = page.ask("scan", perturbation="gaussian_noise", point=4)
    live = page.trial(results["state"])
    assert live["points"][0]["shares"] == results["points"][4]["shares"] and results["photos"]
    for photo in results["photos"]:
        reply, _ = page.frame(page.open(results, photo)["state"])
        said = [row["top"][0]["label"] for row in reply["rows"]]
        assert said == [answer["after"] for answer in photo["answers"]]
    attacked = page.ask("scan", perturbation="pgd", point=3)
    assert "shown clean" in attacked["notes"][0] and attacked["axis"] == "eps"
    assert shares(attacked["points"][3]) < shares(attacked["clean"]) and flipped(attacked)
    assert "no such point" in page.ask("scan", perturbation="fog")["error"]


def test_a_scan_of_a_sample_says_so_and_has_its_curves_to_scale(visit, photos, tmp_path):
    options = {"only": ["zoom_out", "contrast"], "vary": {"high_gain": [3, 0.5]}, "sample": 6}
    perturber.scan(models(), photos, output=tmp_path / "scan", **options)
    page = visit(scan=tmp_path / "scan")
    assert page.post("photos", set="given", state={})["title"] == "Sample of photos"
    for results in (page.ask("scan"), page.trial({})):
        assert (results["count"], results["sample_of"]) == (6, 12)
    assert "High-band gain" in [entry["title"] for entry in page.ask("scan")["ranking"]]
    for name, places in {
        "zoom_out": [1, 0.8, 0.65, 0.5, 0.4, 0.3],
        "contrast": [0, 1, 2, 3, 4, 5],
        "high_gain": [1, 3, 0.5],
    }.items():
        results = page.ask("scan", perturbation=name)
        assert [point["at"] for point in (results["clean"], *results["points"])] == places


def test_a_scan_says_what_has_moved_or_is_missing_and_keeps_its_figures(
    visit, photos, scanned, tmp_path
):
    whole = visit(scan=scanned).ask("scan")
    moved = shutil.move(photos, tmp_path / "moved")
    other = colour_model()
    next(other.parameters()).data *= 2
    results = visit(scan=scanned, given={"plain": other}).ask("scan")
    assert results["points"] == whole["points"]
    assert [(model["name"], model["offered"]) for model in results["models"]] == [
        ("plain", None),
        ("reddish", None),
    ]
    notes = " ".join(results["notes"])
    assert "cannot show plain" in notes and "cannot show reddish" in notes and "--images" in notes
    assert {photo["number"] for photo in results["photos"]} == {None}

    gone, changed, same = whole["photos"][:3]
    (moved / gone["name"]).unlink()
    save(moved / changed["name"], "white")
    page = visit(moved, scanned)
    results = page.ask("scan")
    assert results["points"] == whole["points"] and gone["name"] in results["notes"][0]
    assert results["photos"][0]["number"] is None
    assert "has changed" in page.open(results, results["photos"][1])["error"]
    assert page.open(results, results["photos"][2])["place"]["name"] == same["name"]
    with pytest.raises(PerturberError, match="not the folder of a scan"):
        visit(scan=moved)


def test_opening_a_scan_runs_no_python_file_unless_it_is_asked_for(visit, photos, tmp_path):
    ran, file = tmp_path / "ran", tmp_path / "net.py"
    file.write_text(
        "from tests.tiny_models import colour_model\n"
        f"def model():\n    open({str(ran)!r}, 'w').close()\n    return colour_model()\n"
    )
    name = f"{file}:model"
    perturber.scan(name, photos, only="flip", output=tmp_path / "scan")
    ran.unlink()
    (tmp_path / "best.pt").touch()
    lines = ['architecture = "net.py:model"', 'weights = "best.pt"', 'labels = ["a", "b"]']
    (tmp_path / "model.toml").write_text("\n".join([*lines, "mean = 0", "std = 1", "size = 224"]))
    record = json.loads((tmp_path / "scan" / "scan.json").read_text())
    other = colour_model()
    next(other.parameters()).data *= 2
    for source in (name, str(tmp_path / "model.toml")):
        (tmp_path / "scan" / "scan.json").write_text(
            json.dumps(record | {"sources": {name: source}})
        )
        results = visit(scan=tmp_path / "scan", given={"other": other}).ask("scan")
        assert "runs a Python file" in " ".join(results["notes"]) and not ran.exists()
