"""The modes of torch that a caller may have set, and that must not reach a measurement."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch

from perturber.devices import has_gpu

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The precision is one setting for all threads, so the last block to end puts it back.
_counting, _blocks, _undo = threading.Lock(), 0, ExitStack()


def in_default_modes(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Under `no_grad` an attack would move nothing, and under `autocast` answers would differ."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
            without_tf32(),
        ):
            return function(*arguments, **options)

    return call


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default a GPU's convolutions keep 10 of a float's 23 bits. This is a decorator too."""
    global _blocks
    if not has_gpu():
        yield
        return
    with _counting:
        if not _blocks:
            _switch_tf32_off(_undo)
        _blocks += 1
    try:
        yield
    finally:
        with _counting:
            _blocks -= 1
            if not _blocks:
                _undo.close()


def _switch_tf32_off(undo: ExitStack) -> None:
    """Torch has older and newer switches, and raises on reading an older one if they disagree."""
    backends: Any = torch.backends
    cudnn = backends.cudnn
    # The older switch for products sets the CPU's precision too.
    newer = cudnn.conv, cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul
    for switch in newer:
        undo.callback(_put_back, switch, switch.fp32_precision)
    with suppress(RuntimeError):
        undo.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
        cudnn.allow_tf32 = False
    with suppress(RuntimeError):
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
    for switch in newer:
        switch.fp32_precision = "ieee"


def _put_back(switch: Any, precision: str) -> None:
    switch.fp32_precision = "none"  # It then follows the wider switch, as it may have before.
    if switch.fp32_precision != precision:
        switch.fp32_precision = precision
