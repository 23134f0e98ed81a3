"""Update rules. Each turns a gradient and its own moments into a change and new moments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from layerwise.formulas.ops import Ops, Value


class Constants(NamedTuple):
    momentum: Value = 0.9  # Adam's β₁
    beta_2: Value = 0.999
    epsilon: Value = 1e-8


Moments = Sequence[Value]
Update = tuple[Value, Moments]


def sgd(ops: Ops, gradient: Value, moments: Moments, rate: Value, constants: Constants) -> Update:
    return -rate * gradient, ()


def momentum(
    ops: Ops, gradient: Value, moments: Moments, rate: Value, constants: Constants
) -> Update:
    velocity = constants.momentum * moments[0] - rate * gradient
    return velocity, (velocity,)


def nesterov(
    ops: Ops, gradient: Value, moments: Moments, rate: Value, constants: Constants
) -> Update:
    _, moments = momentum(ops, gradient, moments, rate, constants)
    look_ahead, _ = momentum(ops, gradient, moments, rate, constants)
    return look_ahead, moments


def adam(ops: Ops, gradient: Value, moments: Moments, rate: Value, constants: Constants) -> Update:
    """Kingma and Ba (2015), with the rate already multiplied by `adam_correction`."""
    beta_1, beta_2, epsilon = constants
    mean = beta_1 * moments[0] + (1 - beta_1) * gradient
    square = beta_2 * moments[1] + (1 - beta_2) * gradient * gradient
    return -rate * mean / (ops.sqrt(square) + epsilon), (mean, square)


def adam_correction(step: Value, constants: Constants) -> Value:
    """Undo the pull of the moments towards their zero start. Steps count from 1."""
    return (1 - constants.beta_2**step) ** 0.5 / (1 - constants.momentum**step)


def record(
    ops: Ops, gradient: Value, moments: Moments, rate: Value, constants: Constants
) -> Update:
    """Move nothing and keep the gradient, for L-BFGS and for checks."""
    return 0, (gradient,)


class Optimizer(NamedTuple):
    rule: Callable[[Ops, Value, Moments, Value, Constants], Update]
    n_moments: int
    correction: Callable[[Value, Constants], Value] | None = None


OPTIMIZERS = {
    "sgd": Optimizer(sgd, 0),
    "momentum": Optimizer(momentum, 1),
    "nesterov": Optimizer(nesterov, 1),
    "adam": Optimizer(adam, 2, adam_correction),
    "record": Optimizer(record, 1),
}


def decayed(weight: Value, change: Value, decay: Value) -> Value:
    """Apply a change with decoupled weight decay (Loshchilov and Hutter, 2019)."""
    return weight - decay * weight + change
