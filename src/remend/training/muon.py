"""The Muon optimiser (Jordan et al. 2024), which orthogonalises each matrix's update.

torch's own does that in bfloat16, which slows training up to tenfold on a processor without instructions for it.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)  # its fixed points are only near 1, but small singular values grow fast under it
_ROUNDS = 5
_ADAM_SIZE = 0.2  # about the root mean square of Adam's update, so that one rate serves both
_TINY = 1e-7


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, lr: float = 1e-3) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                velocity = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                velocity.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = orthogonalised(matrix.grad.lerp(velocity, _MOMENTUM))
                size = _ADAM_SIZE * math.sqrt(max(matrix.shape))
                matrix -= group["lr"] * (size * update + group["weight_decay"] * matrix)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + _TINY)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
