"""Runs kernels, which release the GIL, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from remend.jobs.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

_limits: list[Any] = []  # one for each call that is running, in any thread
_limiting = Lock()


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], *, label: str | None = None, batch: int = 1
) -> list[Result]:
    """`work(item)` for each item, in order. A `label` reports progress under that name.

    Where the work on one item is too brief to be worth handing over, threads take them `batch` at a time.
    """
    items = list(items)
    if THREADS == 1 or len(items) <= batch:
        return list(track(map(work, items), label, len(items)))
    batches = (items[start : start + batch] for start in range(0, len(items), batch))
    pool = ThreadPoolExecutor(THREADS)
    try:
        results = (result for done in pool.map(lambda some: list(map(work, some)), batches) for result in done)
        return list(track(results, label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to its caller's thread meanwhile. Its own spin after each product, on cores that kernels need."""
    with _limiting:
        _limits.append(_libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limiting:
            _limits.pop().restore_original_limits()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
