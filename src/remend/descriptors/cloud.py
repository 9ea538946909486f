"""A scan in a frame of its own, and the scale at which to look at it.

The scale is the distance between keypoints. It plays the part of other tools' voxel size, and every threshold
downstream is a multiple of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from remend.errors import InputError
from remend.geometry.points import centre_of, squared_lengths, strided
from remend.geometry.poses import rigid
from remend.geometry.sampling import sample_mesh
from remend.geometry.shape import Shape
from remend.geometry.voxels import voxel_labels, voxel_means
from remend.jobs.threads import in_parallel

FEWEST_POINTS = 20  # with fewer, there is no scale to find
_CELLS = 4200  # a scan at its natural scale: 5 cm for a corner of a room, 2.5 mm for a 15 cm object
_FINEST = 1 / 6  # of the natural scale: 150,000 cells, which bounds time and memory for a large map
_LONELY = 0.25  # share of points alone in their cell, beyond which the scale is finer than the scan
_COARSER_THAN_SMALLEST = 1.4  # leaves the smaller scan of a pair half of its cells
_COARSEST = 8  # times the natural scale: some fifty keypoints
_SPARSEST = 1.5  # times finer than the points resolve: most keypoints still have neighbours to fit a plane to
_FIRST_GUESS, _GUESSES = 1 / 16, 3  # at the natural scale, in radii; and how often it is corrected
_COARSENING = 1.1  # between tries
_MOST_SCANS = 0.75  # of a survey must suit its scale, so that one odd scan does not set it
_MESH_SAMPLES = 200_000  # some fifty for each keypoint
_BULK = 0.9  # of the points
_STRAY = 30  # times the radius that holds those
_DUPLICATE = 1e-5  # of that radius
_SAMPLE = 100_000  # points, to find that radius
_MANY, _GLIMPSE = 1_000_000, 200_000  # points; and enough to judge the natural scale of so many
_DETAIL = 0.08  # scales: the finest cell of the last ICP


@dataclass(frozen=True, eq=False)
class Cloud:
    """Distinct points without far strays, centred and turned onto their principal axes, in the file's unit.

    Grids laid over this frame do not depend on the pose that the scan came in.
    """

    points: np.ndarray
    file_from_cloud: np.ndarray
    natural_scale: float
    name: str


def cloud_of(points: np.ndarray, name: str = "the scan") -> Cloud:
    """Prepare (n, 3) finite float64 points. `name` is for error messages."""
    middle, radius = _bulk_of(points, name)
    points = points - middle
    if not (near := squared_lengths(points) < (_STRAY * radius) ** 2).all():
        points = points[near]
    points = voxel_means(points, _DUPLICATE * radius)
    centre = centre_of(points)
    points -= centre
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    points = points @ axes
    signs = np.array([-1.0 if np.square(along) @ along < 0 else 1.0 for along in points.T])  # by their skew
    signs[0] *= np.sign(np.linalg.det(axes * signs))
    points *= signs
    return Cloud(points, rigid(axes * signs, middle + centre), _natural_scale(points, np.sqrt(variances.sum())), name)


def clouds_of(shapes: Sequence[Shape], roles: Sequence[str], scale: float | None = None) -> list[Cloud]:
    """For scans that will be looked at together, at `scale` if the user gave one. `roles` name those without a file.

    A mesh with few vertices is sampled. Very many points are first averaged, as finely as any later step does.
    """

    def cloud(number: int, stride: int = 1, cell: float = 0) -> Cloud:
        shape, points = shapes[number], shapes[number].points[::stride]
        if shape.faces is not None and len(shape.faces) and len(shape.points) < _MESH_SAMPLES:
            points = sample_mesh(shape.points, shape.faces, _MESH_SAMPLES, np.random.default_rng(0))[0]
        return cloud_of(voxel_means(points, cell) if len(points) > _MANY else points, str(shape.file or roles[number]))

    cell, numbers = 0.0, range(len(shapes))
    if any(len(shape.points) > _MANY for shape in shapes):
        glimpses = in_parallel(lambda number: cloud(number, len(shapes[number].points) // _GLIMPSE + 1), numbers)
        cell = _DETAIL * min(scale if scale and scale > 0 else np.inf, *(each.natural_scale for each in glimpses))
    return in_parallel(lambda number: cloud(number, cell=cell), numbers, label="Measuring")


def usable_scale(clouds: Sequence[Cloud], given: float | None = None) -> float:
    """A user's `given` scale, or else the common one. Raises InputError unless it suits every cloud."""
    smallest, largest = (pick(clouds, key=lambda cloud: cloud.natural_scale) for pick in (min, max))
    common, coarsest = common_scale(clouds), _COARSEST * smallest.natural_scale
    if common > coarsest:
        raise InputError(
            f"{largest.name} is too much larger or sparser than {smallest.name}; check that they share a unit, "
            "or crop the larger."
        )
    if given is None:
        return common
    if _FINEST * largest.natural_scale <= given <= coarsest and all(
        resolves(c.points, _SPARSEST * given) for c in clouds
    ):
        return float(given)
    raise InputError(f"A scale of {given:g} does not suit these scans; try about {common:.2g}.")


def common_scale(clouds: Sequence[Cloud], *, finer: float = 1.0) -> float:
    """One scale that suits all the clouds. `finer` asks for that many times more detail, as far as they hold it."""
    natural = np.array([cloud.natural_scale for cloud in clouds])
    typical = np.exp(np.log(natural).mean())
    scale = min(typical, _COARSER_THAN_SMALLEST * np.quantile(natural, 1 - _MOST_SCANS, method="lower")) / finer
    scale = max(scale, _FINEST * natural.max())
    resolved = in_parallel(lambda cloud: _resolvable(cloud.points, scale)[0], clouds)
    return float(np.quantile(resolved, _MOST_SCANS, method="higher"))


def resolves(points: np.ndarray, scale: float) -> bool:
    """Whether the points are dense enough to be looked at on this scale."""
    return _dense(np.bincount(voxel_labels(points, scale)[0]))


def _bulk_of(points: np.ndarray, name: str) -> tuple[np.ndarray, float]:
    """A centre and a radius that strays do not sway."""
    sample = strided(points, _SAMPLE)
    sample = sample[np.unique(sample @ (1, np.e, np.pi), return_index=True)[1]]  # scanners repeat "no return"
    if len(sample) < FEWEST_POINTS:
        raise InputError(f"{name} has {len(sample)} distinct points; at least {FEWEST_POINTS} are needed.")
    middle = np.median(sample, axis=0)
    return middle, float(np.quantile(np.sqrt(squared_lengths(sample - middle)), _BULK))


def _natural_scale(points: np.ndarray, radius: float) -> float:
    scale, cells = _resolvable(points, radius * _FIRST_GUESS)
    for _ in range(_GUESSES):
        scale, cells = _resolvable(points, scale * np.sqrt(cells / _CELLS))
    return float(scale)


def _resolvable(points: np.ndarray, scale: float) -> tuple[float, int]:
    """(`scale`, or the first coarser one that the points are dense enough for; the cells that hold several points)."""
    while True:
        counts = np.bincount(voxel_labels(points, scale)[0])
        if _dense(counts):
            return scale, int(np.count_nonzero(counts > 1))
        scale *= _COARSENING


def _dense(cell_counts: np.ndarray) -> bool:
    return bool(np.count_nonzero(cell_counts == 1) <= _LONELY * cell_counts.sum())
