"""How far a drag's 8-bit answers are from exact: `python benchmarks/approximation.py MODEL...`."""

import argparse
from contextlib import closing

import numpy as np
import pandas as pd

from perturber import State, render
from perturber.nets.runner import Runner
from perturber.state import OBJECTS
from perturber.ui.models.pool import ModelPool
from perturber.ui.view import Row

_YAWS = range(-170, 180, 15)  # On grass, none of these gives a calibration frame.


def compared(exact: Runner, rough: Runner, frames: list[np.ndarray]) -> dict[str, float]:
    """The error is in the probability of the exact answer's top class, in points."""
    answers = [(exact(frame).answer, rough(frame).answer) for frame in frames]
    same = [one.top(1)[0].index == other.top(1)[0].index for one, other in answers]
    errors = [
        100 * abs(one.score(one.as_target()) - other.score(one.as_target()))
        for one, other in answers
    ]
    return {"same_top_class": sum(same), "median_error": np.median(errors), "largest": max(errors)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    names = parser.parse_args().models
    frames = [render(State(object=name, yaw=yaw)) for name in OBJECTS for yaw in _YAWS]
    rows = {}
    with closing(ModelPool()) as pool:
        for name in names:
            (shown,) = pool.displayed([Row(model=name)])
            if rough := pool.approximations.prepare(shown).result():
                rows[name] = compared(shown.run, rough, frames)
            else:
                print(f"{name} has no 8-bit copy, so its drags are exact.")
    print(f"Of {len(frames)} frames:")
    print(pd.DataFrame.from_dict(rows, orient="index").round(1).to_string())


if __name__ == "__main__":
    main()
