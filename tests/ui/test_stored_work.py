"""Frames, groups and plans as the page's server reads them, without a browser."""

import io
import json
import threading
from contextlib import closing

import pytest
from PIL import Image, PngImagePlugin

from perturber import PerturberError, State, render
from perturber.explain import groups
from perturber.export import tray
from perturber.export.frames import SavedFrame, decode_frame, encode_frame
from perturber.export.links import encode_link
from perturber.nets.loading import weights
from perturber.nets.loading.by_name import adopt
from perturber.studies.sweep.axes import axis_of
from perturber.studies.sweep.plan import Plan
from perturber.ui.handlers.opening import first_screen, follow_link, open_file
from perturber.ui.models.pool import ModelPool
from tests.ui.odd_models import odd_models

MESH = f"sha256:{'0' * 64}:mine.obj"


@pytest.fixture
def pool():
    models = odd_models()
    given = {name: adopt(name, model) for name, model in models.items()}
    with closing(ModelPool(given, given=given)) as pool:
        yield pool


def frame_with(*models):
    return SavedFrame(State(), render(State()), models=models)


def test_a_frames_models_open_the_page_unless_others_are_asked_for(pool):
    def shown(*asked):
        start = first_screen(pool, [*asked], frame_with("cats", "colours"))
        return [row.model for row in start.view.rows]

    assert shown() == ["cats", "colours"]
    assert shown("fragile", "cats") == ["fragile", "cats"]


def test_the_first_screen_of_a_frame_can_be_made_in_the_loader(pool):
    made = pool.loader.submit(first_screen, pool, [], frame_with("cats", "colours"))
    assert [row.model for row in made.result(30).view.rows] == ["cats", "colours"]


def test_a_link_or_a_plain_frame_does_not_wait_while_one_model_loads(pool):
    start, loaded = first_screen(pool, ["cats", "colours"], None), threading.Event()
    pool.loading.append("colours")
    loading = pool.loader.submit(loaded.wait, 30)
    follow_link(encode_link(start.state, start.view.link_fields()), pool, start)
    open_file(encode_frame(frame_with()), "a.png", pool)
    loaded.set()
    assert loading.result()


def test_a_link_or_a_frame_does_not_try_a_failed_download_again(resnet, monkeypatch):
    tried, find, fetch = [], weights.find, weights.fetch

    def without_inception(base):
        if base.name != "inception-v1":
            return fetch(base)
        tried.append(base.name)
        raise PerturberError("No route.")

    monkeypatch.setattr(weights, "fetch", without_inception)
    monkeypatch.setattr(weights, "find", lambda b: None if b.name == "inception-v1" else find(b))
    wanted = ("inception-v1", "inception-v1-adversarial-v2")
    link = f"#v=1&view.model1={wanted[0]}&view.model2={wanted[1]}"
    with closing(ModelPool()) as pool:
        start = first_screen(pool, [], None)
        assert start.notices == ["No route. Showing ResNet-18 meanwhile."]
        assert follow_link(link, pool, start).notices == [
            "The weights of inception-v1 could not be downloaded. "
            "Showing resnet18 and resnet18-adversarial-v2 instead."
        ]
        assert len(open_file(encode_frame(frame_with(*wanted)), "a.png", pool).notices) == 1
        assert len(tried) == 1
    with closing(ModelPool()) as pool:  # Here the link is the first to want Inception.
        notices = follow_link(link, pool, start).notices
        assert notices[0] == "No route. Showing resnet18 instead."
        assert len(tried) == len(notices) == 2


def test_a_link_to_a_missing_checkpoint_lists_those_that_there_are(pool):
    start = first_screen(pool, ["cats", "colours"], None)
    (notice,) = follow_link("#v=1&view.model2=resnet18-stylized@7", pool, start).notices
    assert "no checkpoint '7', only 0, 32, 128, 512 and 1024. Showing colours" in notice


def test_a_frame_never_loads_a_model_that_is_not_offered(pool, tmp_path):
    ran, code = tmp_path / "ran", tmp_path / "net.py"
    code.write_text(f"open({str(ran)!r}, 'w').close()")
    opened = open_file(encode_frame(frame_with(f"{code}:build", "cats")), "a.png", pool)
    assert [row and row.model for row in opened.rows] == [None, "cats"]
    assert "There is no model" in opened.notices[0] and not ran.exists()


@pytest.mark.parametrize("models", ["cats", [3, None], {"cats": 1}])
def test_a_frame_opens_without_its_damaged_models(models):
    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    record = {"format": 1, "scenes": 1, "state": {}, "models": models}
    chunks.add_itxt("perturber", json.dumps(record))
    Image.new("RGB", (224, 224)).save(file, "PNG", pnginfo=chunks)
    assert decode_frame(file.getvalue(), "a.png").models == ()


def test_a_file_of_groups_with_half_an_emoji_is_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("PERTURBER_DATA", str(tmp_path))
    group = {"base": "resnet18", "name": "cut \ud83d", "layer": "layer3", "channels": [1]}
    record = {"format": groups.FORMAT, "version": 1, "groups": [group]}
    (tmp_path / "groups.json").write_text(json.dumps(record))
    (listed,) = groups.users_own()
    assert "cut \ufffd" in listed.model_dump_json()
    groups.forget(listed.base, listed.name)
    assert not groups.users_own()


def test_a_removed_frame_returns_once_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setenv("PERTURBER_DATA", str(tmp_path))
    monkeypatch.setattr(tray, "MOST_KEPT", 2)
    frames = [SavedFrame(State(hue=hue), render(State())) for hue in range(3)]
    tray.keep(frames[0])
    (first,) = tray.kept()
    tray.remove(first)
    for frame in frames[1:]:
        tray.keep(frame)
    with pytest.raises(PerturberError, match="holds 2 frames"):
        tray.restore(first)
    tray.remove([*tray.kept()][-1])
    tray.restore(first)
    assert [decode_frame(tray.read(name), name).state.hue for name in tray.kept()] == [0, 1]
    with pytest.raises(PerturberError, match="no longer has"):
        tray.restore("../groups.json")


def test_only_a_meshs_own_up_axis_leaves_the_built_in_objects_upright():
    def up_axes(subject):
        base = State.from_references({"object": subject, "up_axis": "z"})
        plan = Plan(base, (axis_of("object", ["cat", MESH]),))
        return [plan.state(n).up_axis for n in (0, 1)], plan.record().get("built_in_up_axis")

    assert up_axes(MESH) == (["y", "z"], "y")
    assert up_axes("dog") == (["z", "z"], None)
