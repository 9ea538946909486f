import re
from pathlib import Path

import remend
from remend.cli import app

ROOT = Path(__file__).parents[1]


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_names_every_command_and_function():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    verbs = [name for name in app if not name.startswith("-")]
    commands = [f"{verb} {name}" for verb in ("train", "evaluate") for name in app[verb] if not name.startswith("-")]
    assert len(commands) > 2
    for name in [*verbs, *commands, *(f"remend.{name}" for name in remend.__all__)]:
        assert f"`{name}" in reference
