"""The processes that train together under torchrun, or the one that trains alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from perturber.devices import has_gpu, sees_gpu
from perturber.errors import PerturberError


@dataclass(frozen=True)
class Team:
    process: int
    processes: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Only the leader touches the output folder, so machines need share no disk."""
        return self.process == 0

    def from_leader(self, action: Callable[[], Any]) -> Any:
        """What `action` returns in the leader. If it refuses, every process does."""
        outcome: list[Any] = [None]
        if self.leads:
            try:
                outcome = [action()]
            except PerturberError as error:
                outcome = [error]
        if self.processes > 1:
            distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], PerturberError):
            raise outcome[0]
        return outcome[0]

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor with its sum over the processes."""
        if self.processes > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))

    def mixed_precision(self) -> torch.autocast:
        """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)


@contextmanager
def joined() -> Iterator[Team]:
    device, number = torch.device("cpu"), int(os.environ.get("LOCAL_RANK", "0"))
    if has_gpu(f"cuda:{number}" if number else "cuda"):
        torch.cuda.set_device(device := torch.device("cuda", number))
    if not distributed.is_torchelastic_launched():
        yield Team(0, 1, device)
        return
    if device.type == "cpu" and sees_gpu():  # The others may be on theirs, and would wait for ever.
        raise PerturberError(
            f"GPU {number} is missing or does not work. Start one process for each that does, or "
            "train on CPUs with CUDA_VISIBLE_DEVICES=-1."
        )
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()  # Windows has none.
    distributed.init_process_group("nccl" if has_nccl else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
