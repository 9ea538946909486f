"""Writing results without harm.

A result is a set of files in one folder. It is written aside and then swapped in, so a failure leaves the earlier
result whole. A hidden record keeps the digest of each file; only a file that still matches it is ever replaced.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

from remend.errors import InputError
from remend.geometry.shape import Shape

type StrPath = str | os.PathLike[str]
type Inputs = Iterable[Shape | StrPath | None]

_RECORDS = ".remend"


def check_file(path: StrPath, *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `writing_file` would refuse `path` later."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file name is needed here.")
    check_folder(path.parent, path.name, [escape(path.name)], inputs=inputs)


def check_folder(folder: StrPath, result: str, patterns: Iterable[str], *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `writing_folder` would refuse to write files that match the glob `patterns` later."""
    folder = Path(folder)
    with _naming(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder, so nothing can be written in it; choose another output.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write to {folder}: permission denied.")
        found = sorted(path for pattern in patterns for path in folder.glob(pattern))
        _check_replaceable(found, _record(folder, result), _identities(inputs))


@contextmanager
def writing_file(path: StrPath, *, inputs: Inputs = ()) -> Iterator[Path]:
    """Yields a temporary path of the same name. What is written there, and beside it, moves to `path` at the end."""
    path, inputs = Path(path), list(inputs)
    check_file(path, inputs=inputs)
    with writing_folder(path.parent, path.name, inputs=inputs) as stage:
        yield stage / path.name


@contextmanager
def writing_folder(folder: StrPath, result: str, *, inputs: Inputs = ()) -> Iterator[Path]:
    """Yields an empty folder. At the end, the files in it replace the earlier set called `result` in `folder`.

    Args:
        folder: Where the files go. It is made if need be, and may hold other things.
        result: A name for the set, such as "pieces". Files of the earlier set that the new one lacks are removed.
        inputs: Shapes or paths, whose files are never replaced or removed.

    Raises:
        InputError: A file that is not remend's is in the way, or the disk refused. Nothing has changed.
    """
    folder = Path(folder)
    check_folder(folder, result, [])
    records = folder / _RECORDS
    made = [path for path in (records, *records.parents) if not path.exists()]
    try:
        with _naming(folder):
            records.mkdir(parents=True, exist_ok=True)
            work = Path(tempfile.mkdtemp(dir=records))
            try:
                (work / "new").mkdir()
                yield work / "new"
                _swap_in(work, folder, result, _identities(inputs))
            finally:
                shutil.rmtree(work / "new", ignore_errors=True)
                with suppress(OSError):  # it stays only if it holds earlier files that could not be put back
                    work.rmdir()
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()


def was_written(folder: Path, result: str) -> bool:
    """Whether `writing_folder` has put a set called `result` in `folder`."""
    return _record_path(folder, result).is_file()


def digest(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _swap_in(work: Path, folder: Path, result: str, inputs: set[tuple[int, int]]) -> None:
    stage, earlier = work / "new", _record(folder, result)
    files = [path.relative_to(stage) for path in sorted(stage.rglob("*")) if path.is_file()]
    digests = {name.as_posix(): digest(stage / name) for name in files if _RECORDS not in name.parts}
    replaced = [folder / name for name in digests if os.path.lexists(folder / name)]
    _check_replaceable(replaced, earlier, inputs)
    targets = {folder / name for name in digests}
    stale = [path for path in earlier.keys() - targets if _is_ours(path, earlier) and _identity(path) not in inputs]

    record, new_record = _record_path(folder, result), _record_path(stage, result)
    new_record.parent.mkdir(exist_ok=True)
    new_record.write_text(json.dumps(digests, indent=1), encoding="utf-8")
    arriving = [(new_record, record), *((stage / name, folder / name) for name in digests)]
    for source, target in arriving:
        target.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb+") as file:
            os.fsync(file.fileno())
    old = [*replaced, *stale, *([record] if record.exists() else [])]
    leaving = [(path, work / f"{index}-{path.name}") for index, path in enumerate(old)]
    _move_all([*leaving, *arriving])
    for _, path in leaving:
        path.unlink()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise


def _check_replaceable(paths: list[Path], record: dict[Path, str], inputs: set[tuple[int, int]]) -> None:
    for path in paths:
        if path.exists() and _identity(path) in inputs:
            raise InputError(f"{path} is an input, and would be replaced; choose another output.")
        if not _is_ours(path, record):
            why = (
                "was changed since remend wrote it" if path in record else "is not from an earlier run of this command"
            )
            raise InputError(f"{path} {why}, and would be replaced; move it or choose another output.")


def _is_ours(path: Path, record: dict[Path, str]) -> bool:
    return path in record and path.is_file() and not path.is_symlink() and digest(path) == record[path]


def _record_path(folder: Path, result: str) -> Path:
    return folder / _RECORDS / f"{result}.json"


def _record(folder: Path, result: str) -> dict[Path, str]:
    """The digests of the earlier set's files. A record that is lost or damaged claims none."""
    try:
        entries = json.loads(_record_path(folder, result).read_bytes()).items()
    except OSError, ValueError, AttributeError:
        return {}
    inside = folder.resolve()
    return {folder / name: value for name, value in entries if (folder / name).parent.resolve().is_relative_to(inside)}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _identities(inputs: Inputs) -> set[tuple[int, int]]:
    files = (source.file if isinstance(source, Shape) else source for source in inputs)
    return {_identity(Path(file)) for file in files if file is not None and Path(file).exists()}


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
