"""Whether there is a GPU to compute on. Nothing else asks torch that."""

from functools import cache

import torch

from perturber.errors import first_line, note


def sees_gpu() -> bool:
    return torch.cuda.is_available()


def has_gpu(device: str = "cuda") -> bool:
    """One that works. Torch also sees one that its build has no kernels for, or that is full."""
    return sees_gpu() and _computes(device)


@cache
def _computes(device: str) -> bool:
    try:
        # Torch's own kernels, cuDNN and cuBLAS each fail by themselves.
        ones = torch.ones(1, 1, 4, 4, device=device)
        (torch.conv2d(ones, ones).flatten(1) @ ones[0, 0, :1]).sum().item()
    except Exception as error:  # Torch has errors of several kinds for this.
        note(f"Torch sees a GPU, but cannot use it: {first_line(error)}. The CPU takes its place.")
        return False
    return True
