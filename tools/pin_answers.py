"""Pin shipped variants' answers, photo by photo: `python -m tools.pin_answers PHOTOS [MODEL ...]`.

PHOTOS holds `val` and `cue-conflict`. Without a model, it pins the variants that have no pins yet.
The tests hold the weights to these answers, and the cards' figures to their counts. So the answers
are worked out here without the code of `perturber evaluate`, which made those figures.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from perturber.disk.listing import image_files
from perturber.images import read_image
from perturber.images.fitting import centre_crop
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.loading.by_name import load_for_use
from perturber.nets.loading.variants import imagenet_variants

PINS = Path(__file__).parent.parent / "tests" / "answers"


def answers(model: Classifier, folder: Path, photos: Iterable[str]) -> pd.DataFrame:
    """A row for each photo: its `answer`, and the `lead` of that over the next best, in logits.

    A `val` photo has its `truth`, and `top5_lead`, which is positive if that is in the top five.
    For `cue-conflict` the answer is the category whose classes have the highest mean probability.
    """
    listed = json.loads((folder / "cue-conflict-categories.json").read_bytes())
    categories = {name: [*map(model.labels.find, ids)] for name, ids in listed.items()}
    rows = []
    for photo in photos:
        batch = torch.from_numpy(as_batch(centre_crop(read_image(folder / photo))))
        with torch.no_grad():
            logits = model(batch.to(model.device))[0].double().cpu().numpy()
        row: dict[str, object] = {}
        if photo.startswith("val/"):
            scores, truth = pd.Series(logits, model.labels), model.labels.find(photo.split("/")[1])
            fifth_rival = np.sort(np.delete(logits, truth))[-5]
            row = {"truth": model.labels[truth], "top5_lead": logits[truth] - fifth_rival}
        else:
            scores = pd.Series({k: np.log(np.exp(logits[v]).mean()) for k, v in categories.items()})
        first, second = scores.nlargest(2)
        rows.append({"photo": photo, "answer": scores.idxmax(), "lead": first - second} | row)
    return pd.DataFrame(rows).set_index("photo")


def main(folder: Path, names: list[str]) -> None:
    paths = [path for part in ("val", "cue-conflict") for path in image_files(folder / part)]
    photos = [path.relative_to(folder).as_posix() for path in paths]
    PINS.mkdir(exist_ok=True)
    unpinned = [name for name in imagenet_variants() if not (PINS / f"{name}.csv").exists()]
    for name in names or unpinned:
        table = answers(load_for_use(name), folder, photos)
        table.to_csv(PINS / f"{name}.csv", float_format="%.3f")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
