"""Breaking Bad (Sellán et al. 2022), as plain meshes, compressed, or in GARF's HDF5 file."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import sparse

from remend.datasets.patterns import Entry, Pattern, pattern_of
from remend.errors import InputError
from remend.geometry.grouping import distinct_rows
from remend.io import load
from remend.simulate.cracking import Fragment
from remend.simulate.patterns import MOST_PIECES, Split

Subset = Literal["everyday", "artifact", "other"]
type Mesh = tuple[np.ndarray, np.ndarray]  # points, faces

_SPLITS = "data_split"
_PATTERN = re.compile(r"(mode|fractured)_(\d+)")
_PIECE = re.compile(r"piece_(\d+)\.(obj|ply)", re.IGNORECASE)
_LABELS = "compressed_fracture.npy"
_SHARED_DECIMALS = 5  # to which the corners of mating faces agree
_WELDING_DECIMALS = 10  # copies of one corner agree to these


def holds(root: Path) -> bool:
    return (root / _SPLITS).is_dir()


def in_folders(root: Path, subset: Subset, split: Split) -> list[Entry]:
    """The patterns of each listed object that is there, plain or else compressed."""
    listing = root / _SPLITS / f"{subset}.{split}.txt"
    if not listing.is_file():
        raise InputError(f"{listing} is missing; it lists the objects of that split.")
    entries = []
    for name in listing.read_text(encoding="utf-8-sig").split():
        plain, compressed = root / name, root / name.replace(subset, f"{subset}_compressed", 1)
        for folder, count, read in list(_plain(plain)) or _compressed(compressed):
            if 2 <= count <= MOST_PIECES:
                entries.append(Entry(str(folder.resolve()), partial(_pattern, name, read)))
    return entries


def in_hdf5(path: Path, subset: Subset, split: Split) -> list[Entry]:
    with _opened(path) as file:
        if f"{_SPLITS}/{subset}/{split}" not in file:
            raise InputError(f"{path} has no list {_SPLITS}/{subset}/{split}.")
        names = [name.decode() for name in file[_SPLITS][subset][split][()]]
        names = [name for name in names if 2 <= len(file.get(f"{name}/pieces", ())) <= MOST_PIECES]
    return [Entry(f"{path.resolve()}/{name}", partial(_pattern, name, partial(_stored, path, name))) for name in names]


def _pattern(name: str, read: Callable[[], list[Mesh]]) -> Pattern:
    """Only Everyday has categories. A face is fractured if another piece has all three of its corners too."""
    subset, category = name.split("/")[:2]
    meshes = read()
    corners = np.concatenate([points for points, _ in meshes]).round(_SHARED_DECIMALS)
    first, welded = distinct_rows(corners)
    numbers = np.split(welded, np.cumsum([len(points) for points, _ in meshes])[:-1])
    owned = np.array([np.isin(np.arange(len(first)), own) for own in numbers])
    fragments = []
    for piece, ((points, faces), own) in enumerate(zip(meshes, numbers, strict=True)):
        fractured = np.delete(owned, piece, axis=0)[:, own[faces]].all(axis=2).any(axis=0)
        fragments.append(Fragment(*_welded(points, faces), np.asarray(fractured)))
    if not any(fragment.fractured.any() for fragment in fragments):
        raise InputError(f"The pieces of {name} share no face, so they are not stored assembled as Breaking Bad's are.")
    return pattern_of(category if subset == "everyday" else subset, fragments)


def _numbered(folder: Path, naming: re.Pattern[str]) -> list[Path]:
    """What is in `folder` and so named, in the order of the numbers."""
    found = [path for path in folder.glob("*") if naming.fullmatch(path.name)]
    return sorted(found, key=lambda path: (path.stem.partition("_")[0], int(path.stem.partition("_")[2])))


def _plain(folder: Path) -> Iterator[tuple[Path, int, Callable[[], list[Mesh]]]]:
    for pattern in _numbered(folder, _PATTERN):
        if files := list({file.stem: file for file in _numbered(pattern, _PIECE)}.values()):
            yield pattern, len(files), partial(_meshes_in, files)


def _compressed(folder: Path) -> Iterator[tuple[Path, int, Callable[[], list[Mesh]]]]:
    for pattern in _numbered(folder, _PATTERN):
        if (pattern / _LABELS).is_file():
            yield pattern, len(np.unique(_labels_in(pattern))), partial(_decompressed, pattern)


def _meshes_in(files: list[Path]) -> list[Mesh]:
    meshes = []
    for shape in map(load, files):
        if shape.faces is None:
            raise InputError(f"{shape.file} has no faces, but Breaking Bad's files are meshes.")
        meshes.append((shape.points, shape.faces))
    return meshes


def _labels_in(pattern: Path) -> np.ndarray:
    """The piece of each cell. Some files store them as floats."""
    try:
        return np.load(pattern / _LABELS).ravel().round().astype(int)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{pattern / _LABELS} is damaged.") from error


@lru_cache(2)
def _cells_of(folder: Path) -> tuple[Mesh, Any]:
    """The closed meshes of all cells, and a sparse (vertices, cells) matrix of which is whose."""
    try:
        return _meshes_in([folder / "compressed_mesh.obj"])[0], sparse.load_npz(folder / "compressed_data.npz")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder / 'compressed_data.npz'} is missing or damaged.") from error


def _decompressed(pattern: Path) -> list[Mesh]:
    (points, faces), membership = _cells_of(pattern.parent)
    labels = _labels_in(pattern)
    if membership.shape != (len(points), len(labels)):
        raise InputError(f"{pattern / _LABELS} does not belong with the mesh in {pattern.parent}.")
    pieces = (membership @ labels).round()[faces[:, 0]]
    return [_without_inner_walls(*_welded(points, faces[pieces == piece])) for piece in np.unique(pieces)]


def _welded(points: np.ndarray, faces: np.ndarray) -> Mesh:
    corners = points[faces.ravel()]
    first, welded = distinct_rows(corners.round(_WELDING_DECIMALS))
    return corners[first], welded.reshape(-1, 3)


def _without_inner_walls(points: np.ndarray, faces: np.ndarray) -> Mesh:
    """A wall between two cells of one piece is there twice, wound both ways."""
    first, same = distinct_rows(np.sort(faces, axis=1))
    winding = np.sign(np.roll(faces, -1, axis=1) - faces).sum(axis=1)
    return _welded(points, faces[np.bincount(same, winding, len(first))[same] * winding > 0])


def _opened(path: Path) -> Any:
    try:
        import h5py

        return h5py.File(path, "r")
    except ModuleNotFoundError as error:
        raise InputError(f"Reading {path} needs h5py; install it with: pip install 'remend[hdf5]'") from error
    except OSError as error:
        raise InputError(f"{path} is not an HDF5 file.") from error


def _stored(path: Path, name: str) -> list[Mesh]:
    with _opened(path) as file:
        pieces = file[name]["pieces"]
        return [
            (pieces[key]["vertices"][()].astype(float), pieces[key]["faces"][()].astype(np.int32))
            for key in sorted(pieces, key=int)
        ]
