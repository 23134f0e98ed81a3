"""The formulas' operations on tensors whose first axis counts networks: (networks, rows, units).

None of them waits for the device or, after its first call, copies to it, so all can be captured.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from layerwise.formulas.ops import Value
from layerwise.network.architecture import Architecture


class TorchOps:
    log = staticmethod(torch.log)
    tanh = staticmethod(torch.tanh)
    sqrt = staticmethod(torch.sqrt)
    abs = staticmethod(torch.abs)
    floor = staticmethod(torch.floor)

    def __init__(self) -> None:
        self._constants: dict[Any, Tensor] = {}

    def exp(self, x: Value) -> Value:
        return x.clamp(max=709 if x.dtype == torch.float64 else 88).exp()

    def clip(self, x: Value, low: Value, high: Value) -> Value:
        return x.clamp(min=low).clamp(max=high)  # one call cannot mix a number and a tensor

    def where(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if not isinstance(if_true, Tensor):
            return if_false.masked_fill(condition, if_true)
        if not isinstance(if_false, Tensor):
            return if_true.masked_fill(~condition, if_false)
        return torch.where(condition, if_true, if_false)

    def log_softmax(self, z: Value) -> Value:
        return z.log_softmax(-1)

    def take_rows(self, table: Value, rows: Value) -> Value:
        """Each network looks in its own table. NaN must not become an index outside it."""
        index = rows.nan_to_num().long().flatten(1)[..., None].expand(-1, -1, table.shape[-1])
        return table.gather(1, index).unflatten(1, rows.shape[1:])

    def join(self, parts: Sequence[Value]) -> Value:
        last = min(part.ndim for part in parts) - 1
        return torch.cat([part.flatten(last) for part in parts], -1)

    def constant(self, values: Sequence[float], like: Value) -> Value:
        key = (tuple(values), like.dtype, like.device)
        if key not in self._constants:
            self._constants[key] = like.new_tensor(values)
        return self._constants[key]


class Stacked(NamedTuple):
    """Several networks of one architecture, in the form in which `passes.forward` takes one."""

    architecture: Architecture
    weights: list[Tensor]
    biases: list[Value]
    scale: Tensor | None
    table: Tensor | None


def stacked(architecture: Architecture, named: Mapping[str, Tensor]) -> Any:
    """`named` is like `Parameters.arrays()`, with a first axis for the networks."""
    layers = range(len(architecture.activations))
    return Stacked(
        architecture,
        [named[f"weights.{layer}"] for layer in layers],
        [named[f"biases.{layer}"][:, None] if architecture.biases else 0 for layer in layers],
        named["scale"][:, None] if "scale" in named else None,
        named.get("table"),
    )
