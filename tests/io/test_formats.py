import json
import struct
import subprocess
import sys
from dataclasses import replace

import laspy
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import remend
from remend import InputError, Shape
from remend.geometry.poses import moved, normalised, random_pose
from remend.io import load, load_all, write
from remend.io.formats import WRITABLE

UTM = np.array([665171.375, 5648340.499, 233.514])
TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_files_from_other_programs_read_as_expected(public_data):
    pytest.importorskip("pye57")
    folder = public_data / "formats"
    for expected in json.loads((folder / "expected.json").read_text()):
        shape = remend.load(folder / expected["file"])
        assert len(shape.points) == expected["finite"], expected["file"]
        assert np.allclose(shape.bounds, [expected["min"], expected["max"]], rtol=0, atol=1e-5), expected["file"]


@pytest.mark.parametrize("suffix", WRITABLE)
@given(seed=st.integers(0, 999), count=st.integers(4, 40), size=st.sampled_from([0.01, 1, 1000]), far=st.booleans())
def test_what_is_written_reads_back(tmp_path_factory, suffix, seed, count, size, far):
    rng = np.random.default_rng(seed)
    has_faces = suffix == ".stl" or rng.random() < 0.5
    shape = Shape(
        rng.normal(size=(count, 3)) * size + far * UTM,
        normalised(rng.normal(size=(count, 3))) if rng.random() < 0.5 else None,
        (np.arange(count)[:, None] + [0, 1, 2]) % count if has_faces else None,
        rng.integers(2, 256, (count, 3), np.uint8) if rng.random() < 0.5 else None,
        attributes={"quality": rng.random(count, np.float32), "label": rng.integers(0, 9, count)},
    )
    path = tmp_path_factory.mktemp("written") / f"tesson é{suffix.upper() if far else suffix}"
    write(shape, path)
    again = load(path)

    slack = 1e-5 * size if suffix in (".stl", ".glb", ".pcd") else 1e-8 * max(size, 1) if "la" in suffix else 0
    if has_faces and suffix in (".ply", ".obj", ".stl", ".off", ".glb"):
        assert np.abs(again.points[again.faces] - shape.points[shape.faces]).max() <= slack
    if suffix == ".stl":
        return
    assert np.abs(again.points - shape.points).max() <= slack
    assert np.array_equal(again.colors, shape.colors)
    if shape.normals is not None and suffix not in (".off", ".pts") and (has_faces or suffix != ".glb"):
        assert np.allclose(again.normals, shape.normals, atol=1e-6)
    if suffix not in (".obj", ".off", ".pts") and (has_faces or suffix != ".glb"):
        assert all(np.array_equal(again.attributes[name], values) for name, values in shape.attributes.items())


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".off", ".glb"])
def test_trimesh_reads_written_meshes(tmp_path, lump, suffix):
    shape = lump()
    write(shape, tmp_path / f"a{suffix}")
    volume = trimesh.Trimesh(shape.points, shape.faces).volume
    assert trimesh.load_mesh(tmp_path / f"a{suffix}").volume == pytest.approx(volume)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_textures_survive(tmp_path, painted, suffix):
    write(painted, tmp_path / f"two words{suffix}")
    (again,) = load_all(tmp_path)

    def by_place(shape):
        order = np.argsort(shape.points[shape.faces].mean(axis=1) @ [1, 0.37, 0.11])
        return shape.texture.uv[order], [shape.texture.images[index] for index in shape.texture.image_of_face[order]]

    assert np.allclose(by_place(again)[0], by_place(painted)[0], atol=1e-6)
    assert by_place(again)[1] == by_place(painted)[1]


def test_a_texture_becomes_point_colours_in_ply(tmp_path, painted):
    write(painted, tmp_path / "a.ply")
    again = load(tmp_path / "a.ply")
    assert (again.colors[again.points[:, 2] > 1] == (255, 0, 0)).all()
    assert (again.colors[again.points[:, 2] < -1] == (0, 0, 255)).all()


def test_a_damaged_picture_costs_only_its_own_colours(tmp_path, painted, caplog):
    red, blue = painted.texture.images
    write(replace(painted, texture=replace(painted.texture, images=(red, blue[:50]))), tmp_path / "a.ply")
    assert np.unique(load(tmp_path / "a.ply").colors, axis=0).tolist() == [[200, 200, 200], [255, 0, 0]]
    assert "texture is damaged" in caplog.text


