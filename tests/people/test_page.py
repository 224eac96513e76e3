"""Scripted observers take the pages in Chromium, from file:// and with no network."""

import io
import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import perturber
from tests.people.observers import Built
from tests.photo_sets import save

CLOCK = Path(__file__).with_name("clock.js")
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


class Sitting:
    def __init__(self, page, built, touch):
        self.page, self.built, self.touch = page, built, touch
        page.goto(built.page.as_uri())

    def next_step(self):
        return self.page.evaluate("nextStep()")

    def press(self, selector, key):
        if self.touch:
            self.page.tap(selector)
        else:
            self.page.keyboard.press(key)

    def start(self, participant):
        self.page.fill("#number", str(participant))
        self.press("#number-form button", "Enter")
        self.trials = iter(self.built.design.trials_of(participant))

    def to_choice(self):
        while (step := self.next_step()) != "choosing":
            assert step in ("returning", "instructions", "rest")
            self.press(f"#{step} .primary", "Enter")

    def choose(self, choice):
        keys = "abc" if self.built.design.kind == "recognition" else ["ArrowUp", "j"]
        self.press(f".choice >> nth={choice}", keys[choice])

    def answer(self, count=None, is_right=lambda trial: True):
        for _, trial in zip(range(count or 999), self.trials, strict=False):
            self.to_choice()
            self.choose(trial.right if is_right(trial) else int(not trial.right))
            assert self.next_step() == "rating"
            self.press("#confidence button >> nth=2", "3")

    def save(self, folder, button="#save"):
        with self.page.expect_download() as download:
            self.page.click(button)
        download.value.save_as(path := folder / download.value.suggested_filename)
        assert path.name.startswith("scripted-answers-")
        return json.loads(path.read_text())

    def kept(self):
        runs = self.page.evaluate("Object.entries(localStorage)")
        return {key.split(":")[-1]: json.loads(text or "0") for key, text in runs}

    def is_all_in_view(self):
        """With the references made up to nine."""
        return self.page.evaluate(
            """() => {
              for (const its of document.querySelectorAll("figure div:has(canvas)"))
                while (its.children.length < 9) its.append(its.firstChild.cloneNode());
              return [...document.querySelectorAll("#trial :is(canvas, .choice)")].every((one) => {
                const box = one.getBoundingClientRect();
                return box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight;
              });
            }"""
        )


@pytest.fixture
def sit(browser):
    """Fails the test if a page logs an error or asks for anything but itself."""
    faults = []
    with ExitStack() as contexts:

        def opened(built, before="", clock=True, **device):
            context = contexts.enter_context(browser.new_context(offline=True, **device))
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("console", lambda line: line.type == "error" and faults.append(line.text))
            context.on(
                "request", lambda sent: sent.url == built.page.as_uri() or faults.append(sent)
            )
            context.add_init_script(
                f"window.realClock = {int(not clock)};{CLOCK.read_text()};{before}"
            )
            return Sitting(context.new_page(), built, device.get("has_touch"))

        yield opened
    assert not faults


@pytest.fixture(scope="module")
def timed(photos, tmp_path_factory):
    options = {"images": photos, "vary": "alpha=1", "trials": 5, "practice": 0, "catch_trials": 1}
    built = Built.of(
        "recognition", tmp_path_factory.mktemp("timed"), duration=100, seed=0, **options
    )
    built.first = next(n for n in range(1, 25) if built.design.trials_of(n)[-1].is_catch)
    return built


def test_an_observer_of_known_accuracy_is_found_so(sit, recognition, tmp_path):
    sitting = sit(recognition)
    sitting.start(8)
    sitting.answer(is_right=lambda trial: trial.condition != "0.9")
    run = sitting.save(tmp_path)
    assert run.keys() == recognition.answers(8).keys()
    assert run["answers"][0].keys() == recognition.answers(8)["answers"][0].keys()
    table = perturber.analyse(recognition.folder, tmp_path).table
    assert table["accuracy"].tolist() == [1, 1, 0]
    assert table["confidence"].tolist() == [3, 3, 3]
    assert {*table["observer"]} == {"scripted observers"}


def test_the_screen_has_the_pixels_that_models_get(sit, recognition):
    sitting = sit(recognition, viewport={"width": 1280, "height": 800})
    sitting.start(1)
    sitting.to_choice()
    seen = np.array(Image.open(io.BytesIO(sitting.page.locator("#picture").screenshot())))
    pixels = recognition.pixels(next(sitting.trials).shown[0]).repeat(2, 0).repeat(2, 1)
    assert any(np.array_equal(seen[n : n + 448, :448, :3], pixels) for n in (0, 1))


