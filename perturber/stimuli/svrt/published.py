"""The best validation accuracy of the fine-tuned ResNet-50 of Funke et al. 2021."""

# By the number of training images, in per cent, for the problems 1 to 23.
# fmt: off
_ACCURACY = {
    1_000: (88, 100, 100, 100, 69, 70, 62, 98, 100, 99, 100, 100,
            97, 99, 100, 100, 84, 99, 75, 69, 57, 97, 100),
    28_000: (99, 100, 100, 100, 99, 99, 98, 100, 100, 100, 100, 100,
             100, 100, 100, 100, 97, 100, 98, 99, 92, 100, 100),
}
# fmt: on


def published_accuracy(problem: int, examples: int) -> float | None:
    return _ACCURACY[examples][problem - 1] / 100 if examples in _ACCURACY else None