def test_ply_with_a_texture_quads_blank_lines_and_a_latin_1_comment(tmp_path, painted):
    (tmp_path / "skin.png").write_bytes(painted.texture.images[0])
    (tmp_path / "a.ply").write_bytes(
        b"ply\r\ncomment d\xe9bris\r\nformat ascii 1.0\r\ncomment TextureFile skin.png\r\n\r\nelement vertex 4\r\n"
        b"property float x\r\nproperty float y\r\nproperty float z\r\nelement face 2\r\n"
        b"property list uchar int vertex_indices\r\nproperty list uchar float texcoord\r\nend_header\r\n"
        b"4000000.456 0 0\r\n\r\n1 0 0\r\n1 1 0\r\n0 1 0\r\n" + b"4 0 1 2 3 8 0 0 1 0 1 1 0 1\r\n" * 2
    )
    shape = load(tmp_path / "a.ply")
    assert shape.points[0, 0] == 4000000.456
    assert shape.faces.tolist() == [[0, 1, 2], [0, 2, 3]] * 2
    assert shape.texture.uv[1].tolist() == [[0, 0], [1, 1], [0, 1]]
    assert shape.texture.images == painted.texture.images[:1]


def test_big_endian_ply(tmp_path):
    header = b"ply\nformat binary_big_endian 1.0\nelement vertex 3\n"
    header += b"property float x\nproperty float y\nproperty float z\nend_header\n"
    (tmp_path / "a.ply").write_bytes(header + np.array(TRIANGLE, ">f4").tobytes())
    assert load(tmp_path / "a.ply").points.tolist() == TRIANGLE


def test_obj_with_relative_indices_tabs_and_comments(tmp_path):
    (tmp_path / "a.obj").write_text(
        "\ufeffo one\nv 0 0 0\nv\t1 0 0\n  v 0 1 0 # tip\nf -3 -2 -1\no two\nv 5 0 0\nv 6 0 0\nv 5 1 0\nf -3 -2 -1\n",
        encoding="utf-8",
    )
    one, two = load_all(tmp_path / "a.obj")
    assert (one.name, one.points[one.faces[0]].tolist()) == ("one", TRIANGLE)
    assert (two.name, (two.points[two.faces[0]] - (5, 0, 0)).tolist()) == ("two", TRIANGLE)


def test_text_stl_and_binary_stl_that_begins_with_solid(tmp_path):
    box = trimesh.creation.box()
    (tmp_path / "a.stl").write_text(trimesh.exchange.stl.export_stl_ascii(box))
    (tmp_path / "b.stl").write_bytes(b"solid box".ljust(80) + box.export(file_type="stl")[80:])
    for name in "ab":
        assert np.array_equal(load(tmp_path / f"{name}.stl").points, box.triangles.reshape(-1, 3))


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_nested_scaled_and_mirrored_nodes_are_applied(tmp_path, lump, rng, name):
    mesh, scene = trimesh.Trimesh(lump().points, lump().faces), trimesh.Scene()
    outer, inner = random_pose(rng), np.diag([-2.0, 2, 2, 1])
    scene.graph.update("tray", matrix=outer)
    scene.add_geometry(mesh, "sherd", parent_node_name="tray", transform=inner)
    scene.export(tmp_path / name)
    for source in tmp_path / name, scene:
        shape = load(source)
        assert np.allclose(shape.points, moved(outer @ inner, mesh.vertices), atol=1e-5)
        assert trimesh.Trimesh(shape.points, shape.faces).volume == pytest.approx(8 * mesh.volume)


def test_a_compressed_glb_is_refused_rather_than_read_as_zeros(tmp_path):
    text = json.dumps({"asset": {"version": "2.0"}, "extensionsRequired": ["KHR_draco_mesh_compression"]}).encode()
    (tmp_path / "a.glb").write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)
    with pytest.raises(InputError, match="KHR_draco_mesh_compression"):
        load(tmp_path / "a.glb")


def test_pcd_with_doubles_padding_and_colours_in_either_spelling(tmp_path):
    header = "FIELDS x y z {}\nSIZE 8 8 8 {}\nTYPE F F F {}\nCOUNT 1 1 1 {}\nWIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA {}\n"
    rows = np.pad(TRIANGLE + UTM, ((0, 0), (0, 1)))
    (tmp_path / "a.pcd").write_bytes(header.format("_", 1, "U", 8, "binary").encode() + rows.tobytes())
    assert np.array_equal(load(tmp_path / "a.pcd").points, TRIANGLE + UTM)
    as_float = repr(float(np.uint32(0x102030).view(np.float32)))
    text = header.format("rgb", 4, "F", 1, "ascii") + f"0 0  0 {as_float}\n1 0 0 {0xFF102030} \n0 1 0 {0x102030}\n"
    (tmp_path / "b.pcd").write_text(text)
    assert (load(tmp_path / "b.pcd").colors == (0x10, 0x20, 0x30)).all()


