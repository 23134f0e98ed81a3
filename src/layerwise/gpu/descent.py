"""The optimizer's step for several networks at once, each a row in the layout of `Parameters`."""

import numpy as np
import torch
from torch import Tensor

from layerwise.formulas.optimizers import OPTIMIZERS, decayed
from layerwise.gpu.ops import TorchOps
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.solver import Solver


class Descent:
    """`state` is (1 + moments, networks, size): the parameters, then the optimizer's moments."""

    def __init__(
        self, like: Parameters, solver: Solver, n_networks: int, device: torch.device
    ) -> None:
        if solver.penalty or len(solver.paces) != len(like.architecture.sizes):
            raise ValueError("On PyTorch, a solver has a pace for each level and no penalty.")
        self._solver, self._rule = solver, OPTIMIZERS[solver.optimizer].rule
        self._rates, self._decays = (torch.tensor(x, device=device) for x in _paces(like, solver))
        n_parts = 1 + OPTIMIZERS[solver.optimizer].n_moments
        self.state = self._rates.new_zeros(n_parts, n_networks, like.flat.size)
        self._gradient = torch.zeros_like(self.state[0])
        self.parameters, self._gradients = _views(self.state[0], like), _views(self._gradient, like)
        self._ties = [
            (shift, self._rates.new_tensor(ties))
            for shift, ties in _tie_stages(like.architecture, solver)
        ]

    def step(self, ops: TorchOps, found: dict[str, Tensor], rate: Tensor, decay: Tensor) -> None:
        """Take the gradients by name, and each network's rate and decay as (networks, 1)."""
        for shift, ties in self._ties:
            found["table"] = found["table"].addcmul(ties, found["table"].roll(shift, 1))
        for name, gradient in found.items():
            self._gradients[name].copy_(gradient)
        weights, *stores = self.state
        change, moments = self._rule(
            ops, self._gradient, stores, rate * self._rates, self._solver.constants
        )
        weights.copy_(decayed(weights, change, decay * self._decays))
        for store, moment in zip(stores, moments, strict=True):
            store.copy_(moment)


def _views(flat: Tensor, like: Parameters) -> dict[str, Tensor]:
    """Cut each row of `flat` as `like` cuts its own array."""
    size = like.dtype.itemsize
    return {
        name: flat.as_strided(
            (len(flat), *view.shape),
            (flat.stride(0), *(stride // size for stride in view.strides)),
            flat.storage_offset() + (view.ctypes.data - like.flat.ctypes.data) // size,
        )
        for name, view in like.arrays().items()
        if view.size
    }


def _paces(like: Parameters, solver: Solver) -> tuple[Array, Array]:
    """Return every parameter's own factors on the rate and on the decay."""
    rates, decays = (Parameters(like.architecture, like.dtype) for _ in range(2))
    inputs, *layers = solver.paces
    rates.table[:], rates.scale[:] = inputs.weight_rate, inputs.bias_rate
    decays.table[:] = decays.scale[:] = inputs.decay
    for layer, pace in enumerate(layers):
        rates.weights[layer][:], rates.biases[layer][:] = pace.weight_rate, pace.bias_rate
        decays.weights[layer][:] = pace.decay
    return rates.flat, rates.flat * decays.flat


def _tie_stages(architecture: Architecture, solver: Solver) -> list[tuple[int, Array]]:
    """Return the shifts and factors that carry gradients up each table, and then down.

    Passing a part of each knot's gradient on to the next, knot by knot, is the same as passing
    tie¹, tie², tie⁴, ... of it on by 1, 2, 4, ... knots, which all knots can do at once.
    """
    if not (architecture.knots and solver.ties):
        return []
    knots, ties = np.array(architecture.knots), np.array(solver.ties)
    longest = int(knots[ties.any(axis=1)].max(initial=1))
    below = np.concatenate([np.arange(count) for count in knots])[:, None]
    above = knots.repeat(knots)[:, None] - 1 - below
    return [
        (direction * 2**power, ties.repeat(knots, axis=0) ** 2**power * (behind >= 2**power))
        for direction, behind in ((1, below), (-1, above))
        for power in range((longest - 1).bit_length())
    ]