@pytest.mark.parametrize("device", [{}, PHONE], ids=["keyboard", "touch"])
def test_a_test_of_explanations_can_be_taken(sit, explanation, tmp_path, device):
    sitting = sit(explanation, **device)
    sitting.start(2)
    for trial in sitting.trials:
        sitting.to_choice()
        corners = sitting.page.evaluate(
            """[...document.querySelectorAll("canvas")].map((its) =>
              [...its.getContext("2d").getImageData(28, 28, 1, 1).data.slice(0, 3)])"""
        )
        names = *trial.weak, *trial.shown, *trial.strong
        assert np.allclose(corners, [explanation.pixels(name)[28, 28] for name in names], atol=2)
        assert sitting.is_all_in_view()
        sitting.choose(trial.right if trial.is_catch or trial.strong else 1 - trial.right)
        sitting.press("#confidence button >> nth=0", "1")
    sitting.save(tmp_path)
    assert perturber.analyse(explanation.folder, tmp_path).table["accuracy"].tolist() == [1, 1, 0]


def test_feedback_comes_only_in_practice(sit, recognition):
    sitting = sit(recognition)
    sitting.start(1)
    sitting.answer(2)
    sitting.answer(3, lambda trial: False)
    sitting.to_choice()
    assert sitting.page.evaluate("verdicts") == ["Right", "Right", "Wrong"]


@pytest.mark.parametrize(("hertz", "shown"), [(60, 100), (144, 97.2), (75, 93.3), (24, 83.3)])
def test_a_picture_stays_for_the_nearest_number_of_frames(sit, timed, hertz, shown):
    sitting = sit(timed, f"clock.frameMs = {1000 / hertz + 1e-6}")
    sitting.start(timed.first)
    sitting.answer(1)
    assert sitting.kept()[str(timed.first)]["run"]["answers"][0]["shown_ms"] == [shown]
    assert sitting.page.evaluate("exposures[0]") == pytest.approx(shown, abs=0.06)


def test_contours_come_in_two_intervals_and_an_absent_observer_pauses_them(sit, contours, tmp_path):
    sitting = sit(contours, "clock.lapses = 5")
    sitting.start(2)
    for heading in ("What to do", "Practice", "Part 1 of 2", "Paused"):
        expect(sitting.page.locator("h1:visible")).to_have_text(heading, timeout=60_000)
        if heading != "Paused":
            sitting.page.keyboard.press("Enter")
    assert sitting.page.evaluate("verdicts") == ["Too slow"] * 5
    for _ in range(5):
        next(sitting.trials)
    sitting.answer(is_right=lambda trial: trial.is_catch or trial.condition == "white")
    run = sitting.save(tmp_path)
    assert {tuple(answer["shown_ms"]) for answer in run["answers"]} == {
        (100, 300, 100),
        (500, 300, 500),
    }
    result = perturber.analyse(contours.folder, tmp_path, min_catch=0)
    assert result.table["accuracy"].tolist() == [0, 1]
    assert "with no answer in time" in result.notes[1]


def test_recorded_durations_are_true_on_the_real_clock(sit, timed):
    sitting = sit(timed, clock=False)
    sitting.start(timed.first)
    sitting.answer(2)
    answers = sitting.kept()[str(timed.first)]["run"]["answers"]
    recorded = [answer["shown_ms"][0] for answer in answers]
    assert recorded == pytest.approx(sitting.page.evaluate("exposures")[:2], abs=0.06)


def test_stalls_hidden_tabs_and_reloads_reach_the_analysis(sit, timed, tmp_path):
    sitting = sit(timed, "clock.stallMs = 200")
    sitting.start(timed.first)
    sitting.answer(1)
    sitting.to_choice()
    sitting.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    sitting.answer(1)
    sitting.to_choice()
    next(sitting.trials)
    sitting.page.reload()
    sitting.page.evaluate("clock.stallMs = 0")
    sitting.to_choice()
    sitting.choose(next(sitting.trials).right)
    assert len(sitting.page.evaluate("exposures")) == 1
    sitting.page.reload()  # Before the confidence.
    sitting.page.evaluate("clock.stallMs = 0")
    sitting.answer()
    assert len(sitting.page.evaluate("exposures")) == 1
    sitting.save(tmp_path)
    result = perturber.analyse(timed.folder, tmp_path)
    reasons = ["mistimed", "tab hidden", "reloaded", "", "", "catch trial"]
    assert result.files["trials.csv"]["left_out"].tolist() == reasons
    assert result.table["accuracy"].tolist() == [1]


