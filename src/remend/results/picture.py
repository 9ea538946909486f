"""Pictures of shapes, drawn without a graphics card."""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from remend.geometry.poses import moved, rigid
from remend.geometry.shape import Shape
from remend.results import raster
from remend.results.arrangement import Arrangement
from remend.results.layout import group_view, shelve, standing_view
from remend.results.samples import Samples, samples_of

type Color = tuple[int, int, int]
type View = Callable[[list[np.ndarray]], np.ndarray]

BACKGROUND = (250, 249, 246)
_INK, _RULE = (70, 68, 66), (224, 221, 215)
_PALETTE = [
    (226, 122, 84), (88, 158, 196), (238, 190, 92), (112, 178, 130), (168, 132, 196), (226, 140, 160),
    (84, 184, 182), (186, 148, 108), (170, 190, 90), (112, 128, 200), (204, 92, 96), (150, 164, 176),
]  # fmt: skip
_OVERSAMPLING = 2  # as `raster.develop` expects
_DISCS = 120_000  # in a picture; larger clouds are thinned
_FEWEST_DISCS = 500  # for one cloud
_PROBES = 2000  # of a shape, to frame it
_STRAYS = 0.001  # of the points, on each side: they do not widen the frame
_GAP = 0.12  # between things on a tray, as a share of the typical one's size
_TITLE_HEIGHT, _MARGIN = 48, 22  # pixels


@dataclass(frozen=True, eq=False)
class _Figure:
    """A shape ready to draw: triangles, or discs of these normals and radii. `probes` sample its surface evenly."""

    points: np.ndarray
    probes: np.ndarray
    faces: np.ndarray | None = None
    discs: tuple[np.ndarray, np.ndarray] | None = None


def render(
    shapes: Sequence[Shape],
    poses: Sequence[np.ndarray] | None = None,
    *,
    colors: Sequence[Color] | None = None,
    size: tuple[int, int] = (800, 800),
    view: np.ndarray | None = None,
) -> Image.Image:
    """Draw meshes and clouds together, each in one colour.

    Args:
        shapes: What to draw. Clouds need no normals.
        poses: A 4×4 pose for each shape, into a frame that they share.
        colors: An RGB colour, from 0 to 255, for each shape. The default is `piece_color` of its index.
        size: Width and height in pixels.
        view: A rotation whose rows are the picture's right, down and away. By default the whole stands upright.
    """
    members = list(enumerate([np.eye(4)] * len(shapes) if poses is None else poses))
    figures = _figures(shapes, samples_of(shapes, solid=False))
    look: View = (lambda probes: standing_view(np.concatenate(probes))) if view is None else lambda _: view
    return _tray(figures, [(members, look)], colors, size)


def before_and_after(
    arrangement: Arrangement, samples: Sequence[Samples] | None = None, *, size: tuple[int, int] = (1280, 680)
) -> Image.Image:
    """The inputs laid out side by side, and next to them the groups, followed by what stayed loose."""
    shapes = [fragment.shape for fragment in arrangement.fragments]
    figures = _figures(shapes, samples or samples_of(shapes, solid=False))
    members: list[list[tuple[int, np.ndarray]]] = [[] for _ in arrangement.groups]
    for index, fragment in enumerate(arrangement.fragments):
        members[fragment.group].append((index, fragment.transform))
    before = [([(index, np.eye(4))], group_view) for index in range(len(figures))]
    after = [(group, group_view) for group in members if group]

    loose = len(arrangement.loose)
    outcome = _counted(len(after) - loose, "group") + (f", {loose} loose" if loose else "")
    titles = f"Before: {_counted(len(figures), arrangement.kind.removesuffix('s'))}", f"After: {outcome}"
    half = size[0] // 2
    picture = Image.new("RGB", size, BACKGROUND)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    for left, things, title in zip((0, half), (before, after), titles, strict=True):
        picture.paste(_tray(figures, things, None, (half, size[1] - _TITLE_HEIGHT)), (left, _TITLE_HEIGHT))
        pen.text((left + half / 2, _TITLE_HEIGHT), title, _INK, font, anchor="md")
    pen.line([(half, _MARGIN), (half, size[1] - _MARGIN)], _RULE)
    return picture


