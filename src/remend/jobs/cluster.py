"""Spreads the heaviest jobs over a Dask cluster, if the caller connected to one, and otherwise over the cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from remend.errors import InputError
from remend.jobs.progress import track
from remend.jobs.threads import in_parallel

_PATIENCE = 10  # seconds to wait for the scheduler

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send `spread` to the Dask scheduler at `address` while the block runs. None keeps the work on this machine."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError("A scheduler needs Dask; install remend with its [cluster] extra.") from error
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    token = _client.set(client)
    try:
        with client:
            yield
    finally:
        _client.reset(token)


def spread[Result](work: Callable[..., Result], jobs: Sequence[tuple], *, label: str | None = None) -> list[Result]:
    """`work(*job)` for each job, in order. An argument that several jobs share travels once."""
    if (client := _client.get()) is None:
        return in_parallel(lambda job: work(*job), jobs, label=label)
    # Arguments go as tasks and not by `scatter`, so that the scheduler can send them again if a worker dies.
    shared = {id(argument): argument for job in jobs for argument in job}
    sent = {key: client.submit(_Parcel(argument), pure=False) for key, argument in shared.items()}
    futures = [client.submit(work, *(sent[id(argument)] for argument in job), pure=False) for job in jobs]
    return [future.result() for future in track(futures, label, len(futures))]


class _Parcel:
    """Hides a value from Dask, which would take named tuples and dataclasses apart."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value