@pytest.fixture
def survey(tmp_path, rng):
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = [0.01] * 3, UTM.round()
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["WGS 84 / UTM zone 32N"]'))
    header.global_encoding.wkt = True
    data = laspy.LasData(header)
    data.x, data.y, data.z = (rng.normal(size=(50, 3)) * 20 + UTM).T
    data.red, data.green, data.blue, data.intensity = rng.integers(0, 2**16, (4, 50))
    data.return_number, data.classification = rng.integers(0, 8, (2, 50))
    data.write(tmp_path / "survey.las")
    return tmp_path / "survey.las"


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_is_written_back_record_for_record_with_its_coordinate_system(survey, suffix):
    write(load(survey), survey.with_name(f"again{suffix}"))
    before, after = laspy.read(survey), laspy.read(survey.with_name(f"again{suffix}"))
    assert after.points.array.tobytes() == before.points.array.tobytes()
    assert after.header.vlrs[0].string == before.header.vlrs[0].string
    assert after.header.global_encoding.wkt


def test_moved_las_is_not_rounded_to_its_old_grid(survey, rng):
    shape = load(survey).moved(random_pose(rng))
    write(shape, survey.with_name("moved.las"))
    assert np.abs(load(survey.with_name("moved.las")).points - shape.points).max() < 1e-6


def test_scans_in_one_e57_are_separate_and_posed(tmp_path, rng):
    pye57 = pytest.importorskip("pye57")
    points = rng.normal(size=(30, 3)).astype(np.float32).astype(float)
    with pye57.E57(str(tmp_path / "site.e57"), "w") as file:
        columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), points.T.copy(), strict=True))
        file.write_scan_raw(columns, name="north")
        file.write_scan_raw(columns, name="south", rotation=np.array([0.0, 0, 0, 1]), translation=UTM)
    north, south = load_all(tmp_path / "site.e57")
    assert (north.name, south.part) == ("north", "south")
    assert np.allclose(south.points, points * (-1, -1, 1) + UTM, rtol=0, atol=1e-6)
    assert len(load(tmp_path / "site.e57").points) == 60


def e57_with(xml):
    return struct.pack("<8sIIQQQQ", b"ASTM-E57", 1, 0, 1024, 48, len(xml), 1024) + xml.ljust(1024 - 48)


def test_a_missing_e57_reader_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    (tmp_path / "a.e57").write_bytes(e57_with(b"<e57Root/>"))
    with pytest.raises(InputError, match=r"remend\[e57\]"):
        load(tmp_path / "a.e57")


def test_an_e57_with_a_document_type_never_reaches_the_xml_parser(tmp_path):
    (tmp_path / "a.e57").write_bytes(e57_with(b"<!DOCTYPE e57Root><e57Root/>"))
    with pytest.raises(InputError, match="document type"):
        load(tmp_path / "a.e57")


def test_points_that_are_not_finite_are_dropped_with_their_faces_and_counted(lump, caplog):
    whole = lump()
    points = whole.points.copy()
    points[[3, 70], 1] = np.nan, np.inf
    shape = load(replace(whole, points=points, attributes={"number": np.arange(len(points))}))
    kept = ~np.isin(whole.faces, [3, 70]).any(axis=1)
    assert np.array_equal(shape.attributes["number"][shape.faces], whole.faces[kept])
    assert "dropped 2 of 162 points" in shape.notices[0]
    assert caplog.messages == list(shape.notices)
    assert np.isnan(points[3, 1])


def test_arrays_lists_and_trimesh_objects(lump):
    shape = lump()
    colors, normals = np.full((162, 3), (10, 20, 30), np.uint8), normalised(shape.points)
    assert load(TRIANGLE).points.dtype == np.float64
    assert np.array_equal(load(np.c_[shape.points, normals]).normals, normals)
    assert np.array_equal(load(np.c_[shape.points, colors]).colors, colors)
    assert np.array_equal(load(trimesh.PointCloud(shape.points, colors)).colors, colors)
    assert load(trimesh.PointCloud(shape.points)).colors is None
    mesh = load(trimesh.Trimesh(shape.points, shape.faces, vertex_colors=colors))
    assert np.array_equal(mesh.faces, shape.faces)
    assert np.array_equal(mesh.colors, colors)
    assert [len(load_all(source)) for source in (TRIANGLE, [TRIANGLE] * 2, np.array([TRIANGLE] * 3))] == [1, 2, 3]


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    assert load(torch.tensor(TRIANGLE, dtype=torch.bfloat16, requires_grad=True)).points.tolist() == TRIANGLE


def test_open3d_geometry():
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    box = open3d.geometry.TriangleMesh.create_box().paint_uniform_color([1, 0, 0.2])
    for mesh in load(box), load(open3d.t.geometry.TriangleMesh.from_legacy(box)):
        assert (mesh.faces.shape, mesh.colors[0].tolist()) == ((12, 3), [255, 0, 51])
    assert load_all(open3d.geometry.PointCloud(box.vertices))[0].faces is None


