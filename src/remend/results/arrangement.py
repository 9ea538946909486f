"""What `assemble` and `align` return."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from remend.geometry.poses import inverse
from remend.geometry.shape import Shape
from remend.io.output import StrPath

Kind = Literal["pieces", "scans"]


@dataclass(frozen=True, eq=False)
class Placement:
    """Where one input goes. `transform` is the rigid group_from_file, in the file's unit."""

    id: str
    shape: Shape
    group: int
    transform: np.ndarray


@dataclass(frozen=True)
class Join:
    """Two inputs that touch or overlap. `evidence` holds named measurements, with lengths in the files' unit."""

    between: tuple[str, str]
    confidence: float
    verified: bool = True
    evidence: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Every input's place, and the joins that put it there. Groups are numbered from 0, largest first.

    Attributes:
        fragments: One for each input, in the order of the inputs.
        joins: The contacts or overlaps between members of a group.
        unit: The unit of length, if the user named it.
        kind: Whether the inputs are pieces of objects, or scans that overlap.
        settings: The options of the run, as JSON values.
    """

    fragments: tuple[Placement, ...]
    joins: tuple[Join, ...]
    unit: str | None = None
    kind: Kind = "pieces"
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def groups(self) -> list[list[Placement]]:
        groups: list[list[Placement]] = [[] for _ in range(max(fragment.group for fragment in self.fragments) + 1)]
        for fragment in self.fragments:
            groups[fragment.group].append(fragment)
        return groups

    @property
    def loose(self) -> list[Placement]:
        """The inputs that join nothing."""
        return [group[0] for group in self.groups if len(group) == 1]

    @property
    def notices(self) -> list[str]:
        """What the user should know about the inputs, one sentence each."""
        return list(dict.fromkeys(notice for fragment in self.fragments for notice in fragment.shape.notices))

    def save(self, out: StrPath, *, formats: Sequence[str] | None = None, picture: bool = True) -> list[Path]:
        """Write poses.json, a file for each group of two or more, and a picture, to the folder `out`.

        The files replace an earlier result there all at once, and never replace anything else.

        Args:
            out: The folder, which is made if need be.
            formats: The groups' formats, such as `["ply", "glb"]`, the default for pieces. Scans default to PLY.
                A group in the frame of a LAS or LAZ file is by default also written in that format.
            picture: Whether to draw before-after.png.

        Returns:
            The files written.
        """
        from remend.results.saving import save

        return save(self, Path(out), formats, picture)


def arrange(
    shapes: Sequence[Shape],
    groups: Iterable[Iterable[tuple[int, np.ndarray]]],
    joins: Iterable[Join] = (),
    *,
    fixed: Collection[int] = (),
    kind: Kind = "pieces",
    unit: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Arrangement:
    """Build the result of a run.

    Args:
        shapes: The inputs, with unique names.
        groups: For each group, its members as (index into `shapes`, pose into any frame that they share). A shape
            that is in no group stays loose.
        joins: Joins between the shapes' names.
        fixed: Indices of the shapes that stay where they are. Other groups take the frame of their largest member.
        kind: See `Arrangement`.
        unit: See `Arrangement`.
        settings: See `Arrangement`.
    """
    members = [poses for group in groups if (poses := dict(group))]
    grouped = {index for poses in members for index in poses}
    members += [{index: np.eye(4)} for index in range(len(shapes)) if index not in grouped]
    sizes = [shape.radius**2 for shape in shapes]
    members.sort(key=lambda poses: (-len(poses), -sum(sizes[index] for index in poses), min(poses)))
    placements = {}
    for number, poses in enumerate(members):
        anchor = max(poses, key=lambda index: (index in fixed, sizes[index], -index))
        anchor_from_shared = inverse(poses[anchor])
        for index, pose in poses.items():
            transform = np.eye(4) if index == anchor else anchor_from_shared @ pose
            placements[index] = Placement(shapes[index].name, shapes[index], number, transform)
    return Arrangement(
        tuple(placements[index] for index in range(len(shapes))), tuple(joins), unit, kind, settings or {}
    )
