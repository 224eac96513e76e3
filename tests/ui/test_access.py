"""Help, names and the keyboard, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from perturber import State
from perturber.state import FACTORS
from perturber.ui.layout.keys import KEYS

CONTROLS = "a[href], button, select, input, textarea, summary, [tabindex='0']"
ROLES = {
    *("button", "combobox", "slider", "spinbutton", "textbox", "searchbox", "checkbox"),
    *("ColorWell", "DisclosureTriangle", "application", "link"),
}
SWALLOWING = """controls => controls.filter((control) => ["x", "Tab", "Escape"].some((key) =>
    !control.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }))
)).map((control) => control.outerHTML)"""


def announced(tab):
    """The controls in Chromium's accessibility tree, each as its role, name and description."""
    nodes = tab.page.context.new_cdp_session(tab.page).send("Accessibility.getFullAXTree")["nodes"]
    parts = ("role", "name", "description")
    found = [tuple(node.get(part, {}).get("value", "") for part in parts) for node in nodes]
    return {control for control in found if control[0] in ROLES}


def focused(tab, selector):
    return tab.page.evaluate("selector => document.activeElement.matches(selector)", selector)


def test_no_control_lacks_a_name_or_help_or_swallows_keys(open_tab):
    tab, controls = open_tab("hue=9&view.model2=resnet18-stylized"), set()

    def visit(button, awaited):
        tab[button].first.click()
        expect(tab[awaited].first).to_be_visible()
        controls.update(announced(tab))
        # Hidden ones too, which the tree leaves out.
        lacking = tab[f":is({CONTROLS}):not([aria-description])"]
        assert lacking.evaluate_all("all => all.map(one => one.outerHTML)") == []
        assert tab[CONTROLS].evaluate_all(SWALLOWING) == []

    for name in tab["[data-controls]"].all_inner_texts():
        visit(f"[data-controls={name}]", "#groups section:visible")
    tab["[data-factor=stimulus] select"].select_option("contour")
    for name, group in [("Source", "Contour"), ("Scene", "Lines")]:
        visit(f"[data-controls={name}]", f"[data-group={group}]")
    tab["#to-scene"].click()
    visit("#show-more", "#more")
    visit("#pin", "#changes")
    tab.type("pitch", "900")
    visit("#reset-all", "#ranking button")
    visit(".maps button", "#portrait .frames")
    tab.page.keyboard.press("Escape")
    tab["#model-1 .group"].select_option("Keep these as a group…")
    visit("#naming input", "#naming")
    tab.page.keyboard.press("Escape")
    visit("#show-gallery", "#gallery")
    visit("[data-scenario=dog-to-cat]", "#scenario")
    visit("[data-factor=patch_grid] .plot", "#plot .point")
    visit("#find", "#finds button")
    visit("#search-summary", "#search-factors")
    tab["#keep"].click()
    visit("#tray", "#kept button")
    tab["#kept .remove"].last.click()
    for name in tab["[data-tab]"].evaluate_all("tabs => tabs.map(tab => tab.dataset.tab)"):
        visit(f"[data-tab={name}]", f"#{name}-tab")

    assert [control for control in controls if not all(control)] == []
    descriptions = " ".join(description for _, _, description in controls)
    assert {name for name, f in FACTORS.items() if f.help not in descriptions} == {"attack"}


def test_help_shows_under_the_pointer_and_on_the_way_of_tab(tab):
    tab["[data-factor=yaw] .name"].hover()
    expect(tab["#tip"]).to_contain_text(f"{FACTORS['yaw'].help} From −180 to 180; 45 by default.")
    tab.page.keyboard.press("Escape")
    expect(tab["#tip"]).to_be_hidden()
    tab["[data-factor=image_strength] input[type=range]"].focus()
    tab.page.keyboard.press("Tab")
    expect(tab["#tip"]).to_contain_text(FACTORS["image_strength"].help)
    expect(tab["#tip"]).to_be_in_viewport(ratio=1)


def test_tab_reaches_every_control_with_a_focus_ring_and_f6_every_part(tab):
    tab.page.evaluate(
        """() => addEventListener("focusin", ({ target }) => {
            const style = getComputedStyle(target.id === "frame" ? target.parentElement : target);
            const ringed = style.outlineStyle !== "none" && parseFloat(style.outlineWidth) >= 2;
            if (ringed && style.maskImage === "none") target.dataset.reached = "";
        })"""
    )
    for _ in range(tab[f":is({CONTROLS}):visible"].count()):
        tab.page.keyboard.press("Tab")
    missed = tab[f":is({CONTROLS}):visible:not([data-reached])"]
    assert missed.evaluate_all("all => all.map(one => one.outerHTML)") == []

    tab["#show-gallery"].focus()
    for part in ("#frame", "#model-1 *", "#model-2 *", "#controls-bar *", "[data-group=Source] *"):
        tab.page.keyboard.press("F6")
        assert focused(tab, part)
    tab.page.keyboard.press("Shift+F6")
    assert focused(tab, "#controls-bar *")


