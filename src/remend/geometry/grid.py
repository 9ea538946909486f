"""Nearest-point lookups in constant time, for the inner loops of ICP and verification."""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.geometry.points import bounds_of
from remend.geometry.vectors import Vector, row, single

_BLOCK_BITS = 3
_BLOCK = 1 << _BLOCK_BITS  # cells along a block's side
_WITHIN_BLOCK = _BLOCK - 1
_SLAB_ROWS, _SLAB_COLUMNS = np.divmod(np.arange(_BLOCK**2, dtype=np.float32), _BLOCK)
NOTHING = -1


class NearestGrid(NamedTuple):
    """Each cell near a surface holds the point nearest to its centre. Blocks of cells exist only near the surface."""

    origin: Vector
    cells_per_unit: float
    blocks: np.ndarray  # (x, y, z) rows of `cells`; row 0 is the shared empty block
    cells: np.ndarray  # (rows, 512) point indices, or NOTHING


def nearest_grid(points: np.ndarray, cell: float, reach: float) -> NearestGrid:
    """Index (n, 3) float64 points, for queries within `reach` of them."""
    margin = reach + cell
    low, high = bounds_of(points)
    origin = low - margin
    blocks = np.zeros(((high + margin - origin) / (cell * _BLOCK)).astype(int) + 1, np.int32)
    in_cells = (points - origin) / cell - 0.5
    rows = _allot_blocks(in_cells, reach / cell, blocks)
    cells = np.full((rows, _BLOCK**3), NOTHING, np.int32)
    _claim_cells(in_cells, reach / cell, blocks, cells.ravel(), np.full(cells.size, (reach / cell) ** 2, np.float32))
    return NearestGrid((origin[0], origin[1], origin[2]), 1 / cell, blocks, cells)


@helper
def nearest(grid: NearestGrid, point: Vector) -> int:
    """The index of the point nearest to the centre of `point`'s cell, or NOTHING."""
    x = (point[0] - grid.origin[0]) * grid.cells_per_unit
    y = (point[1] - grid.origin[1]) * grid.cells_per_unit
    z = (point[2] - grid.origin[2]) * grid.cells_per_unit
    size = grid.blocks.shape
    if not (0 <= x < size[0] * _BLOCK and 0 <= y < size[1] * _BLOCK and 0 <= z < size[2] * _BLOCK):
        return NOTHING
    i, j, k = int(x), int(y), int(z)
    return grid.cells[_block(grid.blocks, i, j, k), _slot(i, j, k)]


@helper
def _block(blocks: np.ndarray, i: int, j: int, k: int) -> int:
    return blocks[np.uint64(i >> _BLOCK_BITS), np.uint64(j >> _BLOCK_BITS), np.uint64(k >> _BLOCK_BITS)]


@helper
def _slot(i: int, j: int, k: int) -> int:
    return ((i & _WITHIN_BLOCK) << 2 * _BLOCK_BITS) | ((j & _WITHIN_BLOCK) << _BLOCK_BITS) | (k & _WITHIN_BLOCK)


@helper
def _cell_span(centre: float, reach: float) -> range:
    return range(int(centre - reach) + 1, int(centre + reach) + 1)


@helper
def _block_span(centre: float, reach: float) -> range:
    return range(int(centre - reach) >> _BLOCK_BITS, (int(centre + reach) >> _BLOCK_BITS) + 1)


@kernel
def _allot_blocks(points: np.ndarray, reach: float, blocks: np.ndarray) -> int:
    rows = 1
    for point in range(len(points)):
        for i in _block_span(points[point, 0], reach):
            for j in _block_span(points[point, 1], reach):
                for k in _block_span(points[point, 2], reach):
                    if blocks[i, j, k] == 0:
                        blocks[i, j, k] = rows
                        rows += 1
    return rows


@kernel
def _claim_cells(points: np.ndarray, reach: float, blocks: np.ndarray, cells: np.ndarray, best: np.ndarray) -> None:
    for point in range(len(points)):
        x, y, z = row(points, point)
        for i in _cell_span(x, reach):
            radius = np.sqrt(max(0.0, reach**2 - (i - x) ** 2))
            for j in _block_span(y, radius):
                for k in _block_span(z, radius):
                    first = blocks[i >> _BLOCK_BITS, j, k] * _BLOCK**3 + _slot(i, 0, 0)
                    _claim_slab(cells, best, first, point, (x - i, y - j * _BLOCK, z - k * _BLOCK))


@helper
def _claim_slab(cells: np.ndarray, best: np.ndarray, first: int, point: int, offset: Vector) -> None:
    """Tries a whole layer of a block, without a branch: vector instructions make that quicker than choosing cells."""
    x, y, z = single(offset)
    for cell in range(_BLOCK**2):
        slot, across, along = np.uint64(first + cell), _SLAB_ROWS[cell] - y, _SLAB_COLUMNS[cell] - z
        squared = x * x + across * across + along * along
        cells[slot] = np.int32(point) if squared < best[slot] else cells[slot]
        best[slot] = min(squared, best[slot])
