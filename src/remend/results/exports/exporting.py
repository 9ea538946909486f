"""`export`: from a result to the files of other programs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from remend.errors import InputError
from remend.geometry.shape import Shape
from remend.io.folders import EXPORT, EXPORTS_FOLDER
from remend.io.output import StrPath, writing_folder
from remend.results.arrangement import Arrangement
from remend.results.exports import cloudcompare, meshlab, open3d, slicer, table
from remend.results.exports.job import Job
from remend.results.poses_file import SavedPlacement, poses_path, read_poses, saved_poses, shape_reader

_WRITERS = {
    "meshlab": meshlab.write,
    "cloudcompare": cloudcompare.write,
    "slicer": slicer.write,
    "open3d": open3d.write,
    "csv": table.write,
}


def export(
    result: Arrangement | StrPath, *, to: str | Iterable[str] | None = None, out: StrPath | None = None
) -> list[Path]:
    """Write a result's poses for other programs, each in a folder of its name. No file of the user's is replaced.

    Args:
        result: What `assemble` or `align` returned, or a saved poses.json or its folder.
        to: Any of "meshlab", "cloudcompare", "slicer", "open3d" and "csv". The default is all.
        out: Where the programs' folders go. For a saved result, the default is exports/ beside poses.json.

    Returns:
        The files written. Loose inputs get none.

    Raises:
        InputError: The result cannot be read, a scan that is needed has changed, or the place is taken or full.
    """
    programs = list(dict.fromkeys(_WRITERS if to is None else [to] if isinstance(to, str) else to))
    for program in programs:
        if program not in _WRITERS:
            raise InputError(f"remend does not export to {program!r}; choose among {', '.join(_WRITERS)}.")
    shape_of: Callable[[SavedPlacement], Shape]
    if not isinstance(result, Arrangement):
        poses, shape_of = read_poses(result), shape_reader()
        out = poses_path(result).with_name(EXPORTS_FOLDER) if out is None else out
    elif out is None:
        raise InputError("A result that was not read from a folder needs `out`, the folder to export to.")
    else:
        shapes = {fragment.id: fragment.shape for fragment in result.fragments}
        poses, shape_of = saved_poses(result), lambda entry: shapes[entry.id]

    written = []
    for program in programs:
        folder = Path(out, program)
        with writing_folder(folder, EXPORT, inputs=[fragment.file for fragment in poses.fragments]) as stage:
            _WRITERS[program](Job(poses, shape_of, stage, folder))
            written += [folder / path.relative_to(stage) for path in sorted(stage.rglob("*")) if path.is_file()]
    return written
