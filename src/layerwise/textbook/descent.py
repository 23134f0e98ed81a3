"""One step of gradient descent by the readable passes, and its check by finite differences."""

from typing import NamedTuple

import numpy as np

from layerwise.errors import DivergenceError, InputError
from layerwise.formulas.optimizers import Constants, sgd
from layerwise.network import passes
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples

RELATIVE_TOLERANCE = 1e-6


def thresholds_of(parameters: Parameters) -> list[Array]:
    """A threshold is a bias with its sign turned. Subtracting from 0 leaves no −0."""
    return [0 - biases for biases in parameters.biases if parameters.architecture.biases]


def forward(parameters: Parameters, rows: Array) -> passes.Forward:
    with np.errstate(all="ignore"):
        result = passes.forward(parameters, rows)
    for layer, net in enumerate(result.nets):
        if not np.isfinite(net).all():
            raise InputError(
                f"The net inputs of layer {layer + 1} overflow {net.dtype}: its inputs, of shape "
                f"{result.values[layer].shape}, or its weights, of shape "
                f"{parameters.weights[layer].shape}, are too large."
            )
    return result


def mean_error(parameters: Parameters, samples: Samples) -> float:
    net = forward(parameters, samples.inputs).nets[-1]
    with np.errstate(over="ignore"):
        losses = passes.output_losses(parameters.architecture, net, samples.targets)
    return float(losses.sum(dtype=float)) / len(net)


class Step(NamedTuple):
    error: float  # before the step
    deltas: list[Array]
    change: Parameters
    after: Parameters


def descend(parameters: Parameters, samples: Samples, rate: float) -> Step:
    """Work out one step against the rows' mean gradient, and change nothing."""
    forward(parameters, samples.inputs)  # refuses an overflow, which a sigmoid would hide
    after = parameters.copy()
    with np.errstate(all="ignore"):
        losses, deltas, change = passes.backward(parameters, samples.inputs, samples.targets)
        change.flat[:], _ = sgd(NUMPY, change.flat / len(losses), (), rate, Constants())
        after.flat += change.flat
    if not (np.isfinite(after.flat).all() and np.isfinite(losses).all()):
        raise DivergenceError(
            f"A step at learning rate {rate:g} overflows {parameters.dtype}, and was not taken. "
            "Use a smaller learning rate, or smaller inputs and targets."
        )
    return Step(float(losses.mean()), deltas, change, after)


class GradientCheck(NamedTuple):
    """∂E/∂p found in two ways, for each layer's weights and then each layer's thresholds."""

    backpropagation: list[Array]
    finite_differences: list[Array]
    largest_difference: float
    passed: bool

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return (
            f"Backpropagation and finite differences {'agree' if self else 'disagree'} on "
            f"{sum(slopes.size for slopes in self.backpropagation)} slopes: "
            f"the largest difference is {self.largest_difference:.1e}."
        )


def check_gradient(parameters: Parameters, samples: Samples, epsilon: float) -> GradientCheck:
    error = mean_error(parameters, samples)
    exact = passes.backward(parameters, samples.inputs, samples.targets).gradient
    exact.flat /= len(samples.targets)
    estimate = Parameters(parameters.architecture, parameters.dtype)
    for values, slopes in zip(
        parameters.arrays().values(), estimate.arrays().values(), strict=True
    ):
        for place, value in np.ndenumerate(values.copy()):
            for sign in (1, -1):
                values[place] = value + sign * epsilon
                slopes[place] += sign * mean_error(parameters, samples) / (2 * epsilon)
            values[place] = value

    difference = float(np.abs(exact.flat - estimate.flat).max())
    rounding = 10 * np.finfo(float).eps * max(error, 1) / epsilon
    return GradientCheck(
        [*exact.weights, *thresholds_of(exact)],
        [*estimate.weights, *thresholds_of(estimate)],
        difference,
        bool(difference <= RELATIVE_TOLERANCE * np.abs(exact.flat).max() + rounding),
    )
