"""The files of a result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from remend.errors import InputError
from remend.io import formats
from remend.io.checks import Fault
from remend.io.folders import EXPORT, EXPORTS_FOLDER, GROUP_PREFIX, POSES_FILE
from remend.io.formats.gltf import TooLarge
from remend.io.merging import merged
from remend.io.output import Inputs, StrPath, check_folder, was_written, writing_folder
from remend.jobs.progress import track
from remend.results.arrangement import Arrangement, Placement
from remend.results.documents import document_text
from remend.results.poses_file import anchor_of, poses_content

PICTURE_FILE = "before-after.png"
REPORT_FILE = "report.html"

_RESULT = "poses"
_FORMATS = {"pieces": ["ply", "glb"], "scans": ["ply"]}
_log = logging.getLogger("remend")


def check_output(out: StrPath, *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `Arrangement.save` would refuse the folder `out` later."""
    groups = [f"{GROUP_PREFIX}[0-9]*.{suffix}" for suffix in ("ply", "glb", "las", "laz")]
    check_folder(out, _RESULT, [POSES_FILE, PICTURE_FILE, REPORT_FILE, *groups], inputs=inputs)


def save(
    arrangement: Arrangement, out: Path, suffixes: Sequence[str] | None, picture: bool, report: bool
) -> list[Path]:
    """See `Arrangement.save`."""
    for suffix in suffixes or ():
        if f".{suffix}" not in formats.WRITABLE:
            raise InputError(f"remend does not write {suffix!r} files; choose among {', '.join(formats.WRITABLE)}.")
    files = [
        (f"{GROUP_PREFIX}{number}.{suffix}", group)
        for number, group in enumerate(arrangement.groups)
        if len(group) > 1
        for suffix in (_default_formats(arrangement, group) if suffixes is None else suffixes)
    ]
    numbers = {fragment.id: number for number, fragment in enumerate(arrangement.fragments)}
    with writing_folder(out, _RESULT, inputs=[fragment.shape for fragment in arrangement.fragments]) as stage:
        poses = poses_content(arrangement, out)
        (stage / POSES_FILE).write_text(document_text(poses), encoding="utf-8")
        for name, group in track(files, "Writing", len(files)):
            try:
                _write_group(group, numbers, stage / name)
            except TooLarge as fault:
                _log.warning(f"Left out {out / name}: it {fault}.")
            except Fault as fault:
                raise InputError(f"{out / name} {fault}.") from None
        if picture or report:
            _write_views(arrangement, poses, stage, picture, report)
        written = [out / path.name for path in sorted(stage.iterdir())]
    if any(was_written(folder, EXPORT) for folder in out.glob(f"{EXPORTS_FOLDER}/*")):
        _log.warning(f"{out / EXPORTS_FOLDER} is from an earlier result; run `remend export` to bring it up to date.")
    return written


def _write_views(arrangement: Arrangement, poses: dict[str, Any], folder: Path, picture: bool, report: bool) -> None:
    from remend.jobs.threads import in_parallel
    from remend.results.picture import before_and_after
    from remend.results.report.document import report_html
    from remend.results.samples import samples_of

    samples = samples_of([one.shape for one in arrangement.fragments], solid=report and arrangement.kind == "pieces")

    def write_picture() -> None:
        before_and_after(arrangement, samples).save(folder / PICTURE_FILE, compress_level=1)

    def write_report() -> None:
        (folder / REPORT_FILE).write_text(report_html(arrangement, poses, samples), encoding="utf-8")

    in_parallel(lambda write: write(), [write_picture] * picture + [write_report] * report)


def _default_formats(arrangement: Arrangement, group: list[Placement]) -> list[str]:
    header = anchor_of(group).shape.las_header
    survey = [] if header is None else ["laz" if header.are_points_compressed else "las"]
    return _FORMATS[arrangement.kind] + survey


def _write_group(group: list[Placement], numbers: dict[str, int], path: Path) -> None:
    """Formats without nodes get the attribute `fragment`: each point's entry in poses.json."""
    shapes = [replace(member.shape, name=member.id) for member in group]
    if path.suffix != ".glb":
        labels = [np.broadcast_to(np.uint16(numbers[shape.name]), len(shape.points)) for shape in shapes]
        shapes = [
            replace(shape, attributes={**shape.attributes, "fragment": label})
            for shape, label in zip(shapes, labels, strict=True)
        ]
    writer, poses = formats.module_for(path), [member.transform for member in group]
    if hasattr(writer, "write_group"):
        writer.write_group(shapes, poses, path)
    else:
        whole = merged([shape.moved(pose) for shape, pose in zip(shapes, poses, strict=True)])
        writer.write(replace(whole, las_header=anchor_of(group).shape.las_header), path)
