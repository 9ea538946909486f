"""E57, through pye57's binding of libE57Format."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.columns import COLORS, COORDINATES, NORMALS, from_named

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLORS = ("colorRed", "colorGreen", "colorBlue")
_KEPT = dict(zip(("nor:normalX", "nor:normalY", "nor:normalZ"), NORMALS, strict=True)) | {
    "intensity": "intensity",
    "timeStamp": "time",
}
_HEADER = struct.Struct("<8s8xQQQQ")  # signature, file length, where the XML begins, its length, page size
_PAGE, _CHECKSUM = 1024, 4  # bytes
_CHUNK = 1_000_000  # points: a file that claims too many fails before more than this is allocated


def read(path: Path) -> list[Shape]:
    """One shape for each scan, under its pose and without the points that the scanner marked invalid."""
    _check_header(path)
    try:
        from pye57 import libe57
    except ImportError:
        raise Fault('needs the E57 reader; install it with `pip install "remend[e57]"`') from None

    file = libe57.ImageFile(str(path), "r")
    try:
        scans = file.root()["data3D"]
        return [_scan(file, scans[index], f"scan{index + 1}") for index in range(len(scans))]
    finally:
        file.close()


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(_HEADER.size)
        if not start.startswith(b"ASTM-E57"):
            raise Fault("is not an E57 file: it does not begin with ASTM-E57")
        _, length, xml_start, xml_length, _ = _HEADER.unpack(start)
        if max(length, xml_start + xml_length) > (size := path.stat().st_size):
            raise Fault(f"is cut off: its header promises {length:,} bytes, but it holds {size:,}")
        file.seek(xml_start - xml_start % _PAGE)
        pages = [file.read(_PAGE)[:-_CHECKSUM] for _ in range(xml_length // (_PAGE - _CHECKSUM) + 2)]
    # The XML parser would follow a document type to other files. E57 uses none, and is always UTF-8.
    xml = b"".join(pages)[xml_start % _PAGE :][:xml_length]
    if not xml.removeprefix(b"\xef\xbb\xbf").startswith(b"<") or b"<!DOCTYPE" in xml.replace(b"\0", b""):
        raise Fault("is damaged, or declares an XML document type, which E57 does not use")


def _scan(file: Any, scan: Any, fallback_name: str) -> Shape:
    from pye57 import libe57

    prototype = libe57.StructureNode(scan["points"].prototype())
    present = {prototype.get(index).elementName() for index in range(prototype.childCount())}
    axes, state = (_CARTESIAN, "cartesian") if present >= set(_CARTESIAN) else (_SPHERICAL, "spherical")
    wanted = [*axes, *(name for name in (*_COLORS, *_KEPT, f"{state}InvalidState") if name in present)]
    values = _valid_records(file, scan["points"], wanted, f"{state}InvalidState")

    first, second, third = (values[name] for name in axes)
    if axes == _SPHERICAL:
        level = first * np.cos(third)
        first, second, third = level * np.cos(second), level * np.sin(second), first * np.sin(third)
    columns = dict(zip(COORDINATES, (first, second, third), strict=True))
    columns |= {_KEPT[name]: values[name] for name in _KEPT if name in values}
    for field, name in zip(_COLORS, COLORS, strict=True):
        if field in values:
            limit = f"colorLimits/{field}Maximum"
            brightest = scan[limit].value() if scan.isDefined(limit) else prototype[field].maximum()
            columns[name] = np.rint(values[field] * (255 / (brightest or 1))).clip(0, 255).astype(np.uint8)
    name = scan["name"].value() if scan.isDefined("name") else ""
    return replace(from_named(columns).moved(_pose(scan)), part=name or fallback_name)


def _valid_records(file: Any, points: Any, fields: list[str], state: str) -> dict[str, np.ndarray]:
    """pye57's own reader allocates what the header claims, and fails on 16-bit colours."""
    from pye57 import libe57

    check_count(points.childCount())
    if not points.childCount():
        return {name: np.empty(0) for name in fields}
    capacity = min(points.childCount(), _CHUNK)
    arrays, buffers = {name: np.empty(capacity) for name in fields}, libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, array, capacity, True, True))
    chunks: dict[str, list[np.ndarray]] = {name: [] for name in fields}
    reader, total = points.reader(buffers), 0
    try:
        while count := reader.read():
            total += count
            valid = arrays[state][:count] == 0 if state in arrays else np.ones(count, bool)
            for name, array in arrays.items():
                chunks[name].append(array[:count][valid])
    finally:
        reader.close()
    check_count(points.childCount(), total)
    return {name: np.concatenate(chunks.pop(name)) for name in fields}


def _pose(scan: Any) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    pose = np.eye(4)
    if scan.isDefined("pose/rotation"):
        quaternion = [scan["pose"]["rotation"][name].value() for name in "xyzw"]
        if any(quaternion):  # some writers leave it all zero
            pose[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    if scan.isDefined("pose/translation"):
        pose[:3, 3] = [scan["pose"]["translation"][name].value() for name in "xyz"]
    return pose
