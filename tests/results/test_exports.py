import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from remend import InputError, Shape, export
from remend.geometry.poses import inverse, moved, random_pose
from remend.io import load, load_all, write
from remend.results.arrangement import Join, arrange

NAMES = ["a & 'b' é", "=cmd;+1", "cloud", "loose"]
FLIP = np.diag([-1.0, -1, 1, 1])


@pytest.fixture
def result(tmp_path, rng):
    """Two meshes and an NPY cloud in one group, and a loose mesh. It is saved in out/."""
    files = [
        tmp_path / "tray" / f"{name}{suffix}"
        for name, suffix in zip(NAMES, [".ply", ".obj", ".npy", ".ply"], strict=True)
    ]
    for size, file in enumerate(files, 1):
        box = trimesh.creation.box((size, 2, 3))
        write(Shape(box.vertices + size, faces=box.faces), file)
    joins = [Join((NAMES[0], NAMES[1]), 0.9, evidence={"gap": -0.5}), Join((NAMES[2], NAMES[1]), 0.5, pinned=True)]
    result = arrange(load_all(files), [[(k, random_pose(rng, 5)) for k in range(3)]], joins, unit="mm")
    result.save(tmp_path / "out", formats=[], picture=False, report=False)
    return result


@pytest.fixture
def exported(result, tmp_path):
    export(tmp_path / "out")
    return tmp_path / "out" / "exports"


def placed(member):
    return moved(member.transform, member.shape.points)


def itk_matrix(path):
    values = np.array(path.read_text().split("Parameters: ")[1].split("\n")[0].split(), float)
    return np.r_[np.c_[values[:9].reshape(3, 3), values[9:]], [[0, 0, 0, 1]]]


def test_a_meshlab_project_points_at_the_scans_or_at_copies_of_what_it_cannot_read(result, exported):
    meshes = ElementTree.parse(exported / "meshlab" / "group-0.mlp").findall("MeshGroup/MLMesh")
    assert [mesh.get("label") for mesh in meshes] == NAMES[:3]
    assert [mesh.get("filename") for mesh in meshes[1:]] == ["../../../tray/=cmd;+1.obj", "pieces/cloud.ply"]
    for mesh, member in zip(meshes, result.fragments, strict=False):
        pose = np.array(mesh[0].text.split(), float).reshape(4, 4)
        assert np.array_equal(moved(pose, load(exported / "meshlab" / mesh.get("filename")).points), placed(member))


@pytest.mark.parametrize("name", ["group-0.mlp", "group-0.aln"])
def test_meshlab_reads_its_files(result, exported, name):
    meshes = pytest.importorskip("pymeshlab").MeshSet()
    meshes.load_project(str(exported / "meshlab" / name))
    for mesh, member in zip(meshes, result.groups[0], strict=True):
        assert np.allclose(moved(mesh.transform_matrix(), mesh.vertex_matrix()), placed(member), atol=1e-5)


def test_cloudcompare_matrices_are_bare_rows(result, exported):
    assert sorted(path.name for path in (exported / "cloudcompare" / "group-0").iterdir()) == [
        "_cmd_+1.txt",
        "a _ _b_ é.txt",
        "cloud.txt",
    ]
    assert np.array_equal(
        np.loadtxt(exported / "cloudcompare" / "group-0" / "_cmd_+1.txt"), result.fragments[1].transform
    )


