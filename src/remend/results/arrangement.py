"""What `assemble` and `align` return."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from remend.geometry.poses import inverse
from remend.geometry.shape import Shape
from remend.io.output import StrPath
from remend.results.constraints import Constraints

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
    """Two inputs that touch or overlap.

    Attributes:
        between: Their ids.
        confidence: The probability that they are rightly placed against each other.
        verified: Whether the surfaces confirm it.
        evidence: Named measurements, in the files' unit. Pieces have `contact_area`, and three lengths: the `gap`
            across the contact, the depth of `penetration`, and the `freedom` to slide. Scans have `overlap`, a share.
        pinned: Whether a person's constraint keeps it.
    """

    between: tuple[str, str]
    confidence: float
    verified: bool = True
    evidence: Mapping[str, float] = field(default_factory=dict)
    pinned: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """A join that was not made, for a person to judge.

    Attributes:
        between: The ids of a loose piece, and of the piece that it might join.
        first_from_second: The rigid 4×4 pose from the second file's own coordinates into the first file's.
        confidence: As for `Join`.
        evidence: As for `Join`.
    """

    between: tuple[str, str]
    first_from_second: np.ndarray
    confidence: float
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
        candidates: The best few joins that were not made, for each loose piece.
        constraints: The person's decisions that were in force. Their indices are into `fragments`.
        contradictions: Where those decisions clash with each other or with the surfaces, one sentence each.
    """

    fragments: tuple[Placement, ...]
    joins: tuple[Join, ...]
    unit: str | None = None
    kind: Kind = "pieces"
    settings: Mapping[str, Any] = field(default_factory=dict)
    candidates: tuple[Candidate, ...] = ()
    constraints: Constraints = field(default_factory=Constraints)
    contradictions: tuple[str, ...] = ()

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

    def save(
        self, out: StrPath, *, formats: Sequence[str] | None = None, picture: bool = True, report: bool = True
    ) -> list[Path]:
        """Write poses.json, a file for each group of two or more, a picture and a report to the folder `out`.

        The files replace an earlier result there all at once, and never replace anything else.

        Args:
            out: The folder, which is made if need be.
            formats: The groups' formats, such as `["ply", "glb"]`, the default for pieces. Scans default to PLY.
                A group in the frame of a LAS or LAZ file is by default also written in that format.
            picture: Whether to draw before-after.png.
            report: Whether to write report.html.

        Returns:
            The files written.
        """
        from remend.results.saving import save

        return save(self, Path(out), formats, picture, report)


def arrange(
    shapes: Sequence[Shape],
    groups: Iterable[Iterable[tuple[int, np.ndarray]]],
    joins: Iterable[Join] = (),
    *,
    fixed: Collection[int] = (),
    kind: Kind = "pieces",
    unit: str | None = None,
    settings: Mapping[str, Any] | None = None,
    candidates: Iterable[Candidate] = (),
    constraints: Constraints | None = None,
    contradictions: Iterable[str] = (),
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
        candidates: Joins that were not made, between the shapes' names, in any order.
        constraints: The decisions in force, with indices into `shapes`.
        contradictions: See `Arrangement`.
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
        tuple(placements[index] for index in range(len(shapes))),
        tuple(joins),
        unit,
        kind,
        settings or {},
        tuple(sorted(candidates, key=lambda candidate: -candidate.confidence)),
        constraints or Constraints(),
        tuple(contradictions),
    )
