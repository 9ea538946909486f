"""Runs the manual's examples, in a folder that holds the files they name."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import numpy as np
import pytest

import remend
from remend.cli import app
from remend.geometry.sampling import sample_mesh
from remend.io import write
from remend.results.poses_file import read_poses
from remend.simulate import shapes
from remend.simulate.solids import mesh_of

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TUTORIAL = "tutorial.md"
# These need hours, a data set or a cluster, and have tests of their own. Here they are only parsed.
NOT_RUN = {"train", "evaluate", "--weights", "--scheduler"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    for block in blocks(page, "sh"):
        variables = dict(re.findall(r'^(\w+)="(.*)"$', block, re.MULTILINE))
        for line in Template(block.replace("\\\n", "")).safe_substitute(variables).splitlines():
            if "remend" in (words := shlex.split(line, comments=True)):
                yield tuple(words[words.index("remend") + 1 :])


COMMANDS = sorted({command for page in PAGES if page != TUTORIAL for command in commands(page)})


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    points, faces, _ = mesh_of(shapes.figure(rng).simplify(0.001))
    statue = remend.Shape(points, faces=faces)
    pieces = remend.fracture(statue, 3, spacing=0.008, scatter=True)
    views = [remend.Shape(sample_mesh(points, faces, 6000, rng)[0]) for _ in range(2)]
    named = {
        "vase.ply": shapes.vase(),
        "left_side.stl": remend.Shape(points * (-1, 1, 1), faces=faces[:, ::-1]),
        "sherd.ply": pieces[0],
        "kitchen.ply": views[0],
        **{f"{tray}/{name}.ply": pieces[k] for tray in ("tray", "fragments") for k, name in enumerate("abc")},
    }
    for pair in ("a.ply b.ply", "kitchen_1.ply kitchen_2.ply", "survey/station_1.laz survey/station_2.laz"):
        named |= dict(zip(pair.split(), views, strict=True))
    for name, shape in named.items():
        write(shape, folder / name)
    (folder / "constraints.json").write_text(blocks("review.md", "json")[0], encoding="utf-8")
    remend.assemble(folder / "tray").save(folder / "out", picture=False, report=False)
    return folder


@pytest.fixture
def folder(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))
    return Path.cwd()


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_command_is_understood_and_writes_its_output(command, folder):
    function, arguments, _ = app.parse_args(command, exit_on_error=False)
    assert function.__module__.startswith("remend.cli.")
    if NOT_RUN.isdisjoint(command):
        before = set(folder.rglob("*"))
        function(*arguments.args, **arguments.kwargs)
        assert set(folder.rglob("*")) > before


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_on_a_page_runs(page, folder):
    names = {"remend": remend}
    for block in blocks(page, "python"):
        if "import open3d" in block and not importlib.util.find_spec("open3d"):
            continue
        exec(block, names)
    results = [value for value in names.values() if type(value).__module__.startswith("remend.")]
    assert results
    assert all(len(each.groups) == 1 for each in results if isinstance(each, remend.Arrangement))
    assert all(each.accepted for each in results if isinstance(each, remend.Registration))


def test_the_tutorial_goes_from_raw_scans_to_exports(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    groups = []
    for block in blocks(TUTORIAL, "sh"):
        subprocess.run(["sh", "-ec", block], cwd=tmp_path, env=environment, check=True)
        if block.startswith("remend assemble"):
            groups.append([fragment.group for fragment in read_poses(tmp_path / "mended").fragments])
    assert groups == [[0, 0, 0], [0, 0, 1]]
    _, *joins = (tmp_path / "mended/exports/csv/joins.csv").read_text(encoding="utf-8-sig").splitlines()
    assert len(joins) == 1
