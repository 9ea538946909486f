"""The pictures on textured meshes."""

from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np

from remend.geometry.shape import Shape
from remend.io.merging import GREY

if TYPE_CHECKING:
    from PIL.Image import Image


def encoded(image: "Image") -> bytes:
    """A picture as a PNG or JPEG file: its own bytes, if it was opened from one in memory."""
    source = getattr(image, "fp", None)
    if image.format in ("PNG", "JPEG") and isinstance(source, BytesIO):
        return source.getvalue()
    buffer = BytesIO()
    image.convert("RGB").save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def image_type(image: bytes) -> str:
    return "png" if image.startswith(b"\x89PNG") else "jpeg"


def point_colors(shape: Shape) -> np.ndarray | None:
    """(n, 3) uint8 for formats that hold no textures: the texture's colour at each point, or else the point's own."""
    if shape.texture is None or shape.faces is None:
        return shape.colors
    from PIL import Image

    colors = np.full((len(shape.points), 3), GREY, np.uint8) if shape.colors is None else shape.colors.copy()
    for index, image in enumerate(shape.texture.images):
        chosen = shape.texture.image_of_face == index
        uv = np.full((len(shape.points), 2), np.nan, np.float32)
        uv[shape.faces[chosen]] = shape.texture.uv[chosen]
        covered = np.isfinite(uv).all(axis=1)
        u, v = np.where((uv[covered] < 0) | (uv[covered] > 1), uv[covered] % 1, uv[covered]).T
        pixels = np.asarray(Image.open(BytesIO(image)).convert("RGB"))
        height, width = pixels.shape[:2]
        rows, columns = ((1 - v) * height).astype(int), (u * width).astype(int)
        colors[covered] = pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    return colors
