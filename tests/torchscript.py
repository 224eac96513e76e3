"""TorchScript, which torch 2.16 can no longer make or load."""

import warnings

import pytest
import torch

HAS_TORCHSCRIPT = hasattr(torch.jit, "script")
REASON = "this torch has no TorchScript"


def script(module):
    return _made_by("script", module)


def trace(module, example):
    return _made_by("trace", module, example)


def _made_by(function, *arguments):
    if not HAS_TORCHSCRIPT:
        pytest.skip(REASON)
    with warnings.catch_warnings(action="ignore"):
        return getattr(torch.jit, function)(*arguments)
