"""Guides bodies onto an intact reference, by their original surface.

Laying a skin on the reference is mating it with the reference turned inside out, so the kernels for fractures serve.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body
from remend.assembly.clouds import cloud_of
from remend.assembly.evidence import as_touch, measures
from remend.assembly.join_score import Judge
from remend.assembly.pieces import Piece
from remend.assembly.proposals import Effort, propose
from remend.assembly.proximity import neighbours
from remend.assembly.settling import settled
from remend.assembly.sites import Face, Rim, Sites, Solid, model_of
from remend.assembly.surfaces import surface_of
from remend.assembly.touches import touch_between
from remend.assembly.tray import Tray
from remend.errors import InputError
from remend.geometry.points import centre_of
from remend.geometry.pose_graph import Layout
from remend.geometry.poses import displacement, rigid
from remend.geometry.shape import Shape
from remend.geometry.tables import selected
from remend.jobs.threads import in_parallel

_EFFORT = Effort(
    sites=300, references=80, peaks=3, finalists=24
)  # many finalists, since a skin has many places that nearly fit
_SMALLER, _LARGER = 2, 6  # how many times smaller than one piece, or larger than all, a reference may be
_SAMPLING = 0.5  # units between samples of the reference
_SITES = 1000  # of a skin, to measure its fit
_LEAST_SKIN = 50  # square units
_COVERED = 0.4  # of the skin: a reference may lack the inner side of a wall
_ELSEWHERE = 5.0  # units between two places that are rivals, and
_RIVAL = 0.75  # how well the worse may fit, relative to the better, before neither is trusted
_OVERLAP = 0.1  # of the smaller piece's surface: a reference is never exact, so neighbours overlap a little


class Template(NamedTuple):
    reference: Shape
    mirrored: bool


class _Place(NamedTuple):
    fit: float
    layout: Layout


class _ByFit(Judge):
    def screen(self, source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
        contact = as_touch(measures(source.sites, target.model, poses, _SITES)).contact
        return np.asarray(contact.closer + contact.closest)


def apart_from(reference: Shape, inputs: Sequence[Shape]) -> list[Shape]:
    """The inputs other than the reference, which people keep beside them. Refuses a reference of the wrong size."""
    pieces = [shape for shape in inputs if not (shape.file and reference.file and shape.file.samefile(reference.file))]
    radii = np.array([piece.radius for piece in pieces])
    if not pieces:
        raise InputError(f"There are no pieces besides the template, {reference.file}.")
    if not radii.max() / _SMALLER < reference.radius < _LARGER * np.linalg.norm(radii):
        raise InputError(
            f"The template {reference.file or reference.name} is far from the pieces' size; check its unit."
        )
    return pieces


def guided(tray: Tray, template: Template, unit: float) -> list[Layout]:
    """The tray's layouts, where all that have one clear place on the reference are put together there."""
    cloud = cloud_of(template.reference, _SAMPLING * unit)
    flip = [-1 if template.mirrored else 1, 1, 1]
    surface = surface_of(cloud._replace(points=cloud.points * flip, normals=cloud.normals * flip), unit)
    mould = _as_body(surface.points, -surface.normals)
    places = in_parallel(lambda body: _place(body, mould), tray.bodies, label="Following the template")
    together: Layout = {}
    for _, layout in sorted(filter(None, places), key=lambda place: -place.fit):
        if not _overlap(tray.pieces, together, layout) and not tray.veto(together | layout, layout):
            together |= layout
    apart = [body.layout for body in tray.bodies if body.anchor not in together]
    return [settled(tray.pieces, together), *apart] if together else apart


def _as_body(points: np.ndarray, normals: np.ndarray) -> Body:
    solid, flat = Solid(points, normals, np.ones(len(points))), np.zeros(points.shape)
    sites = Sites(solid, Face(*solid, flat, flat), Rim.blank(0))
    return Body({0: np.eye(4)}, sites, model_of(sites), 0, 0)


def _place(body: Body, mould: Body) -> _Place | None:
    points, normals, _ = selected(body.sites.solid, ~body.sites.solid.broken)
    if len(points) < _LEAST_SKIN:
        return None
    centre = centre_of(points)
    skin, judge = _as_body(points - centre, normals), _ByFit()
    poses = np.array([found.pose for found in propose(skin, [mould], _EFFORT, judge, np.random.default_rng(0))])
    if not len(poses):
        return None
    fits = judge.screen(skin, mould, poses)
    fit, best = fits.max(), poses[fits.argmax()]
    covered = as_touch(measures(skin.sites, mould.model, best[None], _SITES)[0]).contact.touching / len(points)
    rivals = [displacement(pose, best, skin.sites.solid.points) > _ELSEWHERE for pose in poses]
    if covered < _COVERED or (fits[rivals] > _RIVAL * fit).any():
        return None
    return _Place(fit, {piece: best @ rigid(None, -centre) @ pose for piece, pose in body.layout.items()})


def _overlap(pieces: Sequence[Piece], placed: Layout, newcomers: Layout) -> bool:
    layout = placed | newcomers
    for pair in neighbours(pieces, layout):
        if len(newcomers.keys() & pair) == 1:
            small, large = sorted(pair, key=lambda piece: pieces[piece].radius)
            inside = touch_between(pieces, layout, small, large).penetration
            if inside.deepest + inside.doubled > _OVERLAP * len(pieces[small].sites.solid.points):
                return True
    return False
