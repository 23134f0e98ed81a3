"""How a network is trained, and what training carries from one step to the next."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from layerwise.formulas.optimizers import OPTIMIZERS, Constants
from layerwise.network.parameters import Parameters


class Pace(NamedTuple):
    """How one level of units is trained: the inputs first, then each layer.

    The rates and the decay multiply those of the schedule. For the inputs, the weights are the
    learned tables and the biases are the learned scales.
    """

    weight_rate: float = 1.0
    bias_rate: float = 1.0
    decay: float = 0.0  # decoupled, per unit of learning rate
    dropout: float = 0.0  # of this level's values


@dataclass(frozen=True)
class Solver:
    optimizer: str = "adam"
    batch_size: int = 200
    constants: Constants = field(default_factory=Constants)
    penalty: float = 0.0  # ½ penalty Σ w² joins each batch's summed loss
    paces: tuple[Pace, ...] = ()  # one per level, or none for the default
    # For each learned table and each of its columns, the part of a knot's gradient that passes to
    # the next knot: near 1 for a smooth curve, and 0 for categories.
    ties: tuple[tuple[float, ...], ...] = ()


@dataclass
class SolverState:
    moments: list[Parameters]
    steps: int = 0
    dropout_key: int = 0

    @classmethod
    def start(cls, optimizer: str, like: Parameters, dropout_key: int = 0) -> Self:
        count = OPTIMIZERS[optimizer].n_moments
        return cls(
            [Parameters(like.architecture, like.dtype) for _ in range(count)], 0, dropout_key
        )
