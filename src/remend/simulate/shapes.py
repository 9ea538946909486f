"""Families of generated objects. Each function draws one solid with a diagonal of one.

Thin families take the wall's thickness, as a share of the diagonal.
"""

from collections.abc import Callable

import numpy as np
from manifold3d import CrossSection, Manifold
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from remend.geometry.poses import normalised, rigid
from remend.geometry.sampling import vertex_normals
from remend.geometry.shape import Shape
from remend.simulate.solids import at_unit_size, bent, mesh_of, solid_from, waves

_PROFILE_POINTS = 70
_SEGMENTS = 120


def lathed(profile: np.ndarray, wall: float, segments: int = _SEGMENTS) -> Manifold:
    """A vessel whose mid-wall is a smooth curve through (radius, height) points, from the axis to the lip."""
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(profile, axis=0), axis=1))]
    curve = make_interp_spline(along / along[-1], profile, k=2)
    steps = np.linspace(0, 1, _PROFILE_POINTS)
    middle = curve(steps) / np.hypot(np.sqrt(8) * profile[:, 0].max(), np.ptp(profile[:, 1]))
    half = normalised(curve(steps, 1))[:, ::-1] * [1, -1] * wall / 2
    half[0] = 0, -wall / 2
    return at_unit_size(Manifold.revolve(CrossSection([np.r_[middle + half, (middle - half)[::-1]]]), segments))


def vase() -> Shape:
    """The demo's object."""
    radii, heights = [0, 0.3, 0.5, 0.85, 1, 0.85, 0.48, 0.42, 0.6], [0, 0, 0.08, 0.65, 1.3, 1.85, 2.25, 2.55, 2.85]
    points, faces, _ = mesh_of(lathed(np.c_[radii, heights], 0.014, 200))
    return Shape(points, faces=faces, name="vase")


def _thrown(radii: list[float], height: float, wall: float, rng: np.random.Generator) -> Manifold:
    """A flat-bottomed vessel with these radii, roughly, at even heights. Most are slightly out of true."""
    side = np.c_[np.array(radii) * rng.uniform(0.85, 1.15, len(radii)), np.linspace(0.03, 1, len(radii)) * height]
    profile = np.r_[[[0, 0], [side[0, 0] * 0.4, 0], [side[0, 0] * 0.75, 0]], side]
    if rng.random() < 0.2:  # modelled rather than made: exactly round, with visible facets
        return lathed(profile, wall, int(rng.integers(16, 64)))
    return _warped(lathed(profile, wall), rng.uniform(0, 0.008), rng)


def _warped(solid: Manifold, amount: float, rng: np.random.Generator) -> Manifold:
    return at_unit_size(solid.warp_batch(lambda points: bent(points, amount, 0.7, rng)))


def _lump(rng: np.random.Generator, segments: int) -> Manifold:
    def displaced(points: np.ndarray) -> np.ndarray:
        relief = rng.uniform(0.03, 0.15) * waves(points, 3, rng) + rng.uniform(0, 0.04) * waves(points, 1, rng)
        return points * np.exp(relief)[:, None] * rng.uniform(0.55, 1, 3)

    return at_unit_size(Manifold.sphere(1, segments).warp_batch(displaced))


def _ring(radius: float, thickness: float) -> Manifold:
    return Manifold.revolve(CrossSection.circle(thickness, 32).translate((radius, 0)), 64)


def jar(rng: np.random.Generator, wall: float) -> Manifold:
    return _thrown([0.5, 0.9, 1, 0.85, rng.uniform(0.4, 0.8), 0.6], rng.uniform(1.5, 3), wall, rng)


def bowl(rng: np.random.Generator, wall: float) -> Manifold:
    return _thrown(list(np.linspace(rng.uniform(0.3, 0.9), 1, 3) ** 0.7), rng.uniform(0.2, 2), wall, rng)


def bottle(rng: np.random.Generator, wall: float) -> Manifold:
    return _thrown([0.9, 1, 1, 1, 0.8, 0.45, 0.4, 0.45], rng.uniform(3, 6), wall, rng)


def cast(rng: np.random.Generator, wall: float) -> Manifold:
    """A hollow casting, open below, whose wall varies in thickness."""
    outside = _lump(rng, 160)
    points, faces, _ = mesh_of(outside)
    depth = wall * np.exp(rng.uniform(0, 0.3) * waves(points, rng.uniform(0.15, 0.4), rng))
    inside = solid_from(points - depth[:, None] * vertex_normals(points, faces), faces)
    return at_unit_size((outside - inside).trim_by_plane((0, 0, 1), 0.8 * points[:, 2].min()))


def plaque(rng: np.random.Generator, wall: float) -> Manifold:
    """A flat or slightly bent polygon, or a disc, with square-cut edges."""
    outline = (
        CrossSection.circle(0.38, int(rng.choice([3, 4, 4, 4, 5, 6, 96]))).rotate(45).scale((1, rng.uniform(0.6, 1)))
    )
    sheet = Manifold.extrude(outline, wall).refine_to_length(0.015)
    return _warped(sheet, rng.uniform(0, 0.015) * (rng.random() < 0.7), rng)


def pipe(rng: np.random.Generator, wall: float) -> Manifold:
    """A round or angular tube, with square-cut ends."""
    outside = CrossSection.circle(rng.uniform(0.15, 0.33), int(rng.choice([4, 6, 120, 120])))
    return at_unit_size(Manifold.extrude(outside - outside.offset(-wall), rng.uniform(0.3, 0.8)))


