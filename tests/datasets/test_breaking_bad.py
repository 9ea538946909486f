"""Each form of the set is written here from its specification: a bar of twelve cubic cells, along x."""

import numpy as np
import pytest
import trimesh
from scipy import sparse, stats

import remend
from remend.datasets.breaks import breaks_in, generated_breaks
from remend.datasets.patterns import scattered
from remend.geometry.poses import moved
from remend.io import write

CELLS, SIDE = 12, 1 / 12
LABELS = {"fractured_0": [0] * 3 + [2] * 9, "fractured_10": list(range(CELLS)), "mode_0": [0] * CELLS}
OBJECT = "everyday/Bottle/abc"


def bar(first, last):
    """Its end faces are split alike, so that the wall between two cells is the same two triangles."""
    box = trimesh.creation.box(bounds=[[first * SIDE - 0.5, 0, 0], [(last + 1) * SIDE - 0.5, SIDE, SIDE]])
    sides = box.faces[np.abs(box.face_normals[:, 0]) < 0.5]
    return remend.Shape(np.array(box.vertices), faces=np.r_[sides, [[0, 1, 3], [0, 3, 2], [4, 7, 5], [4, 6, 7]]])


def pieces_of(labels):
    return {label: bar(labels.index(label), labels.index(label) + labels.count(label) - 1) for label in set(labels)}


def with_lists(root):
    (root / "data_split").mkdir()
    (root / "data_split/everyday.val.txt").write_text(f"{OBJECT}\r\n\r\neveryday/Bowl/missing\r\n")
    return root


def plain(root):
    for name, labels in LABELS.items():
        (folder := root / OBJECT / name).mkdir(parents=True)
        np.save(folder / "piece_0.npy", np.zeros(3))
        for label, piece in pieces_of(labels).items():
            write(piece, folder / f"piece_{label}.{'ply' if label == 2 else 'obj'}")
    return with_lists(root)


def compressed(root):
    (folder := root / OBJECT.replace("everyday", "everyday_compressed")).mkdir(parents=True)
    cells = [bar(cell, cell) for cell in range(CELLS)]
    faces = np.concatenate([cell.faces + 8 * number for number, cell in enumerate(cells)])
    write(remend.Shape(np.concatenate([cell.points for cell in cells]), faces=faces), folder / "compressed_mesh.obj")
    sparse.save_npz(folder / "compressed_data.npz", sparse.csr_matrix(np.eye(CELLS).repeat(8, axis=0)))
    for name, labels in LABELS.items():
        (folder / name).mkdir()
        np.save(folder / name / "compressed_fracture.npy", np.array(labels) - 1e-9)
    return with_lists(root)


def hdf5(root):
    with pytest.importorskip("h5py").File(root / "breaking_bad.hdf5", "w") as file:
        file["data_split/everyday/val"] = [f"{OBJECT}/{name}".encode() for name in LABELS]
        for name, labels in LABELS.items():
            for label, piece in pieces_of(labels).items():
                file[f"{OBJECT}/{name}/pieces/{label}/vertices"] = piece.points
                file[f"{OBJECT}/{name}/pieces/{label}/faces"] = piece.faces
    return root / "breaking_bad.hdf5"


@pytest.mark.parametrize("form", [plain, compressed, hdf5])
def test_each_form_gives_the_same_patterns(tmp_path, form):
    two, twelve = (entry.kept_in(tmp_path / "kept") for entry in breaks_in(form(tmp_path), "everyday", "val"))
    assert two.category == "Bottle"
    assert np.allclose(two.areas / SIDE**2, [4 * 3 + 2, 4 * 9 + 2])  # no inner walls
    crack = 3 * SIDE - 0.5
    assert np.array_equal(two.fractured, np.abs(two.points[..., 0] - crack) < 1e-6)
    on_rim = two.rim_normals.any(axis=2)
    assert np.allclose((two.points + two.to_rim)[on_rim][:, 0], crack, atol=1e-4)
    assert np.allclose(two.rim_outwards[0, on_rim[0]], [1, 0, 0], atol=1e-3)
    assert np.array_equal(twelve.adjacency, np.abs(np.subtract.outer(range(CELLS), range(CELLS))) == 1)


@pytest.mark.parametrize(("form", "cause"), [(plain, "artifact.train.txt is missing"), (hdf5, "has no list")])
def test_a_missing_split_is_named(tmp_path, form, cause):
    with pytest.raises(remend.InputError, match=cause):
        breaks_in(form(tmp_path), "artifact", "train")


def test_a_folder_without_breaks_is_named(tmp_path):
    with pytest.raises(remend.InputError, match="holds no break"):
        breaks_in(tmp_path, "everyday", "val")


def test_the_loader_leaks_no_pose(tmp_path, rng):
    pattern = breaks_in(compressed(tmp_path), "everyday", "val")[0].make()
    draws = [scattered(pattern, rng) for _ in range(300)]
    points, poses = (np.array([each[1] for each in column]) for column in zip(*draws, strict=True))
    assert np.abs(points.mean(axis=1)).max() < 1e-12
    assembled = np.array(list(map(moved, poses, points, strict=True)))
    assert np.allclose(assembled.min(axis=(0, 1)), [3 * SIDE - 0.5, 0, 0], atol=1e-6)
    for values in (assembled[0, :, 0], pattern.points[1, :, 0]):
        assert abs(stats.spearmanr(values, range(len(values))).statistic) < 0.1
    for entry in poses[:, :3, :3].reshape(-1, 9).T:  # each is uniform from -1 to 1 in a uniform rotation
        assert stats.kstest(entry, stats.uniform(-1, 2).cdf).pvalue > 1e-3


def test_generated_splits_share_no_family():
    train, val = ([entry.make() for entry in generated_breaks(9, split)[::4]] for split in ("train", "val"))
    assert not {each.category for each in train} & {each.category for each in val}
    for pattern in train + val:
        assert np.ptp(pattern.points, axis=(0, 1)).max() == pytest.approx(1, abs=0.03)
