"""The page holds at every size, and stands still during a drag, in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from tests.mesh_files import picture, written

SIZES = [
    (1024, 690),
    (1280, 600),
    (1280, 720),
    (1280, 1024),
    (1366, 650),
    (1440, 900),
    (1920, 950),
    (3840, 2160),
]
PANELS = "header button, #scenario, #scene, .model, .maps, .predictions, [data-group], .line"

SET = "changes => import('./assets/store.js').then(store => store.setFactors(changes))"
FILLED = {"pixels": "#overlays .model-2 img", "minimal": "#minimal-tab .model-2 .ends li"}
FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")


def test_every_arrangement_holds_from_1024_px_to_4k(tab, tmp_path):
    # The page takes the machine's fonts, and a narrow one would hide text that wraps in these.
    tab["body"].evaluate("body => body.style.fontFamily = 'DejaVu Sans, Verdana, sans-serif'")
    faults = []

    def check(arrangement):
        tab.settle()
        for width, height in SIZES:
            tab.page.set_viewport_size({"width": width, "height": height})
            faults.extend(
                f"{arrangement}, {width} × {height}: {f}" for f in tab.page.evaluate(FAULTS)
            )
            frame = tab["#frame"].bounding_box()
            assert abs(frame["width"] - frame["height"]) < 1

    check("first screen")
    tabs = tab["[data-controls]"].all_inner_texts()
    for name in reversed(tabs):
        tab[f"[data-controls={name}]"].click()
        check(f"the controls {name}")
    tab["[data-factor=stimulus] select"].select_option("contour")
    for name in ("Scene", "Source", "Basics"):
        tab[f"[data-controls={name}]"].click()
        check(f"a contour's controls {name}")
    tab["#to-scene"].click()
    tab.type("texture", "9")
    expect(tab[".notice"]).to_be_visible()
    check("a notice")
    tab["#model-2 .model-name"].select_option("resnet18-stylized")
    check("unrelated models")
    tab.open_scenario("attack")
    tab.settle()
    tab["#attack-step"].click()
    expect(tab["#ranking button"].first).to_be_visible()
    check("a scenario, pinned")
    tab["#model-1 .model-name"].select_option("inception-v1-stylized")
    tab["#tray"].click()
    for name in tab["[data-tab]"].evaluate_all("tabs => tabs.map(tab => tab.dataset.tab)"):
        tab[f"[data-tab={name}]"].click()
        if name in FILLED:
            expect(tab[FILLED[name]].last).to_be_visible()
        check(name)
    tab["#evidence .close"].click()
    tab.choose_file("[data-factor=photo] .upload", written(tmp_path, {"photo.png": picture()}))
    expect(tab["#to-scene"]).to_be_visible()
    check("a photo")
    tab["[data-panel=controls]"].click()
    check("no controls")
    assert not faults, "\n".join(faults)


def test_no_panel_moves_during_a_drag(tab):
    # Every painted frame is looked at, and not just the last.
    watch = """panels => {
        const boxes = () => JSON.stringify(
            [...document.querySelectorAll(panels)].map((panel) => panel.getBoundingClientRect()));
        window.seen = { layouts: new Set([boxes()]), frames: 0 };
        const own = window.seen;
        new MutationObserver(() => (own.layouts.add(boxes()), own.frames++))
            .observe(document.querySelector("#frame"), { attributeFilter: ["data-frame"] });
    }"""
    for prepare in (tab.settle, tab["#pin"].click, lambda: tab.open_scenario("race-car")):
        prepare()
        tab.settle()
        expect(tab["#connection"]).to_be_empty()
        tab.page.evaluate(watch, PANELS)
        tab.drag((0.9, 0.2), (0.1, 0.7))
        for factor, value in [("patch_grid", 12), ("hue", -180), ("alpha", 0), ("alpha", 1)]:
            tab.page.evaluate(SET, {factor: value})  # Its slider may be under another tab.
            tab.settle()
        layouts, frames = tab.page.evaluate("[seen.layouts.size, seen.frames]")
        assert layouts == 1
        assert frames > 3
