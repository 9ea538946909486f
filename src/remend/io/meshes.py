"""From trimesh's descriptions of a mesh to shapes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from remend.geometry.shape import Shape, Texture
from remend.io.checks import standardised
from remend.io.textures import encoded


def from_trimesh(fields: Mapping[str, Any]) -> Shape:
    """A shape from the keyword arguments that trimesh's readers return."""
    points, faces, visual = fields["vertices"], fields.get("faces"), fields.get("visual")
    colors = fields.get("vertex_colors")
    if colors is None:
        colors = getattr(visual, "vertex_attributes", {}).get("color")
    normals = fields.get("vertex_normals")
    shape = standardised(
        Shape(
            points,
            None if normals is None or len(normals) != len(points) else normals,  # OBJ lists normals apart from points
            None if faces is None else triangles(np.asarray(faces)),
            colors,
            attributes={
                name.removeprefix("_"): np.asarray(values)[:, 0] if np.shape(values)[1:] == (1,) else np.asarray(values)
                for name, values in fields.get("vertex_attributes", {}).items()
                if np.shape(values)[:1] == (len(points),)
            },
        )
    )
    return replace(shape, texture=_texture(visual, shape.faces))


def triangles(polygons: np.ndarray) -> np.ndarray:
    """(m, k, ...) values at the corners of polygons, as (m · (k − 2), 3, ...) at the corners of their fans."""
    if polygons.ndim < 2 or polygons.shape[1] <= 3:
        return polygons
    fan = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, fan].reshape(-1, 3, *polygons.shape[2:])


def placed(shape: Shape, transform: np.ndarray) -> Shape:
    """`shape` under a node's transform, which may scale and mirror."""
    if np.array_equal(transform, np.eye(4)):
        return shape
    linear, normals, faces, texture = transform[:3, :3], shape.normals, shape.faces, shape.texture
    if normals is not None:
        normals = normals @ np.linalg.pinv(linear)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), np.finfo(float).tiny)
    if faces is not None and np.linalg.det(linear) < 0:
        faces, texture = faces[:, ::-1], texture and replace(texture, uv=texture.uv[:, ::-1])
    return replace(shape.moved(transform), normals=normals, faces=faces, texture=texture)


def _texture(visual: Any, faces: np.ndarray | None) -> Texture | None:
    material, uv = getattr(visual, "material", None), getattr(visual, "uv", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # Where a file has coordinates but no picture, trimesh makes up one of 2×2 pixels.
    if faces is None or uv is None or image is None or (image.format is None and image.size == (2, 2)):
        return None
    return Texture(np.asarray(uv, np.float32)[faces], (encoded(image),), np.zeros(len(faces), np.int16))
