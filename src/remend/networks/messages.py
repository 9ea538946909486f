"""The rim finder's messages, summed over each node's edges: relu(ownᵢ + sentⱼ + eᵢⱼ W) ⊙ (1 + eᵢⱼ V).

torch writes out every edge's message several times, and on a processor that is most of a training step. There, two
kernels compute the same sums and their gradients in registers.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from remend.geometry.compiled import helper, kernel
from remend.networks.lanes import WIDTH, load, spread, store, where_positive

EDGE_FEATURES = 12


class _Terms(NamedTuple):
    """What the sums have gradients for. The c channels are a multiple of WIDTH."""

    own: Any  # (n, c)
    sent: Any  # (m, c)
    edge: Any  # (EDGE_FEATURES, c)
    gate: Any


def summed_messages(own: Tensor, sent: Tensor, edge: Tensor, gate: Tensor, edges: Tensor, near: Tensor) -> Tensor:
    """(n, c), from (n, k, EDGE_FEATURES) `edges` and the (n, k) rows of `sent` that they come from."""
    if own.requires_grad and own.device.type == "cpu" and not torch.compiler.is_exporting():
        return _InKernels.apply(edges, near, *(term.float().contiguous() for term in (own, sent, edge, gate)))
    heard = sent.index_select(0, near.flatten()).unflatten(0, (-1, near.shape[1]))
    return ((own[:, None] + heard + edges @ edge).relu() * (1 + edges @ gate)).sum(dim=1)


class _InKernels(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, edges: Tensor, near: Tensor, *terms: Tensor) -> Tensor:
        context.inputs = _Terms(*(term.detach().numpy() for term in terms)), edges.numpy(), near.numpy()
        sums = torch.empty_like(terms[0])
        _sum(context.inputs[0], edges.numpy(), near.numpy(), sums.numpy())
        return sums

    @staticmethod
    def backward(context: Any, *by_sums: Tensor) -> tuple[Tensor | None, ...]:
        # torch aligns its memory to whole vectors, and numpy does not.
        terms, edges, near = context.inputs
        gradients, room = [torch.zeros(term.shape) for term in terms], torch.empty(near.shape[1], 2, WIDTH)
        into = _Terms(*(gradient.numpy() for gradient in gradients))
        _add_gradients(terms, edges, near, by_sums[0].contiguous().numpy(), into, room.numpy())
        return None, None, *gradients


@helper
def _factors(terms: _Terms, edges: np.ndarray, node: int, k: int, other: int, first: int) -> tuple[Any, Any]:
    """One message's two factors, before the relu, in the channels from `first`."""
    channels = terms.own.shape[1]
    signal = load(terms.own, node * channels + first) + load(terms.sent, other * channels + first)
    gate = spread(1)
    for feature in range(EDGE_FEATURES):
        value = spread(edges[np.uint64(node), np.uint64(k), np.uint64(feature)])
        signal += value * load(terms.edge, feature * channels + first)
        gate += value * load(terms.gate, feature * channels + first)
    return signal, gate


@helper
def _add_to(array: np.ndarray, row: int, first: int, value: Any) -> None:
    start = row * array.shape[1] + first
    store(array, start, load(array, start) + value)


@kernel
def _sum(terms: _Terms, edges: np.ndarray, near: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(near)):
        for first in range(0, sums.shape[1], WIDTH):
            total = spread(0)
            for k in range(near.shape[1]):
                signal, gate = _factors(terms, edges, node, k, near[node, k], first)
                total += where_positive(signal, signal * gate)
            store(sums, node * sums.shape[1] + first, total)


@kernel
def _add_gradients(
    terms: _Terms, edges: np.ndarray, near: np.ndarray, by_sums: np.ndarray, into: _Terms, room: np.ndarray
) -> None:
    """`room` holds the gradients by both factors, for one node's edges."""
    for node in range(len(near)):
        for first in range(0, by_sums.shape[1], WIDTH):
            by_sum, by_own = load(by_sums, node * by_sums.shape[1] + first), spread(0)
            for k in range(near.shape[1]):
                signal, gate = _factors(terms, edges, node, k, near[node, k], first)
                by_signal = where_positive(signal, by_sum * gate)
                by_own += by_signal
                _add_to(into.sent, near[node, k], first, by_signal)
                store(room, 2 * k * WIDTH, by_signal)
                store(room, (2 * k + 1) * WIDTH, where_positive(signal, by_sum * signal))
            _add_to(into.own, node, first, by_own)
            for feature in range(EDGE_FEATURES):
                by_edge, by_gate = spread(0), spread(0)
                for k in range(near.shape[1]):
                    value = spread(edges[np.uint64(node), np.uint64(k), np.uint64(feature)])
                    by_edge += value * load(room, 2 * k * WIDTH)
                    by_gate += value * load(room, (2 * k + 1) * WIDTH)
                _add_to(into.edge, feature, first, by_edge)
                _add_to(into.gate, feature, first, by_gate)
