"""Conversions between shapes and manifold3d's solids, and smooth random fields to bend them with."""

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64

_WAVES = 16


def solid_from(points: np.ndarray, faces: np.ndarray) -> Manifold:
    """The solid inside a closed, consistently wound mesh. It is empty if the mesh is neither."""
    mesh = Mesh64(np.array(points, np.float64, order="C"), np.array(faces, np.uint64, order="C"))
    try:
        return Manifold(mesh).as_original()
    except ManifoldError:
        return Manifold()


def mesh_of(solid: Manifold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(points, faces, origins): the origin of a face is the `original_id` of the solid that it came from."""
    mesh = solid.to_mesh64()
    origins = np.repeat(mesh.run_original_id, np.diff(mesh.run_index).astype(np.intp) // 3)
    return np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.intp), origins


def centre_and_diagonal(solid: Manifold) -> tuple[np.ndarray, float]:
    low, high = np.reshape(solid.bounding_box(), (2, 3))
    return (low + high) / 2, float(np.linalg.norm(high - low))


def at_unit_size(solid: Manifold) -> Manifold:
    """Centred on the origin, with a diagonal of one."""
    centre, diagonal = centre_and_diagonal(solid)
    return solid.translate(tuple(-centre)).scale((1 / diagonal,) * 3)


def wall_thickness(solid: Manifold) -> float:
    """Twice the volume over the area, which is the thickness of a thin wall."""
    return 2 * solid.volume() / solid.surface_area()


def waves(points: np.ndarray, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field of unit variance at (n, d) points."""
    frequencies = rng.normal(size=(points.shape[1], _WAVES)) * 2 * np.pi / (wavelength * np.sqrt(points.shape[1]))
    phases = (points @ frequencies + rng.uniform(0, 2 * np.pi, _WAVES)).astype(np.float32)
    return np.sin(phases).sum(axis=1, dtype=float) * np.sqrt(2 / _WAVES)


def bent(points: np.ndarray, amount: float, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """Points moved by a smooth random field, by about `amount` along each axis."""
    return points + amount * np.column_stack([waves(points, wavelength, rng) for _ in range(3)])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
