import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import remend
from remend.cli import app
from remend.io import write
from remend.simulate.shapes import vase

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial_goes_from_raw_scans_to_exports(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    groups = []
    for block in blocks("docs/tutorial.md", "sh"):
        subprocess.run(["sh", "-ec", block], cwd=tmp_path, env=environment, check=True)
        if block.startswith("remend assemble"):
            fragments = json.loads((tmp_path / "mended/poses.json").read_text())["fragments"]
            groups.append([fragment["group"] for fragment in fragments])
    assert groups == [[0, 0, 0], [0, 0, 1]]
    with (tmp_path / "mended/exports/csv/joins.csv").open(encoding="utf-8-sig") as table:
        assert len(list(csv.DictReader(table))) == 1


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readme_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(vase(), "vase.ply")
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert len(names["assembly"].groups) == 1
    assert (tmp_path / "mended/poses.json").is_file()


def test_the_reference_names_every_command_and_function():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    verbs = [name for name in app if not name.startswith("-")]
    commands = [f"{verb} {name}" for verb in ("train", "evaluate") for name in app[verb] if not name.startswith("-")]
    assert len(commands) > 2
    for name in [*verbs, *commands, *(f"remend.{name}" for name in remend.__all__)]:
        assert f"`{name}" in reference
