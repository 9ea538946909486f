"""Prepares batches on the processor's other cores while a GPU learns. On one core, that takes longer than the step."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from remend.errors import InputError
from remend.jobs.threads import THREADS, serial_blas


def made_ahead(make: Callable[[int], Any], numbers: range, device: torch.device) -> Iterator[Any]:
    """`make(number)` for each number, in order. Its arrays, which may be nested in tuples, arrive on `device`."""
    workers = _workers(device)
    loader = DataLoader(
        _Made(make, numbers),
        batch_size=None,
        num_workers=workers,
        pin_memory=workers > 0 and device.type == "cuda",
        multiprocessing_context="fork" if workers else None,
    )
    for made in loader:
        if isinstance(made, InputError):
            raise made
        yield _on_device(made, device)


def _on_device(batch: Any, device: torch.device) -> Any:
    if isinstance(batch, list | tuple):
        parts = [_on_device(part, device) for part in batch]
        return batch._make(parts) if hasattr(batch, "_make") else parts
    return batch.to(device, non_blocking=True) if isinstance(batch, Tensor) else batch


def _workers(device: torch.device) -> int:
    """Only a fork can inherit the closures and the loaded data that batches are made from."""
    if device.type == "cpu" or "fork" not in multiprocessing.get_all_start_methods():
        return 0
    return max(0, THREADS // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1)


class _Made(Dataset):
    def __init__(self, make: Callable[[int], Any], numbers: range) -> None:
        self.make, self.numbers = make, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Any:
        try:
            with serial_blas():
                return self.make(self.numbers[index])
        except InputError as error:  # raised in a worker, its one sentence would gain a traceback
            return error
