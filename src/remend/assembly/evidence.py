"""Measures a proposed join: contact, penetration, and the seam. Areas and lengths are in working units."""

from typing import NamedTuple

import numpy as np

from remend.assembly.refining import CONTINUOUS, OPPOSED
from remend.assembly.sites import Model, Sites, nearest_rim, stride_for
from remend.geometry.compiled import helper, kernel
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.vectors import ZERO, add, cross, dot, move, row, scale, store, subtract, turn, unit

_OVER = 1.4**2  # squared distance along the surface within which a point lies over its partner
_TOUCHING = 1.0  # gap: what wear and sampling leave between true neighbours
_NONE = 1e-6  # keeps a mean of nothing finite
# The judges were trained on these measurements, so changing a number below means training them again.
# Windows on (gap, twist) and on (step, gap, fold): for worn scans, for sound ones, and for exact meshes.
_CLOSE, _CLOSER, _CLOSEST = (0.4, 0.45), (0.18, 0.25), (0.07, 0.12)
_FLUSH, _FLUSHER = (0.5, 1.0, 0.25), (0.15, 0.5, 0.08)
_SHALLOW, _DEEP, _DEEPEST = 0.5, 1.0, 1.7  # depths: beyond noise, beyond a rough pose, and near the grid's reach
_DOUBLED_COSINE, _DOUBLED_ASIDE = 0.7, 0.5  # the latter is squared: the two sides of a sharp edge must not count
_UNDER_THE_RIM = 0.5  # depth at which a rim looks for the other's fracture


class Contact(NamedTuple):
    """How the source's fracture lies on the target's."""

    facing: float  # the area over an opposed face, at any distance in reach
    touching: float
    close: float  # areas under ever narrower windows on the gap and on the angle
    closer: float
    closest: float
    certain: float  # the touching area, weighted by both fracture probabilities
    gaping: float  # the area that faces the target across a gap
    gap: float  # mean, where touching
    gap_scatter: float
    misalignment: float  # mean squared difference of the normals
    fine_match: float  # correlation of the relief
    coarse_match: float
    fine_relief: float  # its root mean square
    coarse_relief: float


class Penetration(NamedTuple):
    """How the source's whole surface meets the target's."""

    shallow: float  # areas inside the target
    deep: float
    deepest: float
    depth: float  # mean, of what is inside at all
    doubled: float  # on the target's surface and facing the same way
    skin_touching: float  # original surface in contact
    face_on_skin: float  # fracture against the target's original surface
    face_near: float  # fracture within reach of the target, however it lies


class Seam(NamedTuple):
    """How the source's rims meet the target's."""

    length: float  # along which the rims face each other
    flush: float  # lengths under ever narrower windows on step, gap and fold
    flusher: float
    stranded: float  # rim against the target's fracture, with no rim to meet
    step: float  # root mean squares
    gap: float
    gap_scatter: float
    fold: float
    mean_fold: float
    skew: float
    wall_mismatch: float
    roughness: float
    roughness_mismatch: float
    wall: float
    tint: float  # the mean difference in colour; this and the next two are zero without colours
    color_scatter: float  # what differs beyond that
    color_pattern: float  # how much the source's own colour varies along the seam


class Touch(NamedTuple):
    contact: Contact
    penetration: Penetration
    seam: Seam


_PENETRATION_COLUMN = len(Contact._fields)
_SEAM_COLUMN = _PENETRATION_COLUMN + len(Penetration._fields)
NAMES = Contact._fields + Penetration._fields + Seam._fields
MEASURES = len(NAMES)
AMOUNTS = (  # the areas and lengths; the other measures are means, and do not grow with the join
    *("facing", "touching", "close", "closer", "closest", "certain", "gaping"),
    *("shallow", "deep", "deepest", "doubled", "skin_touching", "face_on_skin", "face_near"),
    *("length", "flush", "flusher", "stranded"),
)


def measures(source: Sites, target: Model, poses: np.ndarray, most: int) -> np.ndarray:
    """(n, MEASURES): the fields of a `Touch` for each target_from_source, from at most `most` sites of each kind."""
    table = np.empty((len(poses), MEASURES), np.float32)
    _measure(source, target, poses, most, table)
    return table


