"""A scan in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from remend.geometry.points import bounds_of, radius_of

UNTEXTURED = -1


@dataclass(frozen=True, eq=False)
class Texture:
    """Pictures laid over a mesh.

    Attributes:
        uv: (m, 3, 2) float32, for each corner of each face. (0, 0) is a picture's lower left corner.
        images: The pictures as PNG or JPEG files' bytes, which are far smaller than their pixels.
        image_of_face: (m,) indices into `images`, or UNTEXTURED.
    """

    uv: np.ndarray
    images: tuple[bytes, ...] = field(repr=False)
    image_of_face: np.ndarray


@dataclass(frozen=True, eq=False)
class Shape:
    """A point cloud, or a triangle mesh if it has faces, in its file's own coordinates and unit.

    Attributes:
        points: (n, 3) float64.
        normals: (n, 3) as the file gives them, or None.
        faces: (m, 3) indices into `points`, or None.
        colors: (n, 3) uint8, or None.
        name: A readable label.
        file: Where it was read from, or None.
        part: The node or scan inside `file`, or None for the whole file.
        attributes: Further values for each point, such as intensity: arrays of n rows, by name.
        texture: The pictures on a mesh's faces, or None.
        las_header: The `laspy.LasHeader` of a LAS file, which holds its coordinate system, or None.
        notices: What the user should know about how it was read, one sentence each.
    """

    points: np.ndarray
    normals: np.ndarray | None = None
    faces: np.ndarray | None = None
    colors: np.ndarray | None = None
    name: str = "shape"
    file: Path | None = None
    part: str | None = None
    attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    texture: Texture | None = None
    las_header: Any = None
    notices: tuple[str, ...] = ()

    @property
    def bounds(self) -> np.ndarray:
        """(2, 3): the least and the greatest coordinates."""
        return bounds_of(self.points)

    @property
    def radius(self) -> float:
        """The root-mean-square distance of the points from their centre, which no pose changes."""
        return radius_of(self.points)

    def moved(self, pose: np.ndarray) -> Shape:
        """This shape with its points and normals carried by a rigid 4×4 pose. It is no longer its file's."""
        normals = None if self.normals is None else self.normals @ pose[:3, :3].T
        points = self.points @ pose[:3, :3].T + pose[:3, 3]
        return replace(self, points=points, normals=normals, file=None, part=None)

    def with_points(self, chosen: np.ndarray, faces: np.ndarray | None = None) -> Shape:
        """The points at the indices `chosen`, with all their values. `faces` index the result."""
        return replace(
            self,
            points=self.points.take(chosen, axis=0),
            normals=None if self.normals is None else self.normals.take(chosen, axis=0),
            colors=None if self.colors is None else self.colors.take(chosen, axis=0),
            attributes={name: values[chosen] for name, values in self.attributes.items()},
            faces=faces,
            texture=None if faces is None else self.texture,
        )

    def with_faces(self, chosen: np.ndarray) -> Shape:
        """The faces that the indices or the mask `chosen` select, with their texture. All points stay."""
        texture = self.texture and replace(
            self.texture, uv=self.texture.uv[chosen], image_of_face=self.texture.image_of_face[chosen]
        )
        return replace(self, faces=None if self.faces is None else self.faces[chosen], texture=texture)