def amphora(rng: np.random.Generator, wall: float) -> Manifold:
    """A pointed jar with two handles."""
    radii = np.array([0.12, 0.25, 0.7, 1, 0.95, 0.45, 0.4, 0.5]) * rng.uniform(0.9, 1.1, 8)
    profile = np.r_[[[0, 0]], np.c_[radii, np.array([0.01, 0.1, 0.3, 0.55, 0.7, 0.83, 0.92, 1]) * rng.uniform(2.5, 4)]]
    body = lathed(profile, wall)
    height = body.bounding_box()[5]
    handles = _ring(0.15, 0.012).rotate((90, 0, 0)).scale((1.2, 1.5, 1)).translate((0, 0, 0.5 * height))
    return _warped(body + (handles - lathed(profile, wall).hull().scale((0.7, 0.7, 1))), 0.004, rng)


def tureen(rng: np.random.Generator, wall: float) -> Manifold:
    """An oval, lobed dish."""
    lobes, depth, stretch = rng.integers(3, 9), rng.uniform(0.02, 0.07), rng.uniform(1, 1.3)

    def lobed(points: np.ndarray) -> np.ndarray:
        swell = 1 + depth * np.cos(lobes * np.arctan2(points[:, 1], points[:, 0]))
        return points * np.c_[swell * stretch, swell, np.ones(len(points))]

    profile = np.array([[0, 0], [0.4, 0], [0.8, 0.2], [1, 0.55], [0.9, 0.9], [1, 1.1]])
    return at_unit_size(lathed(profile * [1, rng.uniform(0.7, 1.4)], wall).warp_batch(lobed))


def roof_tile(rng: np.random.Generator, wall: float) -> Manifold:
    arch, ripples = rng.uniform(0.04, 0.12), rng.uniform(4, 10)
    slab = Manifold.cube((0.55, 0.8, wall), True).refine_to_length(0.012)
    return _warped(slab.warp_batch(lambda p: p + np.outer(arch * np.cos(ripples * p[:, 0]), [0, 0, 1])), 0.004, rng)


def boulder(rng: np.random.Generator) -> Manifold:
    return _lump(rng, 160)


def block(rng: np.random.Generator) -> Manifold:
    """A brick, slab or disc, with sharp or rounded edges."""
    size = rng.uniform([0.5, 0.3, 0.1], [1, 0.8, 0.5])
    core = Manifold.cylinder(size[2], size[0] / 2, -1, 96) if rng.random() < 0.3 else Manifold.cube(tuple(size))
    if rng.random() < 0.6:
        ball = mesh_of(Manifold.sphere(rng.uniform(0.005, 0.04), 16))[0]
        core = Manifold.hull_points((mesh_of(core)[0][:, None] + ball).reshape(-1, 3))
    return at_unit_size(core)


def figure(rng: np.random.Generator) -> Manifold:
    """A statue of sorts: a trunk with limbs, often on a plinth."""
    parts = [_lump(rng, 80)]
    for _ in range(rng.integers(3, 12)):
        anchors = mesh_of(parts[int(rng.integers(min(len(parts), 3)))])[0]
        limb = _lump(rng, 48).scale(tuple(rng.uniform([0.15, 0.15, 0.3], [0.45, 0.45, 0.8])))
        parts.append(limb.transform(rigid(Rotation.random(rng=rng).as_matrix(), rng.choice(anchors))[:3]))
    if rng.random() < 0.5:
        parts.append(Manifold.cube((0.6, 0.6, 0.12), True).translate((0, 0, parts[0].bounding_box()[2])))
    return at_unit_size(max(sum(parts[1:], parts[0]).decompose(), key=Manifold.volume))


def bust(rng: np.random.Generator) -> Manifold:
    """A casting with a thick wall."""
    return cast(rng, rng.uniform(0.025, 0.06))


def column(rng: np.random.Generator) -> Manifold:
    """A fluted, tapering drum."""
    angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    radii = 1 - rng.uniform(0.03, 0.08) * np.abs(np.sin(rng.integers(4, 11) * angles))
    outline = CrossSection([np.c_[radii * np.cos(angles), radii * np.sin(angles)]])
    return at_unit_size(Manifold.extrude(outline, rng.uniform(1.5, 4), scale_top=(0.85, 0.85)))


def quern(rng: np.random.Generator) -> Manifold:
    """A thick stone ring."""
    return _warped(at_unit_size(_ring(1, rng.uniform(0.4, 0.8)).refine(2)), 0.012, rng)


def long_bone(rng: np.random.Generator) -> Manifold:
    """A bent shaft with a swelling at each end."""
    heights = np.linspace(-1, 1, 90)
    radii = (rng.uniform(0.1, 0.2) + rng.uniform(0.3, 0.6) * heights**4) * np.sqrt(1 - heights**6)
    return _warped(at_unit_size(Manifold.revolve(CrossSection([np.c_[radii, heights]]), 64)), 0.015, rng)


type Thin = Callable[[np.random.Generator, float], Manifold]
type Thick = Callable[[np.random.Generator], Manifold]

TRAINING_THIN: tuple[Thin, ...] = (jar, bowl, bottle, cast)
TRAINING_THICK: tuple[Thick, ...] = (boulder, block, figure, bust)
TRAINING_CUT: tuple[Thin, ...] = (plaque, plaque, pipe)
HELD_OUT_THIN: tuple[Thin, ...] = (amphora, tureen, roof_tile)
HELD_OUT_THICK: tuple[Thick, ...] = (column, quern, long_bone)
