"""Runs kernels, which release the GIL, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Lock, Semaphore, Thread
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from remend.jobs.progress import report

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

_idle_cores = Semaphore(THREADS - 1)
_limits: list[Any] = []  # one for each call that is running, in any thread
_limiting = Lock()


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], *, label: str | None = None
) -> list[Result]:
    """`work(item)` for each item, in order. A `label` reports progress under that name.

    The caller works too, and other threads join it whenever a core is idle, so calls may nest.
    """
    return _Team(work, list(items), label).results()


def lots_of(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """`rows` in runs of at most `size`. There is always one, though it may be empty."""
    return np.split(rows, range(size, len(rows), size))


class _Team[Item, Result]:
    """The threads that share one list of items."""

    def __init__(self, work: Callable[[Item], Result], items: list[Item], label: str | None) -> None:
        self.work, self.label, self.count = work, label, len(items)
        self.waiting = deque(enumerate(items))
        self.done: dict[int, Result] = {}
        self.failures: dict[int, BaseException] = {}
        self.helpers: list[Thread] = []

    def results(self) -> list[Result]:
        report(self.label, 0, self.count)
        try:
            self._take_items()
        finally:
            self.waiting.clear()
            self._wait_for_helpers()
        if self.failures:
            raise self.failures[min(self.failures)]
        report(self.label, self.count, self.count)
        return [self.done[number] for number in range(self.count)]

    def _take_items(self) -> None:
        while not self.failures and (taken := self._next()):
            number, item = taken
            if self.waiting and _idle_cores.acquire(blocking=False):
                (helper := Thread(target=self._help)).start()
                self.helpers.append(helper)
            try:
                self.done[number] = self.work(item)
            except BaseException as failure:
                self.failures[number] = failure
            report(self.label, len(self.done), self.count)  # only the caller's thread has a listener

    def _next(self) -> tuple[int, Item] | None:
        with suppress(IndexError):
            return self.waiting.popleft()
        return None

    def _help(self) -> None:
        try:
            self._take_items()
        finally:
            _idle_cores.release()

    def _wait_for_helpers(self) -> None:
        """Meanwhile, their own nested calls may use this core."""
        if self.helpers:
            _idle_cores.release()
            try:
                for helper in self.helpers:
                    helper.join()
            finally:
                _idle_cores.acquire()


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
