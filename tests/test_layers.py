import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/remend"


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module.split(".")
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_run_down_the_documented_layers():
    layers = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(layers) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    upwards = [
        f"{file.relative_to(PACKAGE)} imports {'.'.join(module)}"
        for level, layer in enumerate(layers)
        for file in (PACKAGE / layer).rglob("*.py")
        for module in imported_by(file)
        if module[0] == "remend" and set(module[1:2]) & set(layers[:level])
    ]
    assert not upwards
