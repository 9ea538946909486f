"""`remend train dip`, and `remend train verdict`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars

_RATES = {"fast": 5e-3, "published": 1e-3}
_WEIGHT_DECAYS = {"adamw": 1e-2, "muon": 3e-2, "sgd": 1e-3}
_VERDICT_DECAY = 0.1


def dip(
    *scans: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    model: Literal["fast", "published"] = "fast",
    simulated: int = 0,
    meshes: Path | None = None,
    scenes: Path | None = None,
    steps: int = 12000,
    optimiser: Literal["adamw", "muon", "sgd"] | None = None,
    anchors: int = 256,
    radius: float = 0.52,
    warm_up: int = 0,
    mixed_precision: bool = False,
    device: str = "cpu",
    seed: int = 0,
) -> None:
    """Train a DIP descriptor. Run it again to resume, or under torchrun to use several devices.

    Example: remend train dip 3DMatch_train/ --simulated 500 -o runs/dip

    Args:
        scans: Folders to search for scenes. A scene is numbered clouds with a gt.log or with .info.txt files
            (3DMatch, ETH), scans with a world_from_scan.json of 4×4 matrices by file name, or TUM RGB-D depth frames.
        out: The folder for the checkpoint, the loss log and the weights.
        model: The fast default, or the network of the paper.
        simulated: How many scenes to simulate as well. The published model is given only the depth-camera ones.
        meshes: A folder of meshes to clutter simulated rooms with, and to scan as objects.
        scenes: Where to keep the prepared scenes, for runs to share; by default in OUT.
        steps: A step is one pair of scans.
        optimiser: By default Muon for the fast model, and the paper's SGD for the published one.
        anchors: Patches a scan and a step, for the published model.
        radius: Of a patch, in the unit of the scans, for the published model.
        warm_up: Of the steps, how many train the published model by a cheaper recipe. Short runs need it.
        mixed_precision: Compute in bfloat16. Ten times slower on a CPU without instructions for it.
        device: cpu or cuda.
        seed: Of the initial weights and of the batches.
    """
    from remend.inference.network import needing_torch

    with needing_torch("Training"):
        from remend.training.dip_fast import train_fast_dip
        from remend.training.dip_published import train_published_dip
        from remend.training.loop import Schedule
        from remend.training.scan_pairs import prepared_pairs

    optimiser = optimiser or ("sgd" if model == "published" else "muon")
    schedule = Schedule(steps, _RATES[model], _WEIGHT_DECAYS[optimiser], optimiser, mixed_precision, device, seed)
    with progress_bars():
        pairs = prepared_pairs(scans, range(simulated), meshes, scenes or out / "scenes", rooms_only=model != "fast")
        if model == "fast":
            train_fast_dip(pairs, schedule, out)
        else:
            train_published_dip(pairs, schedule, out, anchors=anchors, radius=radius, warm_up=warm_up)
    print(f"Weights: {out / f'dip_{model}.onnx'}")


def verdict(
    *scans: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    simulated: int = 0,
    meshes: Path | None = None,
    scenes: Path | None = None,
    rounds: int = 1000,
    steps: int = 3000,
    seed: int = 0,
) -> None:
    """Train the verdict of `register` and `align`, which is needed whenever the shipped descriptor changes.

    Example: remend train verdict --simulated 500 -o runs/verdict

    Args:
        scans: Folders to search for scenes, as for `remend train dip`.
        out: The folder for the registrations, the checkpoint, the loss log and the weights.
        simulated: How many scenes to simulate as well.
        meshes: A folder of meshes to clutter simulated rooms with, and to scan as objects.
        scenes: Where to keep the prepared scenes, for runs to share; by default in OUT.
        rounds: A round registers about ten pairs of scans from one scene.
        steps: Of the optimiser.
        seed: Of the initial weights and of the batches.
    """
    from remend.inference.network import needing_torch

    with needing_torch("Training"):
        from remend.training.dip_verdict import train_verdict
        from remend.training.loop import Schedule
        from remend.training.scan_pairs import prepared_pairs

    with progress_bars():
        pairs = prepared_pairs(scans, range(simulated), meshes, scenes or out / "scenes")
        train_verdict(pairs, rounds, Schedule(steps, weight_decay=_VERDICT_DECAY, seed=seed), out)
    print(f"Weights: {out / 'verdict.onnx'}")
