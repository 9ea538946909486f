"""Trains the fracture-surface network on simulated breaks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from remend.assembly.clouds import cloud_of, finest_spacing, working_unit
from remend.assembly.fracture_surface import LEVELS, NAME, Level, levels_of, network_inputs
from remend.assembly.surfaces import surface_of
from remend.geometry.neighbours import k_nearest
from remend.geometry.sampling import area_of
from remend.geometry.shape import Shape
from remend.jobs.progress import track
from remend.networks.fracture_surface import FractureSurfaceNet
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.trays import tray_and_shapes

type Example = tuple[list[Level], np.ndarray]  # one piece, and which of its points are fractured

_POINTS_PER_TRAY = 20_000
_POINTS_PER_STEP = 12_000
_MOST_PIECES = 24  # in a step
_SMALL_FIRST = 0.6  # the power of its size by which a piece is drawn less often, or large ones would fill each step
_FRACTURE_WEIGHT = 1.5  # fracture is scarce on thin sherds, and a missed one costs more than a false one
_LARGEST_PIECE = 32_000  # its indices are kept in 16 bits


def train_fracture_surface(folder: Path, meshes: Sequence[Shape], *, trays: int, schedule: Schedule) -> None:
    """Simulate, train and export in `folder`. A stopped run resumes."""
    examples = [piece for seed in track(range(trays), "Simulating", trays) for piece in _examples(folder, seed, meshes)]
    chance = np.array([len(labels) for _, labels in examples]) ** -_SMALL_FIRST
    torch.manual_seed(schedule.seed)
    network = FractureSurfaceNet()

    def draw(_: int, rng: np.random.Generator) -> tuple:
        drawn = [examples[index] for index in rng.choice(len(examples), _MOST_PIECES, p=chance / chance.sum())]
        enough = np.searchsorted(np.cumsum([len(labels) for _, labels in drawn]), _POINTS_PER_STEP) + 1
        return _batch(drawn[:enough])

    def loss_of(inputs: list[torch.Tensor], labels: torch.Tensor) -> torch.Tensor:
        weight = torch.as_tensor(_FRACTURE_WEIGHT)
        return functional.binary_cross_entropy_with_logits(network(*inputs).float(), labels, pos_weight=weight)

    train(network, draw, loss_of, schedule, folder / NAME)
    axes = [{0: f"level{level + (field == 'seeds')}"} for level in range(LEVELS) for field in Level._fields]
    export(network, _batch(examples[:3])[0], axes[:-2], folder, NAME)


def _examples(folder: Path, seed: int, meshes: Sequence[Shape]) -> list[Example]:
    rng = np.random.default_rng(seed)
    tray, shapes = tray_and_shapes(folder, seed, meshes, rng)
    finest = finest_spacing(list(map(area_of, shapes)))
    clouds = [cloud_of(shape, finest) for shape in shapes]
    unit = working_unit(clouds, finest) * rng.uniform(1, 1.3)
    examples: list[Example] = []
    for piece in rng.permutation(len(clouds)):
        surface, scan = surface_of(clouds[piece], unit), tray.scans[piece]
        if len(surface.points) < _LARGEST_PIECE:
            source = k_nearest(scan.points, surface.points * unit + clouds[piece].centre, 1)[1][:, 0]
            examples.append(([_compact(level) for level in levels_of(surface)], scan.fractured[source]))
        if sum(len(labels) for _, labels in examples) > _POINTS_PER_TRAY:
            break
    return examples


def _compact(level: Level) -> Level:
    return Level(*(array.astype(np.float16 if array.dtype.kind == "f" else np.int16) for array in level))


def _batch(examples: Sequence[Example]) -> tuple[list[torch.Tensor], torch.Tensor]:
    """Several pieces as one graph."""
    levels = []
    for pieces in zip(*(levels for levels, _ in examples), strict=True):
        starts = np.cumsum([[0, 0]] + [[len(piece.nodes), len(piece.seeds)] for piece in pieces[:-1]], axis=0)
        shifted = [
            Level(piece.nodes, piece.edges, piece.neighbours + here, piece.seeds + here, piece.parents + above)
            for piece, (here, above) in zip(pieces, starts, strict=True)
        ]
        levels.append(Level(*map(np.concatenate, zip(*shifted, strict=True))))
    inputs = [torch.as_tensor(array) for array in network_inputs(levels)]
    labels = torch.as_tensor(np.concatenate([labels for _, labels in examples]))
    return [tensor.float() if tensor.is_floating_point() else tensor for tensor in inputs], labels.float()
