"""`remend train phformer`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.breaks import Subset, chosen_breaks
from remend.cli.display import progress_bars
from remend.errors import InputError

_EPOCHS, _DIP_STEPS = 400, 20_000
_BATCHES = {"published": 32, "dip": 4}
_RATES_AND_DECAYS = {"adam": (5e-4, 0.0), "muon": (4e-3, 0.03)}


def phformer(
    *breaks: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    model: Literal["published", "dip"] = "published",
    subset: Subset = "everyday",
    generated: int = 0,
    meshes: Path | None = None,
    patterns: Path | None = None,
    start: Path | None = None,
    variant: Literal["A", "B", "C", "D", "E", "F", "G"] = "G",
    reduced: Annotated[bool, Parameter(negative=())] = False,
    steps: int | None = None,
    batch: int | None = None,
    warm_up: int = 0,
    optimiser: Literal["adam", "muon"] | None = None,
    mixed_precision: bool = False,
    device: str = "cpu",
    seed: int = 0,
) -> None:
    """Train PHFormer. Run it again to resume, or under torchrun to use several devices.

    Example: remend train phformer breaking_bad/ --device cuda --mixed-precision -o runs/everyday

    Args:
        breaks: Breaking Bad, as the folder that holds data_split or as an HDF5 file; or folders from remend fracture.
        out: The folder for the checkpoint, the loss log and plot, and the weights.
        model: The paper's network, or the three of phformer-dip.
        subset: Of Breaking Bad. Its official training list is used.
        generated: How many breaks to generate as well.
        meshes: A folder of watertight meshes to break, besides the generated shapes.
        patterns: Where to keep the sampled breaks, for runs to share; by default in OUT.
        start: Weights to fine-tune: a .safetensors file, or for --model dip the folder of its three.
        variant: The row of the paper's ablations. G is the whole model.
        reduced: Make the paper's network narrower, with fewer neighbours, for a processor.
        steps: By default the paper's 400 epochs, or 20,000 for the first network of --model dip.
        batch: Objects in a step, for each process: by default the paper's 32, or 4 for --model dip.
        warm_up: Of the steps, how many leave out the Chamfer losses of the paper's network. Short runs need it.
        optimiser: By default the paper's Adam, and Muon for --model dip.
        mixed_precision: Compute in bfloat16. Ten times slower on a CPU without instructions for it.
        device: cpu or cuda.
        seed: Of the initial weights and of the batches.
    """
    from remend.inference.network import needing_torch

    with needing_torch("Training"):
        from remend.training.loop import Schedule, process_count
        from remend.training.phformer import starting_network, train_phformer
        from remend.training.phformer_dip import train_phformer_dip

    batch = _BATCHES[model] if batch is None else batch
    if batch < 2 or (steps is not None and steps < 1):
        raise InputError("--batch must be at least 2, and --steps at least 1.")
    entries, kept = chosen_breaks(breaks, subset, "train", generated, meshes), patterns or out / "patterns"
    optimiser = optimiser or ("adam" if model == "published" else "muon")
    steps = steps or (_DIP_STEPS if model == "dip" else _EPOCHS * -(-len(entries) // (batch * process_count())))
    schedule = Schedule(steps, *_RATES_AND_DECAYS[optimiser], optimiser, mixed_precision, device, seed)
    with progress_bars():
        if model == "dip":
            train_phformer_dip(entries, kept, schedule, out, start, batch=batch)
        else:
            network = starting_network(start, variant, reduced, seed)
            train_phformer(network, entries, kept, schedule, out, batch=batch, warm_up=warm_up)
    print(f"Weights: {out if model == 'dip' else out / 'phformer.onnx'}")
