"""The pictures on textured meshes."""

import logging
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from remend.geometry.shape import Shape
from remend.io.merging import GREY

if TYPE_CHECKING:
    from PIL.Image import Image

_PNG, _JPEG = b"\x89PNG", b"\xff\xd8\xff"
_ENOUGH_PIXELS = 4096  # along a side, to colour a few million points


def encoded(image: Image) -> bytes:
    """A picture as a PNG or JPEG file: its own bytes, if it was opened from one in memory."""
    source = getattr(image, "fp", None)
    if image.format in ("PNG", "JPEG") and isinstance(source, BytesIO):
        return source.getvalue()
    buffer = BytesIO()
    image.convert("RGB").save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def picture_beside(path: Path, name: str) -> bytes:
    """The picture that a scan names, from its folder or below. Raises OSError or ValueError if there is none."""
    from PIL import Image

    content = file_beside(path, name)
    return content if content.startswith((_PNG, _JPEG)) else encoded(Image.open(BytesIO(content)))


def file_beside(path: Path, name: str) -> bytes:
    """A file that a scan names, perhaps with the separators of Windows."""
    from trimesh.resolvers import FilePathResolver

    return FilePathResolver(str(path)).get(name.strip('"').replace("\\", "/"))


def image_type(image: bytes) -> str:
    return "png" if image.startswith(_PNG) else "jpeg"


def point_colors(shape: Shape) -> np.ndarray | None:
    """(n, 3) uint8 for formats that hold no textures: the texture's colour at each point, or else the point's own."""
    if shape.texture is None or shape.faces is None:
        return shape.colors
    colors = np.full((len(shape.points), 3), GREY, np.uint8) if shape.colors is None else shape.colors.copy()
    for index, image in enumerate(shape.texture.images):
        if (pixels := _pixels(image)) is None:
            logging.getLogger("remend").warning(f"{shape.name}: its texture is damaged or too large to colour points.")
            continue
        chosen = shape.texture.image_of_face == index
        uv = np.full((len(shape.points), 2), np.nan, np.float32)
        uv[shape.faces[chosen]] = shape.texture.uv[chosen]
        covered = np.isfinite(uv).all(axis=1)
        u, v = np.where((uv[covered] < 0) | (uv[covered] > 1), uv[covered] % 1, uv[covered]).T
        height, width = pixels.shape[:2]
        rows, columns = ((1 - v) * height).astype(int), (u * width).astype(int)
        colors[covered] = pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    return colors


def _pixels(image: bytes) -> np.ndarray | None:
    """(height, width, 3). A JPEG is decoded at a reduced size, so even 16,384 pixels a side are no burden."""
    from PIL import Image, JpegImagePlugin

    try:
        picture = (JpegImagePlugin.JpegImageFile if image.startswith(_JPEG) else Image.open)(BytesIO(image))
        picture.draft("RGB", (_ENOUGH_PIXELS, _ENOUGH_PIXELS))
        return np.asarray(picture.convert("RGB"))
    except OSError, SyntaxError, Image.DecompressionBombError:  # Pillow raises SyntaxError for a bad header
        return None
