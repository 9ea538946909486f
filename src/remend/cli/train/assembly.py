"""`remend train fracture-surface` and `remend train join-score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from remend.cli.display import progress_bars

if TYPE_CHECKING:
    from remend import Shape

Out = Annotated[Path, Parameter(alias="-o")]


def fracture_surface(
    *meshes: Path, out: Out, trays: int = 560, steps: int = 7000, device: str = "cpu", seed: int = 0
) -> None:
    """Train the network that finds fracture surface, on simulated breaks. Run it again to resume.

    Example: remend train fracture-surface meshes/ -o runs/assembly

    Args:
        meshes: Folders of watertight meshes to break, besides the generated shapes.
        out: The folder for the simulated breaks, the checkpoint, the loss log and the weights.
        trays: How many objects to break.
        steps: A step is a few pieces.
        device: cpu or cuda.
        seed: Of the initial weights and of the batches.
    """
    from remend.inference.network import needing_torch

    with needing_torch("Training"):
        from remend.training.fracture_surface import train_fracture_surface
        from remend.training.loop import Schedule

    with progress_bars():
        train_fracture_surface(
            out,
            _loaded(meshes),
            trays=trays,
            schedule=Schedule(steps, 4e-3, 0.1, optimiser="muon", device=device, seed=seed),
        )
    print(f"Weights: {out / 'fracture_surface.onnx'}")


def join_score(
    *meshes: Path, out: Out, trays: int = 1100, steps: int = 12000, device: str = "cpu", seed: int = 0
) -> None:
    """Train the score that accepts or rejects a join, on simulated breaks. Run it again to resume.

    Example: remend train join-score meshes/ -o runs/assembly

    Args:
        meshes: Folders of watertight meshes to break, besides the generated shapes.
        out: The folder for the simulated breaks, the checkpoint, the loss log and the weights.
        trays: How many objects to break.
        steps: A step is 512 candidate joins.
        device: cpu or cuda.
        seed: Of the initial weights and of the batches.
    """
    from remend.inference.network import needing_torch

    with needing_torch("Training"):
        from remend.training.join_score import train_join_score
        from remend.training.loop import Schedule

    with progress_bars():
        train_join_score(
            out, _loaded(meshes), trays=trays, schedule=Schedule(steps, 3e-3, 0.1, device=device, seed=seed)
        )
    print(f"Weights: {out / 'join_score.onnx'}")


def _loaded(meshes: tuple[Path, ...]) -> list[Shape]:
    from remend.io import load_all

    return load_all(meshes) if meshes else []
