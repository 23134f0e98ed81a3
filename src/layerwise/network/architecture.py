"""The frozen description of a network: what it is, apart from its numbers."""

from dataclasses import dataclass
from itertools import pairwise

from layerwise.errors import InputError, suggestion
from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.losses import LOSSES

EMBEDDING_WIDTH = 4


@dataclass(frozen=True)
class Architecture:
    """Fully connected layers, with an optional learned stage in front.

    `sizes` runs from the inputs to the outputs, and `activations` has one name per layer of
    weights, the output's last.

    With `knots`, each input has a learned scale, and the last `len(knots)` columns of a row are
    positions in learned tables, each with that many rows. A position is replaced by the
    `EMBEDDING_WIDTH` values found there, interpolated between rows: a piecewise-linear map for a
    number, and an embedding for a category. `sizes[0]` counts the values after that replacement.
    """

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    loss: str = "squared_error"
    loss_parameter: float = 0.0
    biases: bool = True
    knots: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if len(self.sizes) < 2 or min(self.sizes) < 1:
            raise InputError(f"A network needs two or more sizes, each above 0, not {self.sizes}.")
        if len(self.activations) != len(self.sizes) - 1:
            raise InputError(
                f"Sizes {self.sizes} need {len(self.sizes) - 1} activations, "
                f"not {len(self.activations)}."
            )
        for layer, name in enumerate(self.activations, 1):
            if name not in ACTIVATIONS:
                raise InputError(f"Unknown activation {name!r}. {suggestion(name, ACTIVATIONS)}")
            if ACTIVATIONS[name].output_only and layer < len(self.activations):
                raise InputError(f"Layer {layer} is hidden, and {name!r} is for outputs only.")
        if self.loss not in LOSSES:
            raise InputError(f"Unknown loss {self.loss!r}. {suggestion(self.loss, LOSSES)}")
        if (needed := LOSSES[self.loss].output) not in (None, self.output):
            raise InputError(
                f"The loss {self.loss!r} needs {needed!r} outputs, not {self.output!r}."
            )
        if self.n_plain < 0 or min(self.knots or (2,)) < 2:
            raise InputError(f"Tables of {self.knots} rows do not fit {self.sizes[0]} inputs.")

    @property
    def output(self) -> str:
        return self.activations[-1]

    @property
    def n_plain(self) -> int:
        """How many leading columns of a row enter as they are."""
        return self.sizes[0] - EMBEDDING_WIDTH * len(self.knots or ())

    @property
    def n_columns(self) -> int:
        """The length of an input row."""
        return self.n_plain + len(self.knots or ())

    @property
    def n_weights(self) -> int:
        """The multiply-adds in one row's forward pass."""
        return sum(inputs * outputs for inputs, outputs in pairwise(self.sizes))

    @property
    def n_parameters(self) -> int:
        in_front = 0 if self.knots is None else self.sizes[0] + EMBEDDING_WIDTH * sum(self.knots)
        return self.n_weights + self.biases * sum(self.sizes[1:]) + in_front
