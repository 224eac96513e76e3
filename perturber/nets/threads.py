"""Sharing the cores between models, and between batches."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import psutil
import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
_setting = threading.Lock()


def usable_cores() -> int:
    """Physical cores, or fewer where this process is confined to some."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
    return min(filter(None, [psutil.cpu_count(logical=False), allowed]), default=1)


def confine_this_thread(cores: int) -> None:
    """Torch's count holds for the caller, but also for later threads, unless it is put back."""
    with _setting:
        usual = torch.get_num_threads()
        torch.set_num_threads(cores)
        restoring = threading.Thread(target=torch.set_num_threads, args=[usual])
        restoring.start()
        restoring.join()


def lower_this_threads_priority() -> None:
    """It cannot be raised again. Only Linux lets Python do so for one thread."""
    if sys.platform == "linux":
        # From the main thread's, since this one has inherited that of the thread that started it.
        usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), max(usual + 10, os.nice(0)))


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    cores = usable_cores()
    with ThreadPoolExecutor(cores, "study") as pool:
        yield from in_order(lambda item: pool.submit(work, item), items, lambda: 2 * cores)


def in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: Callable[[], int]
) -> Iterator[Result]:
    """Only so many items are under way at once, so that memory stays flat."""
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(submit(item))
            while len(running) > ahead():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
