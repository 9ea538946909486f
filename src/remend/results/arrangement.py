"""What `assemble` and `align` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from remend.geometry.shape import Shape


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
    """Every input's place, and the joins that put it there. Groups are numbered from 0, largest first."""

    fragments: tuple[Placement, ...]
    joins: tuple[Join, ...]
    unit: str | None = None

    @property
    def groups(self) -> list[list[Placement]]:
        count = max(fragment.group for fragment in self.fragments) + 1
        return [[fragment for fragment in self.fragments if fragment.group == group] for group in range(count)]