def test_loading_an_array_imports_no_format_library():
    code = "import sys, remend; remend.load([[0, 0, 0], [1, 2, 3]]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "open3d", "trimesh", "laspy", "pypcd4", "pye57", "numba"} & set(modules)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_mixed_polygons_face_colours_a_range_grid_and_a_last_line_break(tmp_path, form):
    points, polygons = np.arange(18.0).reshape(6, 3) ** 2, [[0, 1, 2], [0, 1, 2, 3], [4, 5], [1, 2, 3, 4, 5]]
    rows = [("3f", point) for point in points]
    rows += [(f"B{len(corners)}i3B", [len(corners), *corners, 10, 20, 30]) for corners in polygons]
    rows += [("B", [0]), ("Bi", [1, 4])]
    header = f"ply\nformat {form} 1.0\nelement vertex 6\n" + "".join(f"property float32 {axis}\n" for axis in "xyz")
    header += "element face 4\nproperty list uchar int vertex_index\n"
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    header += "element range_grid 2\nproperty list uchar int vertex_indices\nend_header\n"
    if form == "ascii":
        data = "".join(" ".join(map(str, values)) + "\n" for _, values in rows).encode()
    else:
        data = b"".join(struct.pack("><"["little" in form] + layout, *values) for layout, values in rows)
    (tmp_path / "mixed.ply").write_bytes(header.encode() + data + b"\n")
    shape = load(tmp_path / "mixed.ply")
    assert np.array_equal(shape.points, points)
    assert shape.faces.tolist() == [[0, 1, 2], [0, 1, 2], [0, 2, 3], [1, 2, 3], [1, 3, 4], [1, 4, 5]]
    assert shape.colors.tolist() == [[10, 20, 30]] * 6


def test_binary_ply_is_read_without_importing_trimesh(tmp_path, lump):
    write(lump(), tmp_path / "a.ply")
    script = "import remend, sys; remend.load(sys.argv[1]); sys.exit('trimesh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.ply"]).returncode == 0


def test_obj_with_mixed_polygons_some_colours_decimal_commas_and_continued_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("remend.io.formats.obj_lines._BLOCK", 2)
    lines = ["# from C:\\scans\\", "v 0 0 0,5 1 0 0", "v 1 0 0", "v 1 1 \\", "0", "v 0 1 0", "v 0 2 0 1.0", "vn 0 0 1"]
    lines += ["f 1//1 2//1 3//1 4//1", "f 3//1 4//1 5//1", "l 1 2", "f 1//1 2//1 5//1"]
    (tmp_path / "a.OBJ").write_text("\n".join(lines), newline="\r\n")
    shape = load(tmp_path / "a.OBJ")
    assert shape.points.tolist() == [[0, 0, 0.5], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 2, 0]]
    assert shape.faces.tolist() == [[0, 1, 2], [0, 2, 3], [2, 3, 4], [0, 1, 4]]
    assert shape.colors[:2].tolist() == [[255, 0, 0], [200, 200, 200]]
    assert shape.normals.tolist() == [[0, 0, 1]] * 5


OBJ_WORDS = [
    "\nv 0 0 0",
    "\nv 1 2 3",
    "\nvt 0 1",
    "\nvn 0 0 1",
    "\nf 1 2 3",
    "\no a",
    "\ng",
    "\nf",
    " 1",
    " -2/1",
    " 3//1",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*OBJ_WORDS, *"/\\#-0\n"]), max_size=20))
def test_any_obj_text_gives_a_sound_shape_or_a_refusal(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "fuzzed.obj"
    path.write_text("v 0 1 0\nv 2 0 0\nv 0 0 3" + "".join(words))
    try:
        shape = load(path)
    except InputError as error:
        assert error.__cause__ is None or type(error.__cause__) is ValueError  # numpy's word on a bad number
    else:
        assert np.isfinite(shape.points if shape.faces is None else shape.points[shape.faces]).all()


@pytest.mark.parametrize(
    "line", ["map_Kd maps\\1 a.png", "map_Kd -s 1 1 1 -clamp on maps/1 a.png", "map_kd C:\\me\\b.png"]
)
def test_an_obj_finds_its_picture_as_exporters_name_it(tmp_path, painted, line):
    (tmp_path / "maps").mkdir()
    for name in "maps/1 a.png", "b.png":
        (tmp_path / name).write_bytes(painted.texture.images[0])
    (tmp_path / "my mesh.mtl").write_text(f"newmtl clay 1\n{line}\n", newline="\r\n")
    (tmp_path / "a.obj").write_text(
        "mtllib my mesh.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl clay 1\nf 1/1 2/1 3/1\n"
    )
    assert load(tmp_path / "a.obj").texture.images == painted.texture.images[:1]
