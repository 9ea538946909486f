"""What the rim finder makes of each point of a sparse cloud: its normal, its kind of surface, and the rim beside it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from remend.geometry.poses import normalised
from remend.inference.network import Network
from remend.phformer.graphs import graphs_of

if TYPE_CHECKING:
    from torch import nn

NAME = "rim_finder"
NEAR_RIM = 2.0  # spacings within which a point of the skin speaks for the rim
_VECTORS = 4  # the first so many fields of `Outputs`


class Outputs(NamedTuple):
    """The network's columns. Vectors are in each point's own frame, and lengths in spacings."""

    tilt: Any  # z + tilt is along the normal
    to_rim: Any
    bend: Any  # z + tilt + bend is along the skin's normal at the rim
    rim_outwards: Any
    faces_out: Any  # log-odds that those two point out of the piece
    fractured: Any  # log-odds
    near_rim: Any  # log-odds
    gap_error: Any  # logarithms of expected errors: of the rim, along the skin and
    step_error: Any  # across it; and
    tilt_error: Any  # of the normal


class Reading(NamedTuple):
    """One row for each point, in the cloud's frame and unit."""

    points: np.ndarray
    normals: np.ndarray
    certainty: np.ndarray  # from 0 to 1, that the normals point outwards
    fractured: np.ndarray  # probabilities
    near_rim: np.ndarray
    rim_points: np.ndarray
    rim_normals: np.ndarray
    rim_outwards: np.ndarray
    gap_error: np.ndarray
    step_error: np.ndarray
    tilt_error: np.ndarray
    spacing: np.ndarray


def named(columns: Any) -> Outputs:
    """Split an array or a tensor along its last axis."""
    vectors = (columns[..., 3 * k : 3 * k + 3] for k in range(_VECTORS))
    return Outputs(*vectors, *(columns[..., k] for k in range(3 * _VECTORS, columns.shape[-1])))


def reading_of(points: np.ndarray, finder: Network) -> Reading:
    order, spacing, frames, inputs = graphs_of(points)
    found = named(finder(*(array[None] for array in inputs))[0][0].astype(float))
    side = np.where(found.faces_out < 0, -1.0, 1.0)[:, None]
    normals = found.tilt + np.array([0, 0, 1])
    local = np.stack([side * normals, found.to_rim, side * (normals + found.bend), found.rim_outwards], axis=1)
    normals, to_rim, rim_normals, outwards = (local @ frames).swapaxes(0, 1)
    rim_normals = normalised(rim_normals)
    return Reading(
        points=points[order],
        normals=normalised(normals),
        certainty=np.tanh(np.abs(found.faces_out) / 2),
        fractured=expit(found.fractured),
        near_rim=expit(found.near_rim),
        rim_points=points[order] + spacing * to_rim,
        rim_normals=rim_normals,
        rim_outwards=normalised(outwards - rim_normals * (outwards * rim_normals).sum(axis=1, keepdims=True)),
        gap_error=spacing * np.exp(found.gap_error),
        step_error=spacing * np.exp(found.step_error),
        tilt_error=np.exp(found.tilt_error),
        spacing=np.full(len(points), spacing),
    )


def build() -> nn.Module:
    from remend.networks.rim_finder import RimFinder

    return RimFinder()
