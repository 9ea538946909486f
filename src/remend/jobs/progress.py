"""Progress reports. The library only reports; a caller that wants to show them listens with `reporting_to`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, int, int], None]  # stage, steps done, steps in all

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(label: str | None, done: int, total: int) -> None:
    if label and (listener := _listener.get()):
        listener(label, done, total)


def track[Item](items: Iterable[Item], label: str | None, total: int) -> Iterator[Item]:
    """Pass `items` through, and report each under `label` if there is one."""
    report(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        report(label, done, total)
