"""Runs a network on arrays: through onnxruntime by default, and through torch for a checkpoint or a GPU."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from remend.errors import InputError

if TYPE_CHECKING:
    from torch import nn

type Network = Callable[..., list[np.ndarray]]  # the arguments of the module's `forward`, as arrays → its outputs
type Builder = Callable[[], nn.Module]

SHIPPED = Path(__file__).with_name("weights")

_loading = Lock()


def load_network(name: str, build: Builder, *, weights: str | Path | None = None, device: str = "cpu") -> Network:
    """The shipped network `name`, or the same architecture with a user's `weights` (.safetensors or .onnx).

    `build` makes the untrained torch module; it is called, and should import torch, only if torch is needed. A call
    of the result uses one core, and several threads may call it at once.
    """
    if not weights and device == "cpu":
        with _loading:
            return _shipped(name)
    path = Path(weights) if weights else SHIPPED / f"{name}.safetensors"
    if not path.is_file():
        raise InputError(f"{path}: there is no such file of weights.")
    if path.suffix == ".onnx" and device != "cpu":
        raise InputError(f"{path} runs only on the CPU; give the .safetensors file to use {device}.")
    with _loading:
        if path.suffix == ".onnx":
            return _with_onnxruntime(path, path.stat().st_mtime_ns)
        return _with_torch(path, build, device)


@contextmanager
def needing_torch(purpose: str) -> Iterator[None]:
    """Wrap imports from the `train` extra, so that its absence is one sentence."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{purpose} needs {error.name}; install it with: pip install 'remend[train]'") from error


def load_weights(module: nn.Module, path: Path) -> None:
    """Fill `module` from an exported .safetensors file."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        module.load_state_dict(load_file(path))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{path} does not hold weights of {type(module).__name__}.") from error


@cache
def _shipped(name: str) -> Network:
    return _with_onnxruntime(SHIPPED / f"{name}.onnx", 0)


@cache
def _with_onnxruntime(path: Path, _modified: int) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers spread their batches over `jobs.threads`
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except (Fail, InvalidArgument, InvalidProtobuf) as error:
        raise InputError(f"{path} is not an ONNX network.") from error
    names = [entry.name for entry in session.get_inputs()]

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        try:
            return session.run(None, dict(zip(names, arrays, strict=True)))
        except (InvalidArgument, ValueError) as error:
            raise InputError(f"{path} holds another network, which takes other inputs.") from error

    return run


def _with_torch(path: Path, build: Builder, device: str) -> Network:
    with needing_torch(f"Running {path.name}"):
        import torch

        module = build()
        load_weights(module, path)
    if device != "cpu" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; use --device cpu.")
    module.to(device).eval()

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = module(*(torch.tensor(array, device=device) for array in arrays))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]

    return run
