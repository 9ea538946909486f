import pickle
import struct
import tracemalloc

import numpy as np
import pytest
import trimesh

from remend import InputError, Shape
from remend.io import checks, load, load_all, loading, write
from remend.io.formats import MODULES, WRITABLE

WITH_COUNTS = [".ply", ".stl", ".off", ".glb", ".pcd", ".las", ".laz", ".npy", ".pts"]


def refusal(path):
    with pytest.raises(InputError) as caught:
        load(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.fixture
def sound(tmp_path, lump):
    def content(suffix):
        write(lump(), tmp_path / f"sound{suffix}")
        return (tmp_path / f"sound{suffix}").read_bytes()

    return content


@pytest.mark.parametrize("suffix", MODULES)
def test_files_without_a_scan_in_them(tmp_path, suffix, rng):
    path = tmp_path / f"a{suffix}"
    assert "does not exist" in refusal(path)
    for content, cause in [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"PK\x03\x04" + bytes(99), "ZIP archive"),
        (b"Dear colleague,\nthe scans follow.\n", ""),
        (rng.bytes(5000), ""),
        (bytes(5000), ""),
    ]:
        path.write_bytes(content)
        assert cause in refusal(path)


@pytest.mark.parametrize("true", [".ply", ".obj", ".stl", ".off", ".glb", ".pcd", ".las", ".npy", ".xyz"])
def test_one_format_under_the_extension_of_another(tmp_path, sound, true):
    content = sound(true)
    for suffix in (suffix for suffix in MODULES if MODULES[suffix] != MODULES[true]):
        (tmp_path / f"a{suffix}").write_bytes(content)
        refusal(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", WITH_COUNTS)
def test_a_file_cut_off_anywhere(tmp_path, sound, suffix):
    content = sound(suffix)
    for length in np.linspace(1, len(content) - 30, 25).astype(int):
        (tmp_path / f"a{suffix}").write_bytes(content[:length])
        refusal(tmp_path / f"a{suffix}")


def test_text_meshes_cut_off(tmp_path):
    box = trimesh.creation.box()
    for suffix, content in [
        (".ply", trimesh.exchange.ply.export_ply(box, "ascii").rstrip()[:-2]),
        (".ply", trimesh.exchange.ply.export_ply(box, "ascii")[:-40]),
        (".stl", trimesh.exchange.stl.export_stl_ascii(box).encode()[:-40]),
        (".obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 3 2"),
        (".obj", b"v 0 0 0\nv 1 0 0\nv 0 1"),
    ]:
        (tmp_path / f"a{suffix}").write_bytes(content)
        assert "cut off" in refusal(tmp_path / f"a{suffix}")


def test_a_ply_that_ends_where_its_faces_should_begin(tmp_path, sound):
    (tmp_path / "a.ply").write_bytes(sound(".ply")[: -320 * 13])
    assert "cut off" in refusal(tmp_path / "a.ply")


@pytest.mark.parametrize("count", [400_000_000, 4_000_000_000])
@pytest.mark.parametrize("suffix", WITH_COUNTS)
def test_a_header_that_claims_a_vast_count_costs_little_memory(tmp_path, sound, suffix, count):
    content = sound(suffix)
    if suffix in (".las", ".laz"):
        content = content[:247] + struct.pack("<Q", count) + content[255:]
    elif suffix == ".stl":
        content = content[:80] + struct.pack("<I", count) + content[84:]
    elif suffix == ".glb":
        content = content.replace(b'"componentType":5126,"count":162', b'"count":%d' % count + b" " * 14)[
            : len(content)
        ]
    else:
        content = content.replace(b"162", b"%d" % count, 2 if suffix == ".pcd" else 1)
    (tmp_path / f"a{suffix}").write_bytes(content)
    tracemalloc.start()
    refusal(tmp_path / f"a{suffix}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize("suffix", WRITABLE)
def test_damaged_bytes_give_a_sound_shape_or_a_refusal(tmp_path, sound, suffix, rng):
    content = np.frombuffer(sound(suffix), np.uint8)
    for _ in range(30):
        damaged = content.copy()
        damaged[rng.integers(0, rng.choice([400, len(content)]), 2)] = rng.integers(0, 256, 2)
        damaged.tofile(tmp_path / f"a{suffix}")
        try:
            shape = load(tmp_path / f"a{suffix}")
        except InputError:
            continue
        assert np.isfinite(shape.points if shape.faces is None else shape.points[shape.faces]).all()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[Trap()] * 3]), allow_pickle=True)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(Trap()))
    refusal(tmp_path / "a.npy")
    refusal(tmp_path / "b.npy")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.ones((9, 3)), "one spot"),
        (np.full((9, 3), np.nan), "no finite points"),
        (np.empty((0, 3)), "no points"),
        (np.ones((3, 100)), r"\(n, 3\)"),
        (np.eye(3) * 1e200, "as large as"),
        (Shape(np.eye(3), faces=np.array([[0, 1, 3]])), "points which it does not hold"),
        (Shape(np.eye(3), faces=np.array([[0, 1, 2**32 + 2]])), "points which it does not hold"),
        (Shape(np.eye(3), normals=np.ones((2, 3))), "2 normals for 3 points"),
        (None, "not a path"),
    ],
)
def test_unusable_data_in_memory(source, cause):
    with pytest.raises(InputError, match=cause):
        load(source)


def test_the_limits_are_enforced(monkeypatch, lump):
    monkeypatch.setattr(loading, "MAX_PIECES", 2)
    with pytest.raises(InputError, match="limit of 2"):
        load_all([lump(seed) for seed in range(3)])
    monkeypatch.setattr(checks, "MAX_POINTS", 100)
    with pytest.raises(InputError, match="limit of 100"):
        load(lump())


def test_an_obj_cut_off_after_a_whole_face_is_known_by_its_unused_points(tmp_path, sound):
    text = sound(".obj").decode()
    (tmp_path / "a.obj").write_text(text[: text.index("\n", len(text) - 2000)])
    assert "is cut off" in str(refusal(tmp_path / "a.obj"))
