"""glTF and GLB. trimesh reads them; we write GLB, so that only one piece at a time is copied in memory."""

import json
import shutil
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from remend.geometry.points import bounds_of, squared_lengths
from remend.geometry.shape import UNTEXTURED, Shape
from remend.io.checks import Fault, check_count
from remend.io.columns import attribute_columns
from remend.io.merging import merged
from remend.io.meshes import from_trimesh, placed
from remend.io.textures import image_type

_GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, length; then the first chunk's length and type
_LARGEST_GLB = 2**32 - 1  # bytes
_POINTS, _TRIANGLES, _TRIANGLE_FAN = 0, 4, 6
_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_COMPONENT_TYPES = {"u1": 5121, "u4": 5125, "f4": 5126}
_ONLY_LOOKS = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_")


class TooLarge(Fault):
    """The shapes exceed the 4 GB that a GLB file can hold."""


def read(path: Path) -> list[Shape]:
    """One shape for each node that has a mesh, in the scene's frame."""
    from trimesh.exchange.gltf import load_glb, load_gltf
    from trimesh.resolvers import FilePathResolver

    with path.open("rb") as file:
        is_binary = file.read(4) == b"glTF"
        file.seek(0)
        _check_supported(json.loads(_json_chunk(file, path.stat().st_size) if is_binary else file.read()))
        file.seek(0)
        try:
            scene = (load_glb if is_binary else load_gltf)(file, resolver=FilePathResolver(str(path)))
        except FileNotFoundError as error:
            raise Fault(f"keeps its data in {error}, which is not beside it") from error

    world_from = {scene["base_frame"]: np.eye(4)}
    nodes: dict[str, list[Shape]] = {}
    for edge in scene["graph"]:  # parents come before their children
        world_from[edge["frame_to"]] = transform = world_from[edge["frame_from"]] @ edge["matrix"]
        fields = scene["geometry"].get(edge.get("geometry"))
        if fields is not None and "entities" not in fields:
            is_one_of_several = fields["metadata"]["from_gltf_primitive"]
            node = edge["frame_from" if is_one_of_several else "frame_to"]
            nodes.setdefault(node, []).append(placed(from_trimesh(fields), transform))
    return [replace(merged(primitives), part=node) for node, primitives in reversed(nodes.items())]


def _json_chunk(file: IO[bytes], size: int) -> bytes:
    _, _, length, chunk_length, _ = _GLB_HEADER.unpack(file.read(_GLB_HEADER.size))
    if size < max(length, chunk_length):
        raise Fault(f"is cut off: its header promises {max(length, chunk_length):,} bytes, but it holds {size:,}")
    return file.read(chunk_length)


def _check_supported(tree: dict[str, Any]) -> None:
    """Refuse what trimesh would read as zeros or pass over."""
    for extension in tree.get("extensionsRequired", []):
        if not extension.startswith(_ONLY_LOOKS):
            raise Fault(f"needs the glTF extension {extension}; export it again without compression")
    for accessor in tree.get("accessors", []):
        check_count(accessor["count"], what="values")
    for primitive in (primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]):
        positions = tree["accessors"][primitive["attributes"]["POSITION"]]
        if "sparse" in positions or "bufferView" not in positions or primitive.get("mode") == _TRIANGLE_FAN:
            raise Fault("stores a mesh in compressed, sparse or fan form; export it again with plain triangles")


def write(shape: Shape, path: Path) -> None:
    write_group([shape], [np.eye(4)], path)


def write_group(shapes: Sequence[Shape], poses: Sequence[np.ndarray], path: Path) -> None:
    """Write a GLB with one named node a shape.

    Positions are float32, so each shape is stored about its own centre. The nodes' matrices, which are text, carry
    the offsets at full precision; the root's translation is the offset of the whole.
    """
    centres = [shape.bounds.mean(axis=0) for shape in shapes]
    matrices = [pose.copy() for pose in poses]
    for matrix, centre in zip(matrices, centres, strict=True):
        matrix[:3, 3] += matrix[:3, :3] @ centre
    offset = np.mean([matrix[:3, 3] for matrix in matrices], axis=0)
    with tempfile.TemporaryFile(dir=path.parent) as data:
        builder = _Builder(data)
        for shape, matrix, centre in zip(shapes, matrices, centres, strict=True):
            matrix[:3, 3] -= offset
            mesh = builder.add("meshes", {"name": shape.name, "primitives": builder.primitives(shape, centre)})
            builder.add("nodes", {"name": shape.name, "mesh": mesh, "matrix": matrix.T.ravel().tolist()})
        root = {"name": "(offset)", "translation": offset.tolist(), "children": list(range(len(shapes)))}
        builder.add("scenes", {"nodes": [builder.add("nodes", root)]})
        builder.save(path)


