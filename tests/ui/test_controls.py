"""The tabs of the controls, the title bar's menu and a tablet's fingers, in Chromium.

`Tab` opens tabs and menus by itself, so these tests go to the page directly.
"""

import pytest
from playwright.sync_api import expect

from perturber.state import FACTORS
from tests.ui.tab import Tab


def test_the_first_screen_has_few_controls_and_every_factor_is_one_click_away(open_tab):
    reached = set()
    for link in ("", "stimulus=contour"):
        tab = open_tab(link)
        assert tab.page.locator("[data-factor]:visible").count() <= 16
        assert tab.page.locator("header :is(button, select):visible").count() <= 7
        reached |= tab.factors()
    assert reached == FACTORS.keys() - {"attack"}


def test_a_tab_counts_its_changes_survives_a_reload_and_gives_way_to_a_scenario(open_tab):
    tab = open_tab("hue=40&low_gain=0.5")
    page = tab.page
    expect(page.locator("[data-controls=Colour]")).to_have_attribute("data-changed", "2")
    expect(page.locator("[data-controls=Scene]")).to_have_attribute("data-changed", "0")
    page.click("[data-controls=Colour]")
    page.reload()
    expect(page.locator("[data-factor=hue]")).to_be_visible()
    for scenario in ("race-car", "dog-to-cat"):
        tab.open_scenario(scenario)
        expect(page.locator(".to-drag").first).to_be_visible()
    page.click("[data-controls=Scene]")
    page.evaluate("location.hash = 'stimulus=svrt-1'")
    expect(page.locator("[data-controls=Scene]")).to_be_hidden()
    expect(page.locator("[data-factor=stimulus_class]")).to_be_visible()


def test_the_menu_closes_after_an_action_and_stays_open_for_the_views(tab):
    page = tab.page
    page.click("#show-more")
    page.click("[data-panel=neurons]")
    expect(page.locator(".maps").first).to_be_hidden()
    page.click("#show-keys")
    expect(page.locator("#more")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.locator("#show-more")).to_be_focused()


def test_on_a_tablet_a_pinch_zooms_and_sliders_fit_a_finger(browser, address):
    size = {"width": 1024, "height": 690}
    with browser.new_context(viewport=size, has_touch=True, is_mobile=True) as context:
        tab = Tab(context.new_page(), address)
        touches, frame = context.new_cdp_session(tab.page), tab["#frame"].bounding_box()

        def pinch(*spreads):
            x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
            for number, spread in enumerate(spreads):
                fingers = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1)]
                kind = "touchMove" if number else "touchStart"
                touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        pinch(60, 70, 80)
        assert (tab.state().distance, tab.state().yaw) == (pytest.approx(0.75, abs=0.01), 45)
        tab["[data-factor=stimulus] select"].select_option("svrt-1")
        tab.settle()
        pinch(60, 70, 90)
        assert tab.state().zoom == pytest.approx(1.5, abs=0.01)

        tab["[data-controls=Picture]"].tap()
        for slider in tab.page.locator(".line [type=range]:visible").all():
            assert slider.bounding_box()["height"] >= 28
        assert tab["#groups"].evaluate("box => box.scrollHeight <= box.clientHeight + 1")
