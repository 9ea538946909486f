"""Runs kernels, which release the GIL, on all cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

from remend.jobs.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], *, label: str | None = None) -> list[Result]:
    """`work(item)` for each item, in order. A `label` reports progress under that name."""
    items = list(items)
    if THREADS == 1 or len(items) < 2:
        return list(track(map(work, items), label, len(items)))
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(track(pool.map(work, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