def as_touch(table: np.ndarray) -> Touch:
    """Name the columns of `measures`, or the values of one row."""
    columns = list(table.T)
    contact, penetration = columns[:_PENETRATION_COLUMN], columns[_PENETRATION_COLUMN:_SEAM_COLUMN]
    return Touch(Contact(*contact), Penetration(*penetration), Seam(*columns[_SEAM_COLUMN:]))


def snugness(touch: Touch) -> float:
    """How much of the two bodies meets closely."""
    return touch.contact.close + touch.seam.flush


@kernel
def _measure(source: Sites, target: Model, poses: np.ndarray, most: int, table: np.ndarray) -> None:
    for k in range(len(poses)):
        store(table[k], _contact(source, target, poses[k], most))
        store(table[k, _PENETRATION_COLUMN:], _penetration(source, target, poses[k], most))
        store(table[k, _SEAM_COLUMN:], _seam(source, target, poses[k], most))


@helper
def _within(values: tuple[float, ...], widths: tuple[float, ...]) -> float:
    """A cheap window: 1 where all values are zero, and 0 where any is beyond twice its width."""
    product = 1.0
    for k in range(len(values)):
        product *= max(0.0, 1 - (values[k] / (2 * widths[k])) ** 2) ** 2
    return product


@helper
def _deviation(squared_sum: float, sum_of_squares: float, count: float) -> float:
    return np.sqrt(max(0.0, sum_of_squares / count - squared_sum / count**2))


@helper
def _contact(source: Sites, target: Model, pose: np.ndarray, most: int) -> Contact:
    facing = touching = close = closer = closest = certain = gaping = gaps = squares = misalignment = 0.0
    fine, coarse = (0.0, _NONE, _NONE), (0.0, _NONE, _NONE)  # the products of relief: mixed, source's, target's
    face, stride = source.face, stride_for(len(source.face.points), most)
    for i in range(0, len(face.points), stride):
        point = move(pose, row(face.points, i))
        j = nearest(target.face_grid, point)
        if j == NOTHING:
            continue
        own, other = turn(pose, row(face.normals, i)), row(target.face.normals, j)
        offset = subtract(point, row(target.face.points, j))
        gap = dot(offset, unit(subtract(other, own)))
        if dot(own, other) > OPPOSED or dot(offset, offset) - gap**2 > _OVER:
            continue
        facing += 1
        gaping += gap > _TOUCHING
        if abs(gap) < _TOUCHING:
            twist = np.sqrt(max(0.0, 2 + 2 * dot(own, other)))
            touching += 1
            close += _within((gap, twist), _CLOSE)
            closer += _within((gap, twist), _CLOSER)
            closest += _within((gap, twist), _CLOSEST)
            certain += face.fractured[i] * target.face.fractured[j]
            gaps, squares, misalignment = gaps + gap, squares + gap**2, misalignment + twist**2
            own, other = turn(pose, row(face.fine_relief, i)), row(target.face.fine_relief, j)
            fine = add(fine, (-dot(own, other), dot(own, own), dot(other, other)))
            own, other = turn(pose, row(face.coarse_relief, i)), row(target.face.coarse_relief, j)
            coarse = add(coarse, (-dot(own, other), dot(own, own), dot(other, other)))
    count = touching + _NONE
    return Contact(
        facing=stride * facing,
        touching=stride * touching,
        close=stride * close,
        closer=stride * closer,
        closest=stride * closest,
        certain=stride * certain,
        gaping=stride * gaping,
        gap=gaps / count,
        gap_scatter=_deviation(gaps**2, squares, count),
        misalignment=misalignment / count,
        fine_match=fine[0] / np.sqrt(fine[1] * fine[2]),
        coarse_match=coarse[0] / np.sqrt(coarse[1] * coarse[2]),
        fine_relief=np.sqrt(fine[1] / count),
        coarse_relief=np.sqrt(coarse[1] / count),
    )