def test_keys_on_the_frame_do_what_drags_do_and_the_result_is_spoken(open_tab):
    tab = open_tab("occluder_size=0.1")
    for key in ("ArrowLeft", "ArrowDown", "Shift+ArrowRight", "Shift+ArrowUp", "-", "d", "d", "w"):
        tab["#frame"].press(key)
    moved = {"pan_x": 0.025, "pan_y": 0.025, "occluder_x": 0.55, "occluder_y": 0.475}
    assert tab.state() == State(occluder_size=0.1, yaw=50, pitch=15, distance=1.1, **moved)
    tab["#frame"].press("+")
    assert tab.state().distance == 1
    expect(tab["#speech"]).to_contain_text(f"Inception V1: {tab.top(1)[0][0]}")


def test_arrow_keys_choose_the_points_of_a_plot(open_tab):
    tab = open_tab("patch_grid=3")
    tab["[data-factor=patch_grid] .plot"].press("Enter")
    expect(tab["#plot .point"].first).to_be_visible()
    assert focused(tab, "#evidence *")
    for key, grid in [("Right", 4), ("Left", 3), ("Left", 2), ("Left", 1), ("Left", 1)]:
        tab["#plot"].press(f"Arrow{key}")
        assert tab.state() == State(patch_grid=grid)
    tab["#sweep-y select"].select_option("background")
    expect(tab["#plot .heatmaplayer image"].first).to_be_visible()
    tab["#plot"].press("ArrowUp")
    assert tab.state() == State(background="street")
    tab["#evidence .close"].press("Enter")
    assert focused(tab, "[data-factor=patch_grid] .plot")


@pytest.mark.parametrize(
    ("opener", "key", "dialog"),
    [
        ("#show-gallery", "Enter", "Guided scenarios"),
        ("#frame", "?", "Keys"),
        ("#model-1 [data-channel='40'] button", "Space", "mixed4d:40"),
    ],
)
def test_a_dialog_takes_the_focus_and_gives_it_back(tab, opener, key, dialog):
    tab[opener].press(key)
    expect(tab.page.get_by_role("dialog", name=dialog)).to_be_visible()
    assert focused(tab, "dialog *")
    tab.page.keyboard.press("Escape")
    expect(tab[opener]).to_be_focused()


def test_a_button_that_hides_or_rests_does_not_drop_the_focus(open_tab):
    tab = open_tab("yaw=0&hue=9")
    for button in ("[data-factor=yaw] .reset", "[data-reset-group=Colour]", "#attack-step"):
        tab[button].press("Enter")
        tab.settle()
        expect(tab["#controls :focus"]).to_be_visible()
    expect(tab["#attack-status"]).to_contain_text("after 1 step")
    tab.page.keyboard.press("Enter")
    expect(tab["#attack-status"]).to_contain_text("after 2 steps")


def test_what_goes_away_hands_the_focus_on(tab, open_tab):
    tab["#attack-target"].fill("zzzz")
    tab["#attack-step"].press("Enter")
    tab["#notices .close"].press("Enter")
    expect(tab["#attack-step"]).to_be_focused()

    tab["#keep"].click()
    tab["#tray"].click()
    expect(tab["#kept li"].first).to_be_visible()
    for left in reversed(range(tab["#kept li"].count())):
        tab["#kept .remove"].first.press("Enter")
        expect(tab["#kept li"]).to_have_count(left)
    expect(tab["[data-tab=tray]"]).to_be_focused()
    tab["#notices .close"].click()  # The offer to undo that.

    tab["[data-tab=pixels]"].click()
    tab.page.wait_for_url("**pixels*")
    linked = open_tab(tab.page.url.partition("#")[2])
    linked["#evidence .close"].press("Enter")
    expect(linked["header button"].first).to_be_focused()


def test_an_arrow_key_opens_a_menu_of_actions_and_runs_none(tab):
    for menu in ("#exports", "#model-1 .group"):
        tab[menu].press("ArrowDown")
        expect(tab[f"{menu}:open"]).to_be_visible()
        tab.page.keyboard.press("Escape")
    expect(tab["#model-1 .group option:checked"]).to_have_text("Dog")


def test_the_guide_lists_every_key():
    guide = (Path(__file__).parents[2] / "docs" / "guide.md").read_text("utf-8")
    assert [row for row in KEYS if f"| {' | '.join(row)} |" not in guide] == []
