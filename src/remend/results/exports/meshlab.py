"""MeshLab's projects (.mlp) and alignments (.aln): one of each for a group."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

from remend.io.formats import ply
from remend.io.offsets import has_offset
from remend.results.exports.job import Job, rows_text
from remend.results.poses_file import SavedPlacement, relative_path

_READ_ALIKE = (".ply", ".obj", ".stl", ".off")  # MeshLab finds the same coordinates in these as remend does
_COPIES = "pieces"


def write(job: Job) -> None:
    for name, members in job.groups():
        meshes = [(member, _file_for(member, job)) for member in members]
        # The reader takes every child of MeshGroup for a mesh, so there is no room for comments.
        elements = "".join(
            f"  <MLMesh label={quoteattr(member.id)} filename={quoteattr(file)}>\n"
            f"   <MLMatrix44>\n{rows_text(member.transform)}</MLMatrix44>\n  </MLMesh>\n"
            for member, file in meshes
        )
        project = f"<MeshLabProject>\n <MeshGroup>\n{elements} </MeshGroup>\n <RasterGroup/>\n</MeshLabProject>\n"
        job.write(f"{name}.mlp", f"<!DOCTYPE MeshLabDocument>\n{project}")
        entries = "".join(f"{file}\n#\n{rows_text(member.transform)}" for member, file in meshes)
        job.write(f"{name}.aln", f"{len(meshes)}\n{entries}0\n")


def _file_for(member: SavedPlacement, job: Job) -> str:
    """The path to the piece's own file, or to a PLY copy of it if MeshLab could not open just that piece there."""
    if member.file and member.part is None and member.file.suffix.lower() in _READ_ALIKE:
        member.check_unchanged()
        path = relative_path(member.file, job.folder)
        if path.isprintable() and not has_offset(member.file):
            return path
    copy = Path(_COPIES, f"{job.stems[member.id]}.ply")
    (job.stage / _COPIES).mkdir(exist_ok=True)
    ply.write(job.shape_of(member), job.stage / copy)
    return copy.as_posix()