class _Builder:
    """Collects a GLB's description, while its arrays go to a file."""

    def __init__(self, data: IO[bytes]) -> None:
        self.data = data
        self.tree: dict[str, Any] = {"asset": {"version": "2.0", "generator": "remend"}, "scene": 0}

    def add(self, kind: str, entry: dict[str, Any]) -> int:
        self.tree.setdefault(kind, []).append(entry)
        return len(self.tree[kind]) - 1

    def primitives(self, shape: Shape, centre: np.ndarray) -> list[dict[str, Any]]:
        """One primitive for each picture. glTF has texture coordinates for points, not corners, so seams are cut."""
        if shape.texture is None or shape.faces is None:
            return [self._primitive(shape, centre)]
        from remend.geometry.grouping import distinct_rows

        primitives = []
        for number in np.unique(shape.texture.image_of_face):
            chosen = shape.texture.image_of_face == number
            corners, uv = shape.faces[chosen].ravel(), shape.texture.uv[chosen].reshape(-1, 2)
            first, inverse = distinct_rows(np.column_stack([corners, uv]))
            image = None if number == UNTEXTURED else shape.texture.images[number]
            primitive = self._primitive(shape.with_points(corners[first], inverse.reshape(-1, 3)), centre, image)
            if image:
                primitive["attributes"]["TEXCOORD_0"] = self._accessor(uv[first] * (1, -1) + (0, 1), "f4")
            primitives.append(primitive)
        return primitives

    def save(self, path: Path) -> None:
        size = self.data.tell()
        self.add("buffers", {"byteLength": size})
        text = json.dumps(self.tree, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        length = _GLB_HEADER.size + len(text) + 8 + size
        if length > _LARGEST_GLB:
            raise TooLarge("would exceed the 4 GB that a GLB file can hold")
        self.data.seek(0)
        with path.open("wb") as file:
            file.write(_GLB_HEADER.pack(b"glTF", 2, length, len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", size, b"BIN\0"))
            shutil.copyfileobj(self.data, file)

    def _primitive(self, shape: Shape, centre: np.ndarray, image: bytes | None = None) -> dict[str, Any]:
        local = (shape.points - centre).astype(np.float32)
        low, high = bounds_of(local).tolist()
        attributes = {"POSITION": self._accessor(local, "f4", min=low, max=high)}
        if shape.normals is not None:
            lengths = np.sqrt(squared_lengths(shape.normals))
            if lengths.all():  # glTF allows only unit normals
                attributes["NORMAL"] = self._accessor(shape.normals / lengths[:, None], "f4")
        if shape.colors is not None:
            opaque = np.pad(shape.colors, ((0, 0), (0, 1)), constant_values=255)
            attributes["COLOR_0"] = self._accessor(opaque, "u1", normalized=True)
        for name, column in attribute_columns(shape).items():
            if (column.astype(np.float32) == column).all():  # glTF has no wider type, and no NaN
                attributes[f"_{name}"] = self._accessor(column, "f4")
        primitive = {"attributes": attributes, "mode": _POINTS, "material": self._material(image)}
        if shape.faces is not None:
            primitive |= {"mode": _TRIANGLES, "indices": self._accessor(shape.faces.ravel(), "u4", _INDEX_DATA)}
        return primitive

    def _material(self, image: bytes | None) -> int:
        """A matt surface; glTF's default is metal."""
        surface: dict[str, Any] = {"metallicFactor": 0}
        if image:
            source = self.add("images", {"bufferView": self._view(image), "mimeType": f"image/{image_type(image)}"})
            surface["baseColorTexture"] = {"index": self.add("textures", {"source": source})}
        return self.add("materials", {"pbrMetallicRoughness": surface, "doubleSided": True})

    def _accessor(self, values: np.ndarray, dtype: str, target: int = _VERTEX_DATA, **details: Any) -> int:
        view = self._view(np.ascontiguousarray(values, "<" + dtype).data, target=target)
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        entry = {"bufferView": view, "componentType": _COMPONENT_TYPES[dtype], "count": len(values), "type": kind}
        return self.add("accessors", entry | details)

    def _view(self, content: bytes | memoryview, **details: Any) -> int:
        start = self.data.tell()
        length = self.data.write(content)
        self.data.write(bytes(-length % 4))
        return self.add("bufferViews", {"buffer": 0, "byteOffset": start, "byteLength": length} | details)
