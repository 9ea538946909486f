"""Simulated scenes by number: the training and tuning data of registration."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from remend.datasets.scenes import Scene, overlapping, save_scene
from remend.geometry.shape import Shape
from remend.jobs.threads import in_parallel
from remend.simulate.props import Prop, ornament
from remend.simulate.surveys import drive_outdoors, survey_of_hall, turn_object, walk_through_room
from remend.simulate.trays import training_tray

# One round of scene numbers. Rooms dominate because cluttered, partial views are the hardest to match.
KINDS = ("room",) * 17 + ("hall", "outdoors", "outdoors", "object", "object", "breakage")
_ORNAMENT_DETAIL = 12  # cells a side: a mug on a desk is no more voxels wide than this
_FRAGMENTS = 4  # the largest of a breakage


class Generator:
    """Makes scenes. `meshes` clutter the rooms and are scanned as objects; without them, shapes are generated."""

    def __init__(self, meshes: Sequence[Shape] = ()) -> None:
        self.meshes = [Prop(mesh.points, mesh.faces) for mesh in meshes if mesh.faces is not None]
        self.ornaments = [ornament(*mesh, _ORNAMENT_DETAIL) for mesh in self.meshes]

    def scene(self, number: int) -> Scene:
        rng, kind = np.random.default_rng([2, number]), kind_of(number)
        if kind == "object" and self.meshes:
            return overlapping(turn_object(self.meshes[rng.integers(len(self.meshes))], rng))
        if kind in ("object", "breakage"):
            return overlapping(sorted((scan.points for scan in training_tray(number).scans), key=len)[-_FRAGMENTS:])
        survey = {"room": walk_through_room, "hall": survey_of_hall, "outdoors": drive_outdoors}[kind]
        return overlapping(survey(rng, self.ornaments))

    def kept(self, numbers: Sequence[int], folder: Path) -> list[Path]:
        """The files of these scenes in `folder`. Those that are not there yet are made."""
        paths = {number: folder / f"{kind_of(number)}_{number:06d}.npz" for number in numbers}
        missing = [number for number, path in paths.items() if not path.exists()]
        in_parallel(lambda number: save_scene(self.scene(number), paths[number]), missing, label="Simulating scans")
        return list(paths.values())


def kind_of(number: int) -> str:
    return KINDS[number % len(KINDS)]
