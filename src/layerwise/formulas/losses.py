"""Losses of one output. A row's loss is the sum over its outputs.

Each takes the raw score z, the output a = f(z), the target y and the loss's own parameter.
"""

from collections.abc import Callable
from typing import NamedTuple

from layerwise.formulas.ops import Ops, Value

Formula = Callable[[Ops, Value, Value, Value, Value], Value]


def squared_error(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    return 0.5 * (a - y) * (a - y)


def residual(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    """The slope of squared error in a, and of each likelihood loss in z."""
    return a - y


def absolute_error(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    return ops.abs(a - y)


def absolute_error_slope(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    return 2 * quantile_slope(ops, z, a, y, 0.5)


def huber(ops: Ops, z: Value, a: Value, y: Value, delta: Value) -> Value:
    inner = huber_slope(ops, z, a, y, delta)
    return inner * (a - y - 0.5 * inner)


def huber_slope(ops: Ops, z: Value, a: Value, y: Value, delta: Value) -> Value:
    return ops.clip(a - y, -delta, delta)


def quantile(ops: Ops, z: Value, a: Value, y: Value, level: Value) -> Value:
    return (a - y) * quantile_slope(ops, z, a, y, level)


def quantile_slope(ops: Ops, z: Value, a: Value, y: Value, level: Value) -> Value:
    return ops.where(a > y, 1 - level, ops.where(a < y, -level, a - y))


def cross_entropy(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    """Under softmax, z is already the log of a, so nothing can underflow."""
    return -y * z


def binary_cross_entropy(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    return ops.where(z < 0, 0, z) - y * z + ops.log(1 + ops.exp(-ops.abs(z)))


def poisson(ops: Ops, z: Value, a: Value, y: Value, _: Value) -> Value:
    """Half the deviance, which is zero for a perfect prediction."""
    return y * (ops.log(ops.where(y > 0, y, 1)) - z) - y + a


class Loss(NamedTuple):
    value: Formula
    slope: Formula
    # A likelihood loss belongs to one output activation, and its slope is in z: the chain rule is
    # already applied. Any other loss takes any output, and its slope is in a.
    output: str | None = None


LOSSES = {
    "squared_error": Loss(squared_error, residual),
    "absolute_error": Loss(absolute_error, absolute_error_slope),
    "huber": Loss(huber, huber_slope),
    "quantile": Loss(quantile, quantile_slope),
    "cross_entropy": Loss(cross_entropy, residual, output="softmax"),
    "binary_cross_entropy": Loss(binary_cross_entropy, residual, output="sigmoid"),
    "poisson": Loss(poisson, residual, output="exp"),
}