def piece_color(index: int) -> Color:
    """The colour of the fragment at `index`, in every picture."""
    if index < len(_PALETTE):
        return _PALETTE[index]
    golden = (5**0.5 - 1) / 2
    red, green, blue = colorsys.hsv_to_rgb(index * golden % 1, 0.3 + 0.09 * (index % 3), 0.86 - 0.12 * (index % 2))
    return round(255 * red), round(255 * green), round(255 * blue)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _figures(shapes: Sequence[Shape], samples: Sequence[Samples]) -> list[_Figure]:
    discs = sum(len(sampled.points) for shape, sampled in zip(shapes, samples, strict=True) if shape.faces is None)
    return [_figure(shape, sampled, _DISCS / max(discs, 1)) for shape, sampled in zip(shapes, samples, strict=True)]


def _figure(shape: Shape, samples: Samples, share: float) -> _Figure:
    probes = samples.points[:_PROBES]
    if shape.faces is not None:
        return _Figure(shape.points, probes, faces=np.ascontiguousarray(shape.faces, np.int32))
    count = min(max(int(share * len(samples.points)), _FEWEST_DISCS), len(samples.points))
    radii = np.sqrt(len(samples.points) / count) * samples.radii[:count]
    return _Figure(samples.points[:count], probes, discs=(samples.normals[:count], radii))


def _tray(
    figures: list[_Figure],
    things: Sequence[tuple[list[tuple[int, np.ndarray]], View]],
    colors: Sequence[Color] | None,
    size: tuple[int, int],
) -> Image.Image:
    """Draw things side by side at one scale. A thing is its members, as (figure index, pose), and its view."""
    views, boxes = [], []
    for members, look in things:
        probes = [moved(pose, figures[index].probes) for index, pose in members]
        views.append(look(probes))
        boxes.append(np.quantile(np.concatenate(probes) @ views[-1].T, [_STRAYS, 1 - _STRAYS], axis=0))
    extents = np.array([(high - low)[:2] for low, high in boxes])
    gap = _GAP * (np.median(extents.max(axis=1)) or 1.0)
    room = _OVERSAMPLING * (size[0] - 2 * _MARGIN), _OVERSAMPLING * (size[1] - 2 * _MARGIN)
    centres, scale = shelve(extents + (gap if len(things) > 1 else gap / 3), room)

    canvas = raster.canvas(_OVERSAMPLING * size[0], _OVERSAMPLING * size[1])
    for (members, _), view, box, centre in zip(things, views, boxes, centres + _OVERSAMPLING * _MARGIN, strict=True):
        canvas_from_thing = rigid(scale * view, np.r_[centre, 0] - scale * box.mean(axis=0))
        for index, pose in members:
            _draw(canvas, figures[index], canvas_from_thing @ pose, scale, index)
    palette = np.array(colors if colors is not None else [piece_color(index) for index in range(len(figures))], float)
    pixels = np.array(Image.new("RGB", size, BACKGROUND))
    raster.develop(canvas, palette, max(2, min(size) // 200), pixels)
    return Image.fromarray(pixels)


def _draw(canvas: raster.Canvas, figure: _Figure, canvas_from_figure: np.ndarray, scale: float, owner: int) -> None:
    points = moved(canvas_from_figure, figure.points)
    if figure.faces is not None:
        raster.draw_triangles(canvas, points, figure.faces, np.zeros(points.shape), owner)
    elif figure.discs is not None:
        normals, radii = figure.discs
        radii = np.clip(scale * radii, 1.0, min(canvas.depth.shape) / 40)
        raster.draw_discs(canvas, points, normals @ canvas_from_figure[:3, :3].T, radii, owner)
