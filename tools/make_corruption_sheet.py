"""Draw each corruption for the docs: `python -m tools.make_corruption_sheet`."""

from pathlib import Path

from perturber import State
from perturber.perturb.corruptions import COMMON, EXTRA
from scenes.sheet import block, save_blocks

SHEET = Path(__file__).parent.parent / "docs" / "images" / "corruptions.jpg"

if __name__ == "__main__":
    scene = State(object="firetruck", background="street")
    states = {name: scene.replace(corruption=name) for name in ("none", *COMMON, *EXTRA)}
    save_blocks([block(f"The corruptions at severity {scene.severity:g}", states, 5)], SHEET)
