"""Several shapes as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from remend.geometry.shape import UNTEXTURED, Shape, Texture

GREY = 200  # for points without a colour among points with one


def merged(shapes: Sequence[Shape]) -> Shape:
    """All points and faces, under the first shape's name and origin. Values that only some have are padded."""
    if len(shapes) == 1:
        return shapes[0]
    counts = [len(shape.points) for shape in shapes]
    starts = np.cumsum([0, *counts[:-1]]).tolist()
    faces = [shape.faces + start for shape, start in zip(shapes, starts, strict=True) if shape.faces is not None]
    names = dict.fromkeys(name for shape in shapes for name in shape.attributes)
    attributes = {name: _stacked([shape.attributes.get(name) for shape in shapes], counts) for name in names}
    return replace(
        shapes[0],
        points=np.concatenate([shape.points for shape in shapes]),
        normals=_stacked([shape.normals for shape in shapes], counts, 0),
        colors=_stacked([shape.colors for shape in shapes], counts, GREY),
        faces=np.concatenate(faces) if faces else None,
        attributes={name: values for name, values in attributes.items() if values is not None},
        texture=_merged_texture(shapes),
        notices=tuple(dict.fromkeys(notice for shape in shapes for notice in shape.notices)),
    )


def padding(dtype: np.dtype) -> float:
    """What stands for an attribute that a point lacks."""
    return np.nan if dtype.kind == "f" else 0


def _stacked(arrays: list[np.ndarray | None], counts: list[int], fill: float | None = None) -> np.ndarray | None:
    model = next((array for array in arrays if array is not None), None)
    if model is None:
        return None
    blank = np.full(model.shape[1:], padding(model.dtype) if fill is None else fill, model.dtype)
    return np.concatenate(
        [
            np.broadcast_to(blank, (count, *blank.shape)) if array is None else array
            for array, count in zip(arrays, counts, strict=True)
        ]
    )


def _merged_texture(shapes: Sequence[Shape]) -> Texture | None:
    images = list(dict.fromkeys(image for shape in shapes if shape.texture for image in shape.texture.images))
    if not images:
        return None
    uv, image_of_face = [], []
    for shape in shapes:
        if shape.texture:
            renumbered = np.array([*map(images.index, shape.texture.images), UNTEXTURED], np.int16)
            uv.append(shape.texture.uv)
            image_of_face.append(renumbered[shape.texture.image_of_face])
        elif shape.faces is not None:
            uv.append(np.zeros((len(shape.faces), 3, 2), np.float32))
            image_of_face.append(np.full(len(shape.faces), UNTEXTURED, np.int16))
    return Texture(np.concatenate(uv), tuple(images), np.concatenate(image_of_face))
