"""A fitted model as a PyTorch module."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from layerwise.gpu.ops import TorchOps, stacked
from layerwise.model import Model, Values
from layerwise.network.parameters import Parameters
from layerwise.network.passes import forward
from layerwise.network.samples import Scaling


class Networks(nn.Module):
    """The members that share an architecture, as one batched network, and their weighted sum."""

    shares: Tensor

    def __init__(self, members: list[Parameters], shares: list[float]) -> None:
        super().__init__()
        self.architecture, arrays = members[0].architecture, [m.arrays() for m in members]
        for name in arrays[0]:
            values = torch.from_numpy(np.stack([each[name] for each in arrays]))
            self.register_parameter(name.replace(".", "_"), nn.Parameter(values))
        self.register_buffer("shares", torch.tensor(shares, dtype=values.dtype))
        self._names = list(arrays[0])

    def forward(self, rows: Tensor) -> Tensor:
        named = {name: getattr(self, name.replace(".", "_")) for name in self._names}
        copies = rows.expand(len(self.shares), -1, -1)
        outputs = forward(stacked(self.architecture, named), copies, TorchOps()).outputs
        return (self.shares[:, None, None] * outputs).sum(0)


class TorchModel(nn.Module):
    """Maps rows from `encode` to (rows, classes) of probabilities or (rows, targets) of values."""

    input_scaling: Tensor | None
    target_scaling: Tensor | None

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.inputs, self.target = model.inputs, model.target
        alike = defaultdict(list)
        for member, share in zip(model.members, model.weights, strict=True):
            alike[member.architecture].append((member, share))
        self.networks = nn.ModuleList(
            Networks([member for member, _ in pairs], [share for _, share in pairs])
            for pairs in alike.values()
        )
        of_target = model.target.scaling if isinstance(model.target, Values) else None
        for name, scaling in (("input_scaling", model.scaling), ("target_scaling", of_target)):
            self.register_buffer(name, None if scaling is None else self._tensor(np.array(scaling)))

    def encode(self, table: Any) -> Tensor:
        """Turn anything that `predict` takes into rows, of this module's type and on its device."""
        return self._tensor(self.inputs.encode(table))

    def forward(self, rows: Tensor) -> Tensor:
        values: Any = rows
        target: Any = self.target
        if self.input_scaling is not None:
            values = Scaling(*self.input_scaling).apply(values)
        if self.target_scaling is not None:
            target = replace(target, scaling=Scaling(*self.target_scaling))
        return target.estimates(sum(networks(values) for networks in self.networks), TorchOps())

    def _tensor(self, array: np.ndarray) -> Tensor:
        return next(self.parameters()).new_tensor(array)
