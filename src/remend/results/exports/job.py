"""What each program's exporter works from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape
from remend.io.folders import GROUP_PREFIX
from remend.io.naming import numbered
from remend.results.poses_file import SavedPlacement, SavedPoses

_LONGEST_STEM = 60  # characters: at four bytes each, still within the 255 bytes of a file name


@dataclass(frozen=True, eq=False)
class Job:
    """One export.

    Attributes:
        poses: The result.
        shape_of: Reads an input.
        stage: The empty folder to write in.
        folder: Where the files will lie, which the paths in them start from.
    """

    poses: SavedPoses
    shape_of: Callable[[SavedPlacement], Shape]
    stage: Path
    folder: Path

    def groups(self) -> Iterator[tuple[str, list[SavedPlacement]]]:
        """(name, members) for each group of two or more. Each group has a frame of its own."""
        members: dict[int, list[SavedPlacement]] = {}
        for fragment in self.poses.fragments:
            members.setdefault(fragment.group, []).append(fragment)
        return ((f"{GROUP_PREFIX}{number}", group) for number, group in sorted(members.items()) if len(group) > 1)

    @cached_property
    def stems(self) -> dict[str, str]:
        """For each id, a file name without its extension, which is distinct even where case does not count."""
        stems = [re.sub(r"[^\w ()+.-]|^[ .]", "_", fragment.id)[:_LONGEST_STEM] for fragment in self.poses.fragments]
        spelling = {stem.casefold(): stem for stem in stems}
        unique = numbered([spelling[stem.casefold()] for stem in stems])
        return {fragment.id: stem for fragment, stem in zip(self.poses.fragments, unique, strict=True)}

    def write(self, name: str, text: str, encoding: str = "utf-8") -> None:
        (self.stage / name).parent.mkdir(exist_ok=True)
        (self.stage / name).write_text(text, encoding=encoding, newline="")


def numbers_text(values: np.ndarray) -> str:
    """Every digit, separated by spaces."""
    return " ".join(f"{value + 0.0:.17g}" for value in values.ravel())


def rows_text(matrix: np.ndarray) -> str:
    return "".join(numbers_text(row) + "\n" for row in matrix)
