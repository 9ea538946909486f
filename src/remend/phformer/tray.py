"""Pieces as the three networks of phformer-dip see them, and the conversions to and from the files' own frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from remend.errors import InputError
from remend.geometry.pose_graph import Layout, between
from remend.geometry.poses import inverse, rescaled
from remend.geometry.small_clouds import drawn
from remend.inference.network import Builder, Network, load_network
from remend.jobs.threads import in_parallel
from remend.phformer import proxies, readings, verifying
from remend.phformer.contact import contact_between
from remend.phformer.groups import Group, group_of, group_of_one, within_reach
from remend.phformer.outlines import Outline, normalised_tray, outline_of
from remend.phformer.published import POINTS


class Networks(NamedTuple):
    finder: Network
    matcher: Network
    score: Network

    @staticmethod
    def load(folder: Path | None = None, device: str = "cpu") -> Networks:
        """The shipped networks, or those that `remend train phformer --model dip` wrote to `folder`."""
        if folder is not None and not folder.is_dir():
            raise InputError(f"{folder} is not a folder; this method takes the one that its training wrote.")
        suffix = ".onnx" if device == "cpu" else ".safetensors"

        def loaded(name: str, build: Builder) -> Network:
            return load_network(name, build, weights=folder and folder / f"{name}{suffix}", device=device)

        return Networks(*(loaded(module.NAME, module.build) for module in (readings, proxies, verifying)))


class SparseTray:
    """Two or more (n, 3) clouds in one unit. Layouts are in the tray's own unit, unless they say "file"."""

    def __init__(self, clouds: Sequence[np.ndarray], networks: Networks) -> None:
        def outline(cloud: np.ndarray) -> Outline:
            return outline_of(readings.reading_of(cloud[drawn(cloud, POINTS)], networks.finder))

        self.networks = networks
        self.outlines, self._shifts, self.unit = normalised_tray(in_parallel(outline, clouds, label="Finding rims"))
        self.matches = proxies.matches_of(self.outlines, networks.matcher)
        self.pieces = [group_of_one(piece, outline) for piece, outline in enumerate(self.outlines)]

    def rigid_groups(self, file_layouts: Sequence[Layout]) -> tuple[list[Group], list[Layout]]:
        """Each layout as a group of one, which joining cannot part or shift; and its members' places in it."""
        groups = [group_of(self.pieces, self.from_files(layout)) for layout in file_layouts]
        wholes = [Group({number: np.eye(4)}, group.exposed, group.proxies) for number, group in enumerate(groups)]
        return wholes, [group.layout for group in groups]

    def from_files(self, layout: Layout) -> Layout:
        return {piece: rescaled(pose @ inverse(self._shifts[piece]), 1 / self.unit) for piece, pose in layout.items()}

    def in_files(self, layout: Layout) -> Layout:
        return {piece: rescaled(pose, self.unit) @ self._shifts[piece] for piece, pose in layout.items()}

    def by_score(self, source: Group, target: Group, poses: np.ndarray) -> np.ndarray:
        """A judge for `Joiner`: what the surfaces say."""
        measures = verifying.measures_of(source.exposed, target.exposed, poses, self.matches.chances)
        return self.networks.score(*measures)[0].astype(float)

    def evidence(self, layout: Layout, first: int, second: int) -> dict[str, float]:
        """How two members meet, in the files' unit. It is empty if they do not."""
        if not within_reach(self.pieces, layout, first, second):
            return {}
        first, second = sorted((first, second), key=lambda piece: -self.outlines[piece].shell.spacing[0])
        pose = between(layout, first, second)
        return contact_between(self.pieces[first].exposed, self.pieces[second].exposed, pose, self.unit)
