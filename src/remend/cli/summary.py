"""The few lines that end a run of `assemble`, `align` or `export`."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

    from remend.results.arrangement import Arrangement, Join, Placement

_MOST_NAMES = 12
_MOST_FILES = 4
_MOST_ROWS = 20


def show(arrangement: Arrangement, out: Path) -> None:
    """Print the groups, the loose inputs, the notices and where the files are. Names are never read as markup."""
    from rich import box
    from rich.table import Column, Table

    from remend.io.folders import GROUP_PREFIX, POSES_FILE
    from remend.results.saving import PICTURE_FILE, REPORT_FILE

    console = _console()
    groups = [group for group in arrangement.groups if len(group) > 1]
    total, kind = len(arrangement.fragments), arrangement.kind
    group_of = {fragment.id: fragment.group for fragment in arrangement.fragments}

    def say(line: str, style: str | None = None) -> None:
        console.print(_encodable(line, console), style=style, soft_wrap=True)

    if groups:
        say(
            f"Joined {sum(map(len, groups))} of {total} {kind} into {len(groups)} group{'s' * (len(groups) > 1)}.",
            "bold",
        )
        numbers = [Column(title, justify="right") for title in ("Group", kind.title(), "Joins", "Confidence")]
        table = Table(*numbers, Column("Members", overflow="fold"), box=box.SIMPLE_HEAD, pad_edge=False)
        for group in groups[:_MOST_ROWS]:
            joins = [join for join in arrangement.joins if group_of[join.between[0]] == group[0].group]
            names = _encodable(_names(group), console)
            table.add_row(str(group[0].group), str(len(group)), str(len(joins)), _confidences(joins), names)
        if len(groups) > _MOST_ROWS:
            table.add_row("", "", "", "", f"and {len(groups) - _MOST_ROWS} more groups")
        console.print(table)
    else:
        say(f"Found no convincing join among the {total} {kind}." if total > 1 else "There is only one input.", "bold")
    if arrangement.loose:
        say(f"Loose: {_names(arrangement.loose)}")
    if unverified := sum(not join.verified for join in arrangement.joins):
        say(f"The surfaces do not confirm {unverified} of the {len(arrangement.joins)} joins.", "yellow")
    if constraints := arrangement.constraints:
        say(f"Constraints: {len(constraints.pins)} pinned, {len(constraints.forbidden)} forbidden.")
    for contradiction in arrangement.contradictions:
        say(contradiction, "red")
    for notice in arrangement.notices[:_MOST_ROWS]:
        say(notice, "yellow")
    if len(arrangement.notices) > _MOST_ROWS:
        say(f"{len(arrangement.notices) - _MOST_ROWS} more notices are in {POSES_FILE}.", "yellow")

    out = Path(out)
    say(f"Poses:   {out / POSES_FILE}")
    if models := sorted(path.name for path in out.glob(f"{GROUP_PREFIX}0.*")):
        say(f"Groups:  {', '.join(str(out / name) for name in models)}{' and so on' * (len(groups) > 1)}")
    if (out / PICTURE_FILE).exists():
        say(f"Picture: {out / PICTURE_FILE}")
    if (out / REPORT_FILE).exists():
        say(f"Report:  {out / REPORT_FILE}")


def show_files(files: list[Path]) -> None:
    """Print where the files are, a line for each folder."""
    console = _console()
    folders: dict[Path, list[str]] = {}
    for file in files:
        folders.setdefault(file.parent, []).append(file.name)
    for folder, names in folders.items():
        listed = ", ".join(names) if len(names) <= _MOST_FILES else f"{len(names)} files"
        console.print(_encodable(f"{folder}: {listed}", console), soft_wrap=True)
    if not files:
        console.print("Nothing is joined, so there is nothing to export.")


def _console() -> Console:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def _encodable(text: str, console: Console) -> str:
    """A path may hold bytes, or letters, that the terminal's encoding lacks."""
    return text.encode(console.encoding, "replace").decode(console.encoding)


def _names(fragments: list[Placement]) -> str:
    names = ", ".join(fragment.id for fragment in fragments[:_MOST_NAMES])
    return names + (f" and {len(fragments) - _MOST_NAMES} more" if len(fragments) > _MOST_NAMES else "")


def _confidences(joins: list[Join]) -> str:
    values = sorted(f"{join.confidence:.2f}" for join in joins)
    return " to ".join(dict.fromkeys(values[:1] + values[-1:]))
