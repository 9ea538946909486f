"""The picture of inter-fragment attention in the PHFormer paper's Figure 4."""

from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from remend.assembly.learned import QUICK, cloud_for_networks
from remend.geometry.poses import moved, normalised
from remend.geometry.shape import Shape
from remend.geometry.small_clouds import drawn
from remend.phformer.joining import Joiner
from remend.phformer.proxies import PROXIES, network_inputs, patches_of, proxies_of
from remend.phformer.published import Guess, published_guess
from remend.phformer.tray import Networks, SparseTray
from remend.results.picture import BACKGROUND

EDGES = 20
_SIZE, _MARGIN, _OVERSAMPLING = np.array([1000, 700]), 40, 2  # pixels
_DOTS, _DOT_RADIUS, _PROXY_RADIUS = 4000, 2, 7
_COLORS = np.array([(70, 130, 200), (80, 165, 105)])
_WHITE, _RED, _INK = np.array([255, 255, 255]), np.array([215, 40, 40]), (70, 68, 66)
_PARTING = 0.25  # of the two pieces' length


def attention_picture(
    first: Shape,
    second: Shape,
    *,
    method: Literal["phformer", "phformer-dip"] = "phformer",
    weights: Path | None = None,
    device: str = "cpu",
) -> Image.Image:
    """Two fragments as the network places them, drawn apart, with the strongest edges of its last attention layer.

    The edges run from proxies of `first` to those of `second`. A proxy of `first` is the redder, the more attention
    it receives from `second`.
    """
    clouds = [cloud_for_networks(shape) for shape in (first, second)]
    guess = (published_guess if method == "phformer" else _matched)(clouds, weights, device)
    things = [np.r_[proxies, cloud[drawn(cloud, _DOTS)]] for proxies, cloud in zip(guess.proxies, clouds, strict=True)]
    places, count = _projected(list(map(moved, guess.poses, things, strict=True))), guess.proxies.shape[1]

    image = Image.new("RGB", tuple(_OVERSAMPLING * _SIZE), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for dots, color in zip(places, _COLORS, strict=True):
        for dot in dots[count:]:
            pen.circle(tuple(dot), _OVERSAMPLING * _DOT_RADIUS, tuple((color + _WHITE) // 2))
    given, received = guess.attention[0, :, 1], guess.attention[1, :, 0].sum(axis=0)
    for own, other in zip(*np.divmod(np.argsort(-given.ravel())[:EDGES], count), strict=True):
        pen.line([tuple(places[0][own]), tuple(places[1][other])], _INK, _OVERSAMPLING)
        pen.circle(tuple(places[1][other]), _OVERSAMPLING * _PROXY_RADIUS / 2, tuple(_COLORS[1]))
    for proxy in np.argsort(received):
        color = (_WHITE + (_RED - _WHITE) * received[proxy] / received.max()).astype(int)
        pen.circle(
            tuple(places[0][proxy]), _OVERSAMPLING * _PROXY_RADIUS, tuple(color), tuple(_COLORS[0]), _OVERSAMPLING
        )
    return image.reduce(_OVERSAMPLING)


def _matched(clouds: list[np.ndarray], weights: Path | None, device: str) -> Guess:
    tray = SparseTray(clouds, Networks.load(weights, device))
    _, group = next(Joiner(tray.pieces, tray.matches.chances, tray.by_score, QUICK).joins())
    attention = tray.networks.matcher(*network_inputs(list(map(patches_of, tray.outlines)), [2]))[-1]
    proxies = [tray.unit * proxies_of(outline.rim).points for outline in tray.outlines]
    centred, layout = tray.in_files({0: np.eye(4), 1: np.eye(4)}), tray.in_files(group.layout)
    in_files = np.array([points - centred[piece][:3, 3] for piece, points in enumerate(proxies)])
    return Guess(
        np.array([layout[0], layout[1]]), tray.matches.adjacency, in_files, attention.reshape((2, PROXIES) * 2)
    )


def _projected(things: list[np.ndarray]) -> list[np.ndarray]:
    """Pixels, with the first thing on the left and the second clear of it on the right."""
    whole = np.concatenate(things)
    right = normalised(things[1].mean(axis=0) - things[0].mean(axis=0))
    flat = whole - np.outer(whole @ right, right)
    view = np.array([right, np.linalg.eigh(np.cov(flat.T))[1][:, -1]])
    first, second = (thing @ view.T for thing in things)
    second[:, 0] += first[:, 0].max() - second[:, 0].min() + _PARTING * np.ptp(whole @ right)
    low, high = np.r_[first, second].min(axis=0), np.r_[first, second].max(axis=0)
    zoom = ((_SIZE - 2 * _MARGIN) / np.maximum(high - low, 1e-30)).min()
    return [_OVERSAMPLING * (_SIZE / 2 + zoom * (each - (low + high) / 2)) for each in (first, second)]
