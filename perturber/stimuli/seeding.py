"""The random numbers of the generators."""

import numpy as np
from numpy.random import RandomState


def seeded(*keys: int) -> RandomState:
    """NumPy has frozen RandomState's numbers, so a seed keeps its picture in later versions."""
    return RandomState(np.random.PCG64(keys))
