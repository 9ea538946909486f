"""STL, through trimesh."""

from io import BytesIO, StringIO
from pathlib import Path

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.offsets import offset_note, recorded_offset

_TITLE, _HEADER, _TRIANGLE = 80, 84, 50  # bytes


def read(path: Path) -> list[Shape]:
    """One shape, or one for each solid of a text file. Every triangle has its own three points."""
    from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

    with path.open("rb") as file:
        header = file.read(_HEADER)
        count, room = int.from_bytes(header[_TITLE:], "little"), (path.stat().st_size - _HEADER) // _TRIANGLE
        # Binary files may also begin with "solid", but text never has a count that fits, or a zero byte.
        is_text = count != room and b"\0" not in header
        if not is_text:
            check_count(count, room, "triangles")
            if count < room:
                raise Fault(
                    f"is not an STL file, or is damaged: it has room for {room:,} triangles but counts {count:,}"
                )
            loaded = load_stl_binary(BytesIO(header + file.read(count * _TRIANGLE)))
            return [Shape(loaded["vertices"] + recorded_offset(header), faces=loaded["faces"])] if count else []

    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if text[:5].lower() != "solid":
        raise Fault("is not an STL file, or is damaged: it is neither text that begins with solid nor whole binary")
    if "endsolid" not in text[text.rfind("\n") :].lower():
        raise Fault("is cut off: it does not end with endsolid")
    loaded = load_stl_ascii(StringIO(text))
    solids = loaded.get("geometry", {None: loaded})
    return [Shape(fields["vertices"], faces=fields["faces"], part=name) for name, fields in solids.items()]


def write(shape: Shape, path: Path) -> None:
    from trimesh import Trimesh
    from trimesh.exchange.stl import export_stl

    if shape.faces is None:
        raise Fault("cannot hold points without faces; use PLY")
    note = offset_note(shape, path)
    mesh = Trimesh(shape.points - recorded_offset(note), shape.faces, process=False)
    with path.open("wb") as file:
        file.write(note.ljust(_TITLE))
        file.write(memoryview(export_stl(mesh))[_TITLE:])
