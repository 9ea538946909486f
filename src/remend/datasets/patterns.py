"""A broken object as labelled points, whatever set it came from. Breaking Bad calls one break a pattern."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from remend.geometry.neighbours import tree_of
from remend.geometry.poses import normalised, rigid
from remend.geometry.sampling import SAME_SIDE, face_vectors, sample_mesh
from remend.jobs.cache import digest, kept_arrays
from remend.phformer.published import POINTS
from remend.simulate.cracking import Fragment, adjacency

STORED_POINTS = 2 * POINTS  # so that each draw differs
RIM_REACH = 3.0  # spacings of POINTS, within which a point of the skin knows its rim
_RIM_STEP, _RIM_WINDOW = 0.25, 1.5  # spacings
_OTHER_SIDE = 1.5  # spacings that a unit difference of normals counts for
_CONTACT_PROBES = 1500  # for each piece


class Pattern(NamedTuple):
    """p pieces of STORED_POINTS points each, in their assembled poses. Vectors are (p, STORED_POINTS, 3).

    The rim is where the original surface, the skin, ends at a fracture. Its three fields are zero for a point that
    is on a fracture, or farther than RIM_REACH from a rim.
    """

    category: str
    adjacency: np.ndarray  # (p, p) booleans
    areas: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    fractured: np.ndarray
    to_rim: np.ndarray
    rim_normals: np.ndarray  # of the skin
    rim_outwards: np.ndarray  # along the skin, towards the missing neighbour


class Entry(NamedTuple):
    """A pattern that has not been read yet. `name` tells it from all others, in any set."""

    name: str
    make: Callable[[], Pattern]

    def kept_in(self, folder: Path | None) -> Pattern:
        if folder is None:
            return self.make()
        arrays = kept_arrays(folder / f"{digest(self.name):x}.npz", lambda: self.make()._asdict())
        return Pattern(str(arrays.pop("category")), **arrays)


class Scattered(NamedTuple):
    """What a method is given, and the answer: (p, POINTS, 3) points, and (p, 4, 4) object_from_piece."""

    points: np.ndarray
    poses: np.ndarray


def scattered(pattern: Pattern, rng: np.random.Generator) -> Scattered:
    """Fresh points in random order, exactly centred and then turned at random, so that nothing tells the pose."""
    points = np.array([piece[rng.permutation(len(piece))[:POINTS]] for piece in pattern.points], float)
    centres = points.mean(axis=1, keepdims=True)
    rotations = Rotation.random(len(points), rng=rng).as_matrix()
    return Scattered((points - centres) @ rotations, np.array(list(map(rigid, rotations, centres[:, 0], strict=True))))


def pattern_of(category: str, fragments: Sequence[Fragment]) -> Pattern:
    """Sample and label meshes."""
    rng = np.random.default_rng(0)
    touching = adjacency(list(fragments), rng, _CONTACT_PROBES * len(fragments))
    return Pattern(category, touching, *map(np.array, zip(*(_labelled(each, rng) for each in fragments), strict=True)))


def _labelled(fragment: Fragment, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    vectors = face_vectors(fragment.points, fragment.faces)
    area = np.linalg.norm(vectors, axis=1).sum()
    # `sample_mesh` spreads points evenly and in the order of the faces; a random few of them do neither.
    chosen = rng.permutation(3 * STORED_POINTS)[:STORED_POINTS]
    points, normals, faces = (each[chosen] for each in sample_mesh(*fragment[:2], 3 * STORED_POINTS, rng))
    fractured, spacing = fragment.fractured[faces], np.sqrt(area / POINTS)

    labels = np.zeros((3, len(points), 3), np.float16)
    rim_points, rim_normals, outwards = _rim(fragment, normalised(vectors), spacing)
    if len(rim_points):
        skin = np.flatnonzero(~fractured)
        sided = tree_of(np.c_[rim_points / spacing, _OTHER_SIDE * rim_normals])
        gaps, nearest = sided.query(
            np.c_[points / spacing, _OTHER_SIDE * normals][skin], distance_upper_bound=RIM_REACH
        )
        skin, nearest = skin[np.isfinite(gaps)], nearest[np.isfinite(gaps)]
        labels[:, skin] = rim_points[nearest] - points[skin], rim_normals[nearest], outwards[nearest]
    return area, points.astype(np.float32), normals.astype(np.float16), fractured, *labels


def _rim(fragment: Fragment, face_normals: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points along the skin's edges that a fracture face shares, with directions smoothed to what `spacing` shows."""
    starts, ends = fragment.faces.astype(np.int64), np.roll(fragment.faces, -1, axis=1).astype(np.int64)
    shared = np.isin(starts << 32 | ends, (ends << 32 | starts)[fragment.fractured]) & ~fragment.fractured[:, None]
    origins, edges = fragment.points[starts[shared]], fragment.points[ends[shared]] - fragment.points[starts[shared]]
    lengths = np.linalg.norm(edges, axis=1)
    stations = np.arange(0, lengths.sum(), _RIM_STEP * spacing)
    edge = np.searchsorted(np.cumsum(lengths), stations, side="right").clip(max=len(lengths) - 1)
    points = origins[edge] + edges[edge] * (1 - (np.cumsum(lengths)[edge] - stations) / lengths[edge])[:, None]
    normals = face_normals[np.nonzero(shared)[0][edge]]

    first, second = tree_of(points).query_pairs(_RIM_WINDOW * spacing, output_type="ndarray").T
    alike = ((normals[first] * normals[second]).sum(axis=1) - SAME_SIDE).clip(0)
    window = sparse.coo_array((alike, (first, second)), shape=(len(points),) * 2)
    window = window + window.T + sparse.eye_array(len(points)) / 2
    normals = normalised(window @ normals)
    return points, normals, normalised(np.cross(window @ normalised(edges[edge]), normals))
