"""Accuracy at a threshold that is chosen anew, without seeing the images that it is judged on."""

import numpy as np

FOLDS = 5


def right_at_new_threshold(scores: np.ndarray) -> np.ndarray:
    """`scores` is pairs x 2, for class 0 and class 1, and so is the result. Higher means class 1.

    Each fold of pairs takes the best threshold of the others. Chosen on the same images, it would
    lift a model that guesses above 50%.
    """
    right, folds = np.empty(scores.shape, bool), np.arange(len(scores)) % FOLDS
    for fold in np.unique(folds):
        is_judged = folds == fold
        right[is_judged] = (scores[is_judged] > _best(scores[~is_judged])) == [False, True]
    return right


def _best(scores: np.ndarray) -> float:
    """Half-way between two scores. Of equally good ones, the middle one."""
    values = np.unique(scores)
    tried = np.append((values[:-1] + values[1:]) / 2, values[-1])
    below = [np.searchsorted(np.sort(its), tried, "right") for its in scores.T]
    lead = below[0] - below[1]
    best = tried[lead == lead.max()]
    return float(best[len(best) // 2])