@pytest.mark.skipif(not shutil.which("CloudCompare"), reason="needs CloudCompare on the PATH")
def test_cloudcompare_applies_its_matrices(result, exported, tmp_path):
    np.savetxt(tmp_path / "piece.xyz", result.fragments[1].shape.points)
    matrix = exported / "cloudcompare" / "group-0" / "_cmd_+1.txt"
    options = ["-SILENT", "-AUTO_SAVE", "OFF", "-C_EXPORT_FMT", "ASC", "-O", "piece.xyz", "-APPLY_TRANS", matrix]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    command = ["CloudCompare", *options, "-SAVE_CLOUDS", "FILE", "moved.xyz"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert np.allclose(np.loadtxt(tmp_path / "moved.xyz"), placed(result.fragments[1]), atol=1e-5)


def test_a_slicer_transform_is_the_inverse_and_is_flipped_for_ras_files(result, exported, tmp_path):
    pose = result.fragments[1].transform
    assert np.allclose(itk_matrix(exported / "slicer" / "group-0" / "_cmd_+1.tfm"), inverse(pose))
    for name in "ab":
        (tmp_path / f"{name}.obj").write_text(
            f"# 3D Slicer output. SPACE=RAS\nv 0 0 {ord(name)}\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
        )
    bones = arrange(load_all([tmp_path / "a.obj", tmp_path / "b.obj"]), [[(0, np.eye(4)), (1, pose)]], fixed=[0])
    _, file = export(bones, to="slicer", out=tmp_path / "bones")
    assert np.allclose(itk_matrix(file), FLIP @ inverse(pose) @ FLIP)


def test_itk_reads_slicer_transforms(result, exported):
    transform = pytest.importorskip("SimpleITK").ReadTransform(str(exported / "slicer" / "group-0" / "_cmd_+1.tfm"))
    member = result.fragments[1]
    assert np.allclose([transform.TransformPoint(point) for point in placed(member)], member.shape.points)


def test_a_pose_graph_is_stored_by_columns_and_its_edges_agree_with_its_nodes(result, exported):
    graph = json.loads((exported / "open3d" / "group-0.json").read_text())
    poses = [np.reshape(node["pose"], (4, 4)).T for node in graph["nodes"]]
    assert np.array_equal(poses, [member.transform for member in result.groups[0]])
    assert [(edge["source_node_id"], edge["target_node_id"]) for edge in graph["edges"]] == [(0, 1), (2, 1)]
    assert np.allclose(poses[1] @ np.reshape(graph["edges"][0]["transformation"], (4, 4)).T, poses[0])


def test_open3d_reads_the_pose_graph_and_finds_nothing_to_improve(result, exported):
    open3d = pytest.importorskip("open3d")
    graph, tools = open3d.io.read_pose_graph(str(exported / "open3d" / "group-0.json")), open3d.pipelines.registration
    method, criteria = tools.GlobalOptimizationLevenbergMarquardt(), tools.GlobalOptimizationConvergenceCriteria()
    tools.global_optimization(graph, method, criteria, tools.GlobalOptimizationOption(reference_node=0))
    assert len(graph.edges) == 2
    assert np.allclose([node.pose for node in graph.nodes], [member.transform for member in result.groups[0]])


def test_no_name_in_the_table_becomes_a_formula_and_numbers_stay_numbers(exported):
    with (exported / "csv" / "joins.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["group", "first", "second", "confidence", "verified", "pinned", "gap", "unit"],
            ["0", NAMES[0], "'=cmd;'+1", "0.9", "True", "False", "-0.5", "mm"],
            ["0", "cloud", "'=cmd;'+1", "0.5", "True", "True", "", "mm"],
        ]


def test_shapes_in_memory_export_under_safe_and_distinct_names(result, tmp_path):
    shapes = [replace(result.fragments[0].shape, name=name, file=None) for name in ("../x", "Rim", "rim")]
    files = export(arrange(shapes, [[(k, np.eye(4)) for k in range(3)]]), to=["meshlab"], out=tmp_path / "mine")
    assert [path.name for path in files] == ["group-0.aln", "group-0.mlp", "_._x.ply", "rim-1.ply", "rim-2.ply"]


def test_a_changed_scan_stops_only_the_exports_that_need_it(result, exported, tmp_path):
    result.fragments[1].shape.file.write_text("v 0 0 0\n")
    with pytest.raises(InputError, match=r"\.obj has changed"):
        export(tmp_path / "out", to="meshlab")
    assert (exported / "meshlab" / "group-0.mlp").exists()
    assert export(tmp_path / "out" / "poses.json", to="csv") == [exported / "csv" / "joins.csv"]


def test_an_edited_export_is_never_replaced(exported, tmp_path):
    (exported / "csv" / "joins.csv").write_text("my notes")
    with pytest.raises(InputError, match=r"joins\.csv was changed"):
        export(tmp_path / "out", to="csv")
    assert (exported / "csv" / "joins.csv").read_text() == "my notes"


def test_exports_are_not_taken_for_scans_and_are_pointed_out_once_stale(result, exported, tmp_path, caplog):
    assert len(load_all(tmp_path)) == 4
    assert not caplog.text
    result.save(tmp_path / "out", formats=[], picture=False, report=False)
    assert "from an earlier result" in caplog.text


def test_the_command_exports_or_names_what_is_wrong(result, tmp_path):
    def run(*words):
        return subprocess.run(
            [sys.executable, "-m", "remend", "export", *words], cwd=tmp_path, capture_output=True, text=True
        )

    done, refused = run("out", "--to", "open3d", "csv"), run("tray")
    assert done.returncode == 0
    assert [line.split(": ")[1] for line in done.stdout.splitlines()] == ["group-0.json", "joins.csv"]
    assert refused.returncode == 2
    assert "poses.json cannot be read" in refused.stderr
