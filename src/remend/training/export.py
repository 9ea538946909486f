"""Writes a trained network as the two files that `inference` runs."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from uuid import uuid4

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.torch import save_file
from torch import Tensor, nn

# Smaller tensors, such as biases and normalising statistics, cost little and may not fit half precision's range.
_HALVED_FROM = 2048  # values


def export(
    network: nn.Module, example: Sequence[Tensor], free_axes: Sequence[Mapping[int, str]], folder: Path, name: str
) -> None:
    """Write `name`.safetensors and `name`.onnx, with large tensors stored in half precision.

    `free_axes` names, for each positional input, the axes whose length varies. Axes of one name are equally long.
    In `example` they must be longer than 1, or the exporter takes them as fixed. Under `torchrun` every process
    writes the same files, so that each can go on to use them.
    """
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().eval()
    stored = {key: _stored(value) for key, value in network.state_dict().items()}
    partial = folder / f"{name}.{uuid4().hex}.partial"
    save_file(stored, partial)
    partial.replace(folder / f"{name}.safetensors")
    network.load_state_dict(stored)

    lengths = {label: torch.export.Dim(label) for axes in free_axes for label in axes.values()}
    collection = torch.export.ShapesCollection()
    for tensor, axes in zip(example, free_axes, strict=True):
        collection[tensor] = {axis: lengths[label] for axis, label in axes.items()}
    shapes = collection.dynamic_shapes(network, tuple(example))
    with warnings.catch_warnings(action="ignore"):  # of axes that share a name, which is what is meant
        program = torch.onnx.export(network, tuple(example), dynamo=True, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    model = program.model_proto
    _strip_metadata(model.graph)
    _halve_weights(model.graph)
    partial.write_bytes(model.SerializeToString())
    partial.replace(folder / f"{name}.onnx")


def _stored(value: Tensor) -> Tensor:
    return (value.half() if value.is_floating_point() and value.numel() >= _HALVED_FROM else value).contiguous()


def _strip_metadata(graph: onnx.GraphProto) -> None:
    """The exporter records stack traces, which hold local paths and outweigh a small network."""
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store each large weight in half precision behind a Cast, which onnxruntime folds when it loads the file."""
    for weight in graph.initializer:
        values = numpy_helper.to_array(weight)
        if values.dtype == np.float32 and values.size >= _HALVED_FROM:
            name, halved = weight.name, f"{weight.name}.half"
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), halved))
            graph.node.insert(0, onnx.helper.make_node("Cast", [halved], [name], to=onnx.TensorProto.FLOAT))
