"""Shapes from objects in memory. Their libraries are recognised among the loaded modules, and never imported."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault
from remend.io.columns import from_array
from remend.io.meshes import from_trimesh, placed


def is_collection(source: Any) -> bool:
    """Whether `source` holds several scans, as a list of arrays or a (k, n, 3) batch does."""
    if hasattr(source, "ndim"):
        return source.ndim == 3
    if isinstance(source, list | tuple) and source:
        first = source[0]
        is_row = isinstance(first, list | tuple | np.ndarray) and len(first) > 0 and isinstance(first[0], Real)
        return not (is_row or isinstance(first, Real))
    return isinstance(source, Iterable) and not isinstance(source, bytes | dict)


def parts(source: Any) -> list[Shape]:
    """The one shape that `source` is, or the shapes in a trimesh scene."""
    if isinstance(source, Shape):
        return [source]
    if _is(source, "trimesh", "Scene"):
        return _from_scene(source)
    if _is(source, "trimesh", "Trimesh") or _is(source, "trimesh", "PointCloud"):
        return [_from_geometry(source)]
    if type(source).__module__.startswith("open3d"):
        return [_from_open3d(source)]
    if _is(source, "torch", "Tensor"):
        source = source.detach().cpu().double().numpy()
    if not (hasattr(source, "__array__") or isinstance(source, list | tuple)):
        raise Fault("is not a path, an array of points, a mesh or a point cloud")
    return [from_array(np.asarray(source))]


def _is(source: Any, module: str, name: str) -> bool:
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _from_scene(scene: Any) -> list[Shape]:
    shapes = []
    for node in sorted(scene.graph.nodes_geometry, key=str):
        transform, name = scene.graph[node]
        shapes.append(replace(placed(_from_geometry(scene.geometry[name]), transform), part=str(node)))
    return shapes


def _from_geometry(geometry: Any) -> Shape:
    fields = {
        "vertices": geometry.vertices,
        "faces": getattr(geometry, "faces", None),
        "vertex_attributes": getattr(geometry, "vertex_attributes", {}),
        "visual": geometry.visual,
    }
    if geometry.visual.kind in ("vertex", "face") and len(geometry.visual.vertex_colors):
        fields["vertex_colors"] = geometry.visual.vertex_colors
    return from_trimesh(fields)


def _from_open3d(geometry: Any) -> Shape:
    if hasattr(geometry, "to_legacy"):
        geometry = geometry.to_legacy()

    def array(*names: str) -> np.ndarray | None:
        found = (np.array(getattr(geometry, name)) for name in names if hasattr(geometry, name))
        return next((values for values in found if len(values)), None)

    points = array("points", "vertices")
    if points is None:
        raise Fault("holds no points")
    return Shape(points, array("normals", "vertex_normals"), array("triangles"), array("colors", "vertex_colors"))
