"""Keeps the results of work on disk, under a digest of what went into it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from remend.jobs.cluster import spread
from remend.jobs.progress import report
from remend.jobs.threads import in_parallel

_DIGITS = 15  # hexadecimal, so that a digest fits a signed 64-bit integer
_ENTRY = "remend-{}.npz"
_BATCH = 16  # jobs between writes: an interrupted run loses at most these
_DRIFT = 0.1  # relative: the working unit is not critical to within this


def digest(*parts: Any) -> int:
    """Of arrays, bytes, numbers, strings and None."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(np.ascontiguousarray(part).data)
            part = part.shape
        state.update(part if isinstance(part, bytes) else repr(part).encode())
    return int(state.hexdigest()[:_DIGITS], 16)


def kept_arrays(path: Path, make: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The arrays in the .npz file `path`, which is first made if it is not there. Processes may race to make it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{uuid4().hex}.npz")
        np.savez(partial, allow_pickle=False, **make())
        partial.replace(path)
    with np.load(path) as file:
        return dict(file)


class Packing[Result](NamedTuple):
    """How a result becomes plain arrays, and comes back. Nothing is pickled."""

    pack: Callable[[Result], Sequence[Any]]
    unpack: Callable[..., Result]


class Cache:
    """Keeps nothing if `folder` is None. It never stops a run: an entry that cannot be read or written is missing."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._used: set[Path] = set()
        # Other code or weights would give other results.
        files = sorted(file for kind in ("*.py", "*.onnx") for file in Path(__file__).parents[1].rglob(kind))
        self._installation = digest(*(file.stat().st_mtime_ns for file in files))

    def within(self, name: str) -> Cache:
        """A cache of its own, for another run that is part of this one."""
        return Cache(self.folder and self.folder / f"remend-{name}")

    def load(self, key: int) -> list[np.ndarray] | None:
        if self.folder is not None:
            with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(self._path(self.folder, key)) as file:
                return [array[()] for array in file.values()]
        return None

    def store(self, key: int, arrays: Sequence[Any]) -> None:
        if self.folder is not None:
            path = self._path(self.folder, key)
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                np.savez(path.with_suffix(".partial.npz"), *arrays)
                path.with_suffix(".partial.npz").replace(path)

    def results[Result](
        self,
        work: Callable[..., Result],
        jobs: Sequence[tuple],
        keys: Sequence[int],
        packing: Packing[Result],
        label: str,
    ) -> list[Result]:
        """`work(*job)` for each job, but only where its key is not here yet."""
        if self.folder is None:
            return spread(work, jobs, label=label)
        results = {k: packing.unpack(*arrays) for k, key in enumerate(keys) if (arrays := self.load(key))}
        missing = [k for k in range(len(jobs)) if k not in results]
        for start in range(0, len(missing), _BATCH):
            report(label, len(results), len(jobs))
            batch = missing[start : start + _BATCH]
            for k, result in zip(batch, spread(work, [jobs[k] for k in batch]), strict=True):
                self.store(keys[k], packing.pack(result))
                results[k] = result
        report(label, len(jobs), len(jobs))
        return [results[k] for k in range(len(jobs))]

    def numbers(
        self, name: str, measure: Callable[[Any], float], items: Sequence[Any], keys: Sequence[int]
    ) -> list[float]:
        """`measure(item)` for each item, but only where its key is not in the one entry `name` yet."""
        earlier = self.load(digest(name))
        known = dict(zip(*(column.tolist() for column in earlier), strict=True)) if earlier else {}
        values = in_parallel(lambda k: known[keys[k]] if keys[k] in known else measure(items[k]), range(len(items)))
        self.store(digest(name), [keys, values])
        return values

    def steady(self, name: str, value: float) -> float:
        """The value that `name` had last time if that is near `value`, so that work which depends on it still holds."""
        if (earlier := self.load(digest(name))) and abs(earlier[0] / value - 1) < _DRIFT:
            return float(earlier[0])
        self.store(digest(name), [value])
        return value

    def prune(self) -> None:
        """Delete the entries that this run did not ask for."""
        if self.folder is not None:
            for path in set(self.folder.glob(_ENTRY.format("[0-9a-f]" * _DIGITS + "*"))) - self._used:
                with suppress(OSError):
                    path.unlink()

    def _path(self, folder: Path, key: int) -> Path:
        self._used.add(path := folder / _ENTRY.format(f"{key ^ self._installation:0{_DIGITS}x}"))
        return path
