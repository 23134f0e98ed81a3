"""One step of backpropagation, laid open."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples
from layerwise.settings import COUNT, NONE
from layerwise.textbook import descent, layouts, pictures
from layerwise.textbook.checks import require
from layerwise.textbook.notation import Numbers
from layerwise.textbook.working import Stage, Working

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

DIGITS, LIMIT = 4, 10


def _entry(trace: "Trace", field: str, layer: int) -> Array:
    if not (arrays := getattr(trace, field)):
        raise AttributeError("This network has no thresholds.")
    return arrays[layer]


def _of_output(field: str) -> Any:
    return property(lambda trace: _entry(trace, field, -1), doc=f"The last of `{field}`.")


def _of_hidden(field: str) -> Any:
    def get(trace: "Trace") -> Array:
        if len(trace.weights) != 2:
            raise AttributeError(
                f"This name needs one hidden layer, and there are {len(trace.weights) - 1}. "
                f"Use {field}, which has an entry per layer."
            )
        return _entry(trace, field, 0)

    return property(get, doc=f"The one hidden layer's entry of `{field}`.")


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Every number of one step. Each list has an entry per layer, the output layer's last."""

    architecture: Architecture
    x: Array
    y: Array
    learning_rate: float
    weights: list[Array]
    thresholds: list[Array]
    net_inputs: list[Array]  # Σ w x, before the threshold is taken off
    outputs: list[Array]
    loss: float
    error_terms: list[Array]  # −∂E/∂(net input)
    weight_updates: list[Array]
    threshold_updates: list[Array]
    new_weights: list[Array]
    new_thresholds: list[Array]
    loss_after: float

    alpha, beta = _of_hidden("net_inputs"), _of_output("net_inputs")
    b, y_hat = _of_hidden("outputs"), _of_output("outputs")
    e, g = _of_hidden("error_terms"), _of_output("error_terms")
    delta_v, delta_w = _of_hidden("weight_updates"), _of_output("weight_updates")
    delta_gamma, delta_theta = _of_hidden("threshold_updates"), _of_output("threshold_updates")

    @classmethod
    def of(cls, parameters: Parameters, sample: Samples, learning_rate: float) -> Self:
        values = [rows[0] for rows in descent.forward(parameters, sample.inputs).values]
        step = descent.descend(parameters, sample, learning_rate)
        return cls(
            parameters.architecture,
            x=values[0].copy(),
            y=sample.targets[0].copy(),
            learning_rate=learning_rate,
            weights=list(parameters.weights),
            thresholds=descent.thresholds_of(parameters),
            net_inputs=list(map(np.matmul, values, parameters.weights)),
            outputs=values[1:],
            loss=step.error,
            error_terms=[0 - delta[0] for delta in step.deltas],
            weight_updates=list(step.change.weights),
            threshold_updates=descent.thresholds_of(step.change),
            new_weights=list(step.after.weights),
            new_thresholds=descent.thresholds_of(step.after),
            loss_after=descent.mean_error(step.after, sample),
        )

    def stages(self, digits: int = DIGITS, limit: int | None = LIMIT) -> list[Stage]:
        """Return the working, to `digits` significant digits and for `limit` neurons a layer."""
        require(COUNT, digits=digits)
        require(COUNT | NONE, limit=limit)
        return list(Working(self, Numbers(digits, limit)).stages())

    def to_text(self, digits: int = DIGITS, limit: int | None = LIMIT, width: int = 100) -> str:
        """Return each formula with its numbers, as `print` shows them."""
        return layouts.as_text(self.stages(digits, limit), width)

    def to_latex(self, digits: int = DIGITS, limit: int | None = LIMIT) -> str:
        """Return the same for the body of a document that uses amsmath."""
        return layouts.as_latex(self.stages(digits, limit))

    def to_html(self, digits: int = DIGITS, limit: int | None = LIMIT) -> str:
        """Return the same as a notebook shows it."""
        return layouts.as_html(self.stages(digits, limit))

    def to_dict(self) -> dict[str, Any]:
        """Return every number in full, as plain lists."""
        names = [field.name for field in fields(self)[1:]]
        names += [name for name, value in vars(Trace).items() if isinstance(value, property)]
        return {name: _plain(getattr(self, name)) for name in names if hasattr(self, name)}

    def plot(self) -> "Figure":
        """Draw the network with each neuron's output and error term, and each weight's update."""
        return pictures.plot_trace(self)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, list) else np.asarray(value).tolist()
