"""What the user has made or typed survives a slip, a reload and the webcam, in Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from perturber import State
from tests.ui.test_own_files import _CAMERA

GROUP = "#model-1 .group"


def undo_deletion(tab):
    tab["#notices"].get_by_role("button", name="Undo").click()


def kept(tab):
    return tab["#kept img"].evaluate_all("images => images.map(image => image.src)")


def test_a_double_click_removes_one_frame_and_each_removal_is_undone(tab, open_tab):
    other = open_tab()
    for count in (1, 2, 3):
        tab.slide("yaw", count)
        tab["#keep"].click()
        expect(other["#tray"]).to_have_text(str(count))
    tab["#tray"].click()
    before, mouse = kept(tab), tab.page.mouse
    tab["#kept .remove"].first.click()
    expect(tab["#kept li"]).to_have_count(2)
    # The second click lands on the frame that has moved up.
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    tab["#kept .remove"].last.click()
    expect(tab["#notices"]).to_contain_text("Frame 2 is removed")
    assert kept(tab) == before[1:2]
    for count in (2, 3):
        undo_deletion(tab)
        expect(tab["#kept li"]).to_have_count(count)
    assert kept(tab) == before
    for left in (2, 1, 0):
        tab["#kept .remove"].first.click()
        expect(tab["#kept li"]).to_have_count(left)


def test_a_group_reaches_open_tabs_and_its_deletion_is_undone(open_tab):
    tab, other = open_tab("view.channels1=5,9"), open_tab()
    tab[GROUP].select_option("Keep these as a group…")
    tab["#naming input"].evaluate("field => (field.value = 'cut 🐕'.slice(0, -1), null)")
    tab.page.keyboard.press("Enter")
    name = "cut \ufffd"
    expect(other[GROUP]).to_contain_text(name)
    tab[GROUP].select_option(f"Delete “{name}”")
    expect(other[GROUP]).not_to_contain_text(name)
    undo_deletion(tab)
    expect(tab[GROUP]).to_have_value(name)
    tab[GROUP].select_option(f"Delete “{name}”")
    expect(tab[GROUP]).not_to_contain_text(name)


def test_a_reload_keeps_changes_whose_frame_has_not_come(open_tab):
    tab = open_tab("yaw=9")
    tab.page.wait_for_url("**/*model2=*")
    tab.page.evaluate("() => { WebSocket.prototype.send = () => {}; }")
    tab["#model-2 .model-name"].select_option("inception-v1")
    tab.slide("hue", 40)
    tab.page.reload()
    tab.page.wait_for_url("**/*hue=40*")
    assert tab.state() == State(yaw=9, hue=40)
    assert tab.view()["rows"][1]["model"] == "inception-v1"


def test_a_typed_number_counts_before_a_drag(tab):
    tab["[data-factor=pitch] input[type=number]"].fill("50")
    tab.drag((0.5, 0.5), (0.6, 0.5))
    state = tab.state()
    assert (state.pitch, state.yaw) == pytest.approx((50, 25), abs=1)


def test_work_on_a_webcams_frame_stops_the_webcam_and_outlasts_later_frames(tab, address):
    def film():
        last = tab.state().photo
        tab[".webcam"].click()
        while tab.state().photo == last:
            pass

    tab.page.evaluate(_CAMERA)
    film()
    tab["#attack-run"].click()
    expect(tab["#notices"]).to_contain_text("The webcam has stopped")
    expect(tab["#attack-status"]).to_contain_text("step")
    tab["#attack-clear"].click()

    film()
    tab["[data-factor=hue] .plot"].click()
    expect(tab[".webcam"]).to_have_attribute("aria-pressed", "false")
    tab["#sweep-x select"].select_option("fit")  # It has few points.
    expect(tab["#sweep-status"]).to_contain_text("Click a point")
    plotted = tab.state()
    for number in range(130):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(file := io.BytesIO(), "PNG")
        tab.page.request.post(f"{address}/_perturber/webcam?name=webcam", data=file.getvalue())
    # The page may still draw it from a cache.
    asked = {"state": plotted.model_dump()}
    assert not tab.page.request.post(f"{address}/_perturber/lacking", data=asked).json()["factors"]
