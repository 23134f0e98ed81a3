"""From the arguments of `Network` to an architecture."""

from collections.abc import Iterable, Sequence
from typing import Any

from layerwise.errors import InputError
from layerwise.network.architecture import Architecture
from layerwise.settings import COUNT, FLAG, POSITIVE, PROPORTION
from layerwise.textbook.checks import require

SYNONYMS = {"linear": "identity", "logistic": "sigmoid"}
LOSS_PARAMETERS = {"huber": (1.0, POSITIVE), "quantile": (0.5, PROPORTION)}


def architecture_of(
    sizes: Any,
    activation: str | Sequence[str],
    output: str | None,
    loss: str | None,
    loss_parameter: float | None,
    thresholds: bool,
) -> Architecture:
    counts = list(sizes) if isinstance(sizes, Iterable) else []
    if len(counts) < 2 or not all(map(COUNT.accepts, counts)):
        raise InputError(
            f"sizes must be two or more integers above 0, such as [2, 3, 1], not {sizes!r}."
        )
    require(FLAG, thresholds=thresholds)
    activations = _activations(len(counts) - 1, activation, output)
    if loss is None:
        loss = "cross_entropy" if activations[-1] == "softmax" else "squared_error"
    elif (loss, activations[-1]) == ("cross_entropy", "sigmoid"):
        loss = "binary_cross_entropy"
    return Architecture(
        tuple(map(int, counts)),
        activations,
        str(loss),
        _loss_parameter(str(loss), loss_parameter),
        bool(thresholds),
    )


def _activations(n_layers: int, activation: Any, output: str | None) -> tuple[str, ...]:
    n_named = n_layers - (output is not None)
    several = isinstance(activation, Iterable) and not isinstance(activation, str)
    names = list(activation) if several else [activation] * n_named
    if len(names) != n_named:
        raise InputError(
            f"activation has {len(names)} names, but needs {n_layers}, one per layer, or "
            f"{n_layers - 1}, one per hidden layer, with the last layer's given as output."
        )
    names += [] if output is None else [output]
    return tuple(SYNONYMS.get(name, name) for name in map(str, names))


def _loss_parameter(loss: str, given: float | None) -> float:
    if loss not in LOSS_PARAMETERS:
        if given is not None:
            raise InputError(f"The loss {loss!r} takes no loss_parameter.")
        return 0.0
    default, rule = LOSS_PARAMETERS[loss]
    value = default if given is None else given
    require(rule, loss_parameter=value)
    return float(value)
