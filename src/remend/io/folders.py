"""Finding the scans among everything else in a folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from remend.io.checks import Fault
from remend.io.formats import MODULES
from remend.io.formats.text import holds_points
from remend.io.output import was_written

POSES_FILE = "poses.json"
GROUP_PREFIX = "group-"
EXPORTS_FOLDER = "exports"
EXPORT = "export"  # what the files for one program are recorded as

_RESULT = re.compile(GROUP_PREFIX + r"\d+\.\w+")
_MAYBE_NOTES = {".txt", ".csv"}
_OTHER_SCANS = {".3ds", ".3mf", ".dae", ".drc", ".fbx", ".fls", ".ptx", ".rcs", ".usdz", ".vtk", ".vtp", ".wrl", ".x3d"}
_HIDDEN = (".", "__MACOSX", "~$")


def scans_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The scans in and below `folder`, in natural order, and a notice for each file that might have been one."""
    scans, notices = [], []
    for path in _files(folder, set()):
        suffix = path.suffix.lower()
        if suffix in _OTHER_SCANS:
            notices.append(f"Skipped {path}: remend does not read {suffix} files; export it as PLY.")
        elif suffix in _MAYBE_NOTES and not holds_points(path):
            notices.append(f"Skipped {path}: it is not a table of points.")
        elif suffix in MODULES:
            scans.append(path)
    if not scans:
        raise Fault(f"holds no scans in a format that remend reads ({', '.join(MODULES)}), earlier results aside")
    return scans, notices


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """All but hidden files and earlier results. Links are followed, to each folder once."""
    visited.add(folder.resolve())
    has_result = (folder / POSES_FILE).is_file()
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith(_HIDDEN) or (has_result and _RESULT.fullmatch(path.name)):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited and not was_written(path, EXPORT):
            yield from _files(path, visited)


def _natural(path: Path) -> tuple[list[str | int], str]:
    """Sorts "sherd2" before "Sherd10"."""
    runs = re.split(r"(\d+)", path.name.casefold())
    return [int(run) if index % 2 else run for index, run in enumerate(runs)], path.name
