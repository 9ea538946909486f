"""The one training loop: resumable, on CPU or CUDA, in one process or in several through `torchrun`."""

import atexit
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn

from remend.errors import InputError
from remend.jobs.progress import report
from remend.training.feeding import made_ahead
from remend.training.muon import Muon
from remend.training.plot import plot_losses

type Draw = Callable[[int, np.random.Generator], tuple]  # (step, generator) → a batch of arrays
type Loss = Callable[..., Tensor]  # of the parts of a batch, as tensors
type Optimisers = dict[str, torch.optim.Optimizer]  # by their names in a checkpoint

CHECKPOINT = "checkpoint.safetensors"
LOG, PLOT = "loss.csv", "loss.png"
_WARM_UP = 0.03  # of the run
_STAIR = 15 / 40  # of the run: DIP divides its rate by ten every 15 of 40 epochs
_ADAM_WARM_UP, _ADAM_FLOOR = 20 / 400, 0.01  # of the run, and of the rate
_MOMENTUM = 0.9
_LARGEST_GRADIENT = 5.0  # one degenerate batch must not undo a run


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    Attributes:
        optimiser: "adamw" warms up and decays along a cosine. "muon" does too, and orthogonalises the updates of
            matrices. "sgd" has momentum and decays in stairs, as for DIP. "adam" is PHFormer's schedule.
        mixed_precision: Compute in bfloat16 where torch holds that safe.
        save_every: Steps between checkpoints, and between lines of the log.
    """

    steps: int
    learning_rate: float = 3e-3
    weight_decay: float = 1e-2
    optimiser: Literal["adam", "adamw", "muon", "sgd"] = "adamw"
    mixed_precision: bool = False
    device: str = "cpu"
    seed: int = 0
    save_every: int = 200

    def rate(self, step: int) -> float:
        done = step / self.steps
        if self.optimiser == "sgd":
            return self.learning_rate / 10 ** int(done / _STAIR)
        warm_up, floor = (_ADAM_WARM_UP, _ADAM_FLOOR) if self.optimiser == "adam" else (_WARM_UP, 0)
        decay = floor + (1 - floor) * (1 + math.cos(math.pi * done)) / 2
        return self.learning_rate * min(1, (step + 1) / (warm_up * self.steps)) * decay


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def train(network: nn.Module, draw: Draw, loss_of: Loss, schedule: Schedule, folder: Path) -> None:
    """Train `network` in place, from the checkpoint in `folder` if there is one. It ends on the CPU, in eval mode.

    Each step is `loss_of(*draw(step, rng))`. The generator depends on the seed, the step and the process alone, so a
    resumed run equals an unbroken one. `draw` may run in another process. Tensors made inside `loss_of` are on the
    training device.
    """
    folder.mkdir(parents=True, exist_ok=True)
    device = _joined(schedule.device)
    objective: nn.Module = _Objective(network.to(device).train(), loss_of)
    optimisers = _optimisers(network, schedule)
    first = _restore(network, optimisers, folder / CHECKPOINT) if (folder / CHECKPOINT).exists() else 0
    if distributed.is_torchelastic_launched():
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

    def seed_and_batch(step: int) -> tuple[int, tuple]:
        rng = np.random.default_rng([schedule.seed, step, _rank()])
        return int(rng.integers(2**31)), draw(step, rng)

    losses, started = [], time.perf_counter()
    for step, (seed, batch) in enumerate(made_ahead(seed_and_batch, range(first, schedule.steps), device), first):
        torch.manual_seed(seed)
        with device, torch.autocast(device.type, torch.bfloat16, enabled=schedule.mixed_precision):
            loss = objective(*batch)
        network.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT).isfinite():
            for optimiser in optimisers.values():
                optimiser.param_groups[0]["lr"] = schedule.rate(step)
                optimiser.step()
        losses.append(loss.item())
        report("Training", step + 1, schedule.steps)
        if _rank() == 0 and ((step + 1) % schedule.save_every == 0 or step + 1 == schedule.steps):
            _save(network, optimisers, step + 1, folder / CHECKPOINT)
            _log(folder / LOG, step + 1, float(np.mean(losses)), time.perf_counter() - started)
            plot_losses(folder / LOG, folder / PLOT)
            losses, started = [], time.perf_counter()
    network.cpu().eval()


class _Objective(nn.Module):
    """A whole step as one forward pass, which is what DistributedDataParallel needs to see."""

    def __init__(self, network: nn.Module, loss_of: Loss) -> None:
        super().__init__()
        self.network, self.loss_of = network, loss_of

    def forward(self, *batch: Any) -> Tensor:
        return self.loss_of(*batch)


def _rank() -> int:
    return int(os.environ.get("RANK", 0))


def _joined(device_name: str) -> torch.device:
    """Join the other processes of a `torchrun` launch, once for all networks, and return this one's device."""
    device = torch.device(device_name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; use --device cpu.")
    if distributed.is_torchelastic_launched():
        if device.type == "cuda":
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(device)
        if not distributed.is_initialized():
            distributed.init_process_group(distributed.get_default_backend_for_device(device))
            atexit.register(distributed.destroy_process_group)
    return device


def _optimisers(network: nn.Module, schedule: Schedule) -> Optimisers:
    parameters, decay = list(network.parameters()), schedule.weight_decay
    if schedule.optimiser == "sgd":
        return {"optimiser": torch.optim.SGD(parameters, momentum=_MOMENTUM, weight_decay=decay)}
    if schedule.optimiser != "muon":
        return {"optimiser": torch.optim.AdamW(parameters, weight_decay=decay, fused=True)}
    matrices, others = ([each for each in parameters if (each.ndim == 2) == wanted] for wanted in (True, False))
    return {
        "optimiser": torch.optim.AdamW(others, weight_decay=decay, fused=True),
        "muon": Muon(matrices, weight_decay=decay),
    }


def _save(network: nn.Module, optimisers: Optimisers, step: int, path: Path) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for owner, optimiser in optimisers.items():
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{owner}/{index}/{name}": value for name, value in state.items()}
    partial = path.with_suffix(".partial")
    save_file({name: value.contiguous() for name, value in tensors.items()} | {"step": torch.tensor(step)}, partial)
    partial.replace(path)


def _restore(network: nn.Module, optimisers: Optimisers, path: Path) -> int:
    tensors = load_file(path)
    step = int(tensors.pop("step"))
    weights, states = {}, {owner: optimiser.state_dict() for owner, optimiser in optimisers.items()}
    try:
        for key, value in tensors.items():
            owner, _, name = key.partition("/")
            if owner == "network":
                weights[name] = value
            else:
                index, _, name = name.partition("/")
                states[owner]["state"].setdefault(int(index), {})[name] = value
        network.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{path} is a checkpoint of another kind of run; train into another folder.") from error
    for owner, optimiser in optimisers.items():
        optimiser.load_state_dict(states[owner])
    return step


def _log(path: Path, step: int, loss: float, seconds: float) -> None:
    with path.open("a") as log:
        if log.tell() == 0:
            log.write("step,loss,seconds\n")
        log.write(f"{step},{loss:.5f},{seconds:.1f}\n")