def test_an_untimed_trial_comes_again_and_a_partial_file_counts_once(sit, recognition, tmp_path):
    sitting = sit(recognition)
    sitting.start(1)
    sitting.answer(4)
    sitting.to_choice()
    sitting.page.reload()
    sitting.to_choice()
    sitting.page.keyboard.press("Escape")
    sitting.answer(1)
    assert len(sitting.save(tmp_path, "#save-partial")["answers"]) == 5
    sitting.page.click("#go")
    sitting.answer()
    run = sitting.save(tmp_path)
    assert [n for n, answer in enumerate(run["answers"]) if answer["reloaded"]] == [4]
    table = perturber.analyse(recognition.folder, tmp_path).table
    assert table[["accuracy", "participants", "trials"]].to_numpy().tolist() == [[1, 1, 5]] * 3


def test_another_participant_starts_afresh_and_erases_nothing_by_accident(sit, recognition):
    sitting = sit(recognition)
    page = sitting.page
    sitting.start(1)
    sitting.answer(2)
    page.reload()
    expect(page.locator("#erase")).to_be_hidden()
    page.click("#another")
    sitting.start(2)
    sitting.answer(1)
    runs = [sitting.kept()[number]["run"] for number in "12"]
    assert [len(run["answers"]) for run in runs] == [2, 1]
    assert runs[0]["run"] != runs[1]["run"]
    page.reload()
    page.click("#another")
    sitting.start(1)
    expect(page.locator("#kept-run")).to_contain_text("Participant 1 has done 2 of 23")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#erase")
    sitting.answer(1)
    run = sitting.kept()["1"]["run"]
    assert (len(run["answers"]), run["restarted"]) == (1, True)


def test_a_second_tab_stops_the_first(sit, timed):
    first = sit(timed)
    first.start(1)
    first.answer(1)
    second = Sitting(first.page.context.new_page(), timed, False)
    second.to_choice()
    expect(first.page.locator("#elsewhere")).to_be_visible(timeout=60_000)


def test_a_tab_that_waited_takes_up_what_another_has_done_since(sit, timed):
    first = sit(timed)
    first.start(1)
    first.answer(1)
    second = Sitting(first.page.context.new_page(), timed, False)
    assert second.next_step() == "returning"
    first.answer()
    assert first.next_step() == "finished"
    whole = first.kept()["1"]
    second.page.click("#resume")
    assert second.next_step() == "finished"
    assert second.kept()["1"] == whole


@pytest.mark.parametrize(
    "blocking",
    [
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied'); } })",
        "Storage.prototype.setItem = () => { throw new Error('full'); }",
    ],
    ids=["denied", "full"],
)
def test_blocked_storage_is_said_and_stops_nothing(sit, timed, tmp_path, blocking):
    sitting = sit(timed, blocking, **PHONE)
    expect(sitting.page.locator("#no-storage")).to_be_visible()
    sitting.start(1)
    sitting.answer()
    assert len(sitting.save(tmp_path)["answers"]) == 6


def test_text_stays_text_and_the_policy_forbids_all_else(browser, tmp_path):
    text = "</script><b id=bold>&amp; {{ 1 }} <!-- \"é' 猫"
    save(tmp_path / "a.png", "red"), save(tmp_path / "b.png", "blue")
    states = [perturber.State(photo=tmp_path / f"{n}.png", truth=f"{n}{text}") for n in "ab"]
    options = {"states": states, "vary": "alpha=1", "title": text, "message": f"{text}\n{text}"}
    built = Built.of("recognition", tmp_path / "out", **options)
    with browser.new_context(offline=True) as context:
        context.add_init_script(path=CLOCK)
        sitting = Sitting(page := context.new_page(), built, False)
        assert page.title() == page.inner_text("#welcome h1") == text
        assert page.inner_text(".message") == f"{text}\n{text}"
        sitting.start(1)
        sitting.to_choice()
        assert page.inner_text(".choice bdi >> nth=0") == f"a{text}"
        assert text in page.inner_text("#card")
        assert not page.locator("#bold").count()
        # Even a data URL is refused, so no address need be tried.
        assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"


def test_the_playground_loads_nothing_of_this():
    assets = Path(perturber.__file__).parents[1] / "assets"
    assert {path.suffix for path in (assets / "experiment").iterdir()} == {".js", ".ts"}
    others = [path for path in assets.rglob("*.js") if path.parent.name != "experiment"]
    assert not [path for path in others if "experiment/" in path.read_text("utf-8")]
