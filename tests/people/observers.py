"""Scripted observers, and an experiment as a curious participant would read it."""

import base64
import io
import json
from dataclasses import dataclass
from functools import cached_property
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image

import perturber
from perturber.people.design import read_key


class _Scripts(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.by_id, self._id = {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self._id = dict(attributes).get("id") if tag == "script" else None

    def handle_data(self, text):
        if self._id:
            self.by_id.setdefault(self._id, text)


@dataclass
class Built:
    folder: Path

    @classmethod
    def of(cls, kind, folder, **options):
        return cls(perturber.experiment(kind, folder, **options).parent)

    @cached_property
    def key(self):
        return read_key(self.folder)

    @property
    def design(self):
        return self.key.design

    @property
    def page(self):
        return self.folder / "experiment.html"

    @cached_property
    def _scripts(self):
        return _Scripts(self.page.read_text("utf-8")).by_id

    @property
    def public(self):
        return json.loads(self._scripts["experiment"])

    @cached_property
    def files(self):
        pictures = {k: v for k, v in self._scripts.items() if k.startswith("picture-")}
        return {k.removeprefix("picture-"): base64.b64decode(v) for k, v in pictures.items()}

    def pixels(self, name):
        return np.array(Image.open(io.BytesIO(self.files[name])).convert("RGB"))

    def tests(self, participant):
        blocks = self.design.lists[(participant - 1) % len(self.design.lists)]
        return [t for b in blocks if not b.is_practice for t in b.trials if not t.is_catch]

    def answers(self, participant, is_right=lambda trial: True, **fields):
        """A file of answers, as a flawless browser would save it."""
        answers = []
        for trial in self.design.trials_of(participant):
            wrong = (trial.right + 1) % len(self.design.choices)
            ms, gap = trial.duration_ms, self.design.gap_ms
            answers.append(
                {
                    "choice": trial.right if is_right(trial) else wrong,
                    "confidence": 2,
                    "response_ms": 500,
                    "shown_ms": [] if not ms else [ms, gap, ms] if gap else [ms],
                    "longest_frame_ms": 16.7 if ms else None,
                    "hidden": False,
                    "reloaded": False,
                }
            )
        return {
            "format": "perturber-answers",
            "version": 1,
            "experiment": self.key.id,
            "participant": participant,
            "run": f"scripted-{participant}",
            "scripted": True,
            "restarted": False,
            "answers": answers,
        } | fields


def saved(folder, *runs, name=None):
    folder.mkdir(exist_ok=True)
    for run in runs:
        (folder / (name or f"{run['run']}.json")).write_text(json.dumps(run))
    return folder


def by_chance(accuracy, seed):
    """It passes every catch trial."""
    random = np.random.default_rng(seed)
    return lambda trial: trial.is_catch or random.random() < accuracy