@helper
def _penetration(source: Sites, target: Model, pose: np.ndarray, most: int) -> Penetration:
    shallow = deep = deepest = doubled = skin_touching = face_on_skin = face_near = inside = depths = 0.0
    solid, stride = source.solid, stride_for(len(source.solid.points), most)
    for i in range(0, len(solid.points), stride):
        point = move(pose, row(solid.points, i))
        j = nearest(target.solid_grid, point)
        if j == NOTHING:
            continue
        offset, other = subtract(point, row(target.solid.points, j)), row(target.solid.normals, j)
        height, cosine = dot(offset, other), dot(turn(pose, row(solid.normals, i)), other)
        aside = dot(offset, offset) - height**2
        face_near += solid.fractured[i]
        if aside < _OVER:
            inside, depths = inside + (height < 0), depths - min(height, 0.0)
            shallow += height < -_SHALLOW
            deep += height < -_DEEP
            deepest += height < -_DEEPEST
            doubled += (cosine > _DOUBLED_COSINE) & (abs(height) < _TOUCHING) & (aside < _DOUBLED_ASIDE)
            if cosine < OPPOSED and abs(height) < _TOUCHING:
                skin_touching += 1 - solid.fractured[i]
                face_on_skin += solid.fractured[i] * (1 - target.solid.fractured[j])
    return Penetration(
        stride * shallow,
        stride * deep,
        stride * deepest,
        depths / (inside + _NONE),
        stride * doubled,
        stride * skin_touching,
        stride * face_on_skin,
        stride * face_near,
    )


@helper
def _seam(source: Sites, target: Model, pose: np.ndarray, most: int) -> Seam:
    length = flush = flusher = stranded = steps = gaps = gap_squares = folds = fold_squares = skews = 0.0
    wall_mismatch = roughness = roughness_mismatch = wall = 0.0
    colored, color_squares, own_squares, color_gaps, own_colors = _NONE, 0.0, 0.0, ZERO, ZERO
    rim, stride = source.rim, stride_for(len(source.rim.points), most)
    for i in range(0, len(rim.points), stride):
        point, own = move(pose, row(rim.points, i)), turn(pose, row(rim.normals, i))
        j = nearest_rim(target.rim_grid, point, own)
        if j != NOTHING:
            other, back = row(target.rim.normals, j), row(target.rim.outwards, j)
            towards, offset = turn(pose, row(rim.outwards, i)), subtract(point, row(target.rim.points, j))
            up, across = unit(add(own, other)), unit(subtract(back, towards))
            along = cross(up, across)
            if dot(own, other) > CONTINUOUS and dot(towards, back) < OPPOSED and dot(offset, along) ** 2 < _OVER:
                step, gap, fold = dot(offset, up), dot(offset, across), dot(cross(other, own), along)
                length += 1
                flush += _within((step, gap, fold), _FLUSH)
                flusher += _within((step, gap, fold), _FLUSHER)
                steps, gaps, gap_squares = steps + step**2, gaps + gap, gap_squares + gap**2
                folds, fold_squares, skews = folds + fold, fold_squares + fold**2, skews + 2 + 2 * dot(towards, back)
                wall += rim.wall[i]
                wall_mismatch += abs(rim.wall[i] - target.rim.wall[j]) / (rim.wall[i] + target.rim.wall[j])
                roughness += rim.roughness[i]
                roughness_mismatch += abs(rim.roughness[i] - target.rim.roughness[j])
                color = row(rim.colors, i)
                color_gap = subtract(color, row(target.rim.colors, j))
                if not np.isnan(color_gap[0]):
                    colored, color_gaps, own_colors = colored + 1, add(color_gaps, color_gap), add(own_colors, color)
                    color_squares += dot(color_gap, color_gap)
                    own_squares += dot(color, color)
                continue
        under = subtract(point, scale(own, _UNDER_THE_RIM))
        j = nearest(target.face_grid, under)
        if j != NOTHING:
            offset = subtract(under, row(target.face.points, j))
            stranded += dot(offset, offset) < _OVER
    count = length + _NONE
    return Seam(
        length=stride * length,
        flush=stride * flush,
        flusher=stride * flusher,
        stranded=stride * stranded,
        step=np.sqrt(steps / count),
        gap=gaps / count,
        gap_scatter=_deviation(gaps**2, gap_squares, count),
        fold=np.sqrt(fold_squares / count),
        mean_fold=folds / count,
        skew=skews / count,
        wall_mismatch=wall_mismatch / count,
        roughness=roughness / count,
        roughness_mismatch=roughness_mismatch / count,
        wall=wall / count,
        tint=np.sqrt(dot(color_gaps, color_gaps)) / colored,
        color_scatter=_deviation(dot(color_gaps, color_gaps), color_squares, colored),
        color_pattern=_deviation(dot(own_colors, own_colors), own_squares, colored),
    )
