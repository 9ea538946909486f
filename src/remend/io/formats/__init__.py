"""One module a format. Each has `read(path) -> list[Shape]`, a shape for each part, and most `write(shape, path)`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from remend.geometry.shape import Shape
from remend.io.checks import Fault

MODULES = {
    ".ply": "ply",
    ".obj": "obj",
    ".stl": "stl",
    ".off": "off",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".pcd": "pcd",
    ".las": "las",
    ".laz": "las",
    ".e57": "e57",
    ".npy": "npy",
    **dict.fromkeys([".xyz", ".pts", ".asc", ".txt", ".csv"], "text"),
}
WRITABLE = [suffix for suffix in MODULES if suffix not in (".gltf", ".e57")]

# How a file begins: what it then is, and the module that reads it.
_SIGNATURES = {
    (b"ply\n", b"ply\r"): ("a PLY file", "ply"),
    (b"glTF",): ("a GLB file", "gltf"),
    (b"LASF",): ("a LAS file", "las"),
    (b"ASTM-E57",): ("an E57 file", "e57"),
    (b"\x93NUMPY",): ("an NPY file", "npy"),
    (b"# .PCD",): ("a PCD file", "pcd"),
    (b"OFF\n", b"OFF\r", b"COFF\n", b"COFF\r"): ("an OFF file", "off"),
    (b"PK\x03\x04",): ("a ZIP archive", None),
    (b"\x1f\x8b\x08",): ("a gzip archive", None),
    (b"\x89PNG", b"\xff\xd8\xff"): ("a picture", None),
    (b"<!DOCTYPE html", b"<!doctype html", b"<html"): ("a web page", None),
}
_LFS_POINTER = b"version https://git-lfs"


def module_for(path: Path) -> ModuleType:
    return import_module(f"{__name__}.{MODULES[path.suffix.lower()]}")


def read(path: Path) -> list[Shape]:
    """The parts of a file, as its format's library gives them."""
    if not path.exists():
        raise Fault("does not exist")
    if not path.is_file():
        raise Fault("is not a file")
    if path.suffix.lower() not in MODULES:
        raise Fault(f"is not in a format that remend reads ({', '.join(MODULES)})")
    _check_beginning(path)
    return module_for(path).read(path)


def _check_beginning(path: Path) -> None:
    with path.open("rb") as file:
        beginning = file.read(len(_LFS_POINTER))
    if not beginning:
        raise Fault("is empty")
    if beginning == _LFS_POINTER:
        raise Fault("is a Git LFS pointer, not the scan itself; fetch it with `git lfs pull`")
    for signatures, (kind, module) in _SIGNATURES.items():
        if beginning.startswith(signatures) and module != MODULES[path.suffix.lower()]:
            raise Fault(f"is {kind}, despite its extension" + ("; rename it" if module else ""))
