"""Activations a = f(z), each beside its slope da/dz, which may use z, a or both."""

from collections.abc import Callable
from typing import NamedTuple

from layerwise.formulas.ops import Ops, Value

LEAK = 0.01
# GELU in its tanh form (Hendrycks and Gimpel, 2016) is z * sigmoid(linear * z + cubic * z³).
GELU_LINEAR = 1.5957691216057308
GELU_CUBIC = 0.044715 * GELU_LINEAR


def identity(ops: Ops, z: Value) -> Value:
    return z


def identity_slope(ops: Ops, z: Value, a: Value) -> Value:
    return 0 * z + 1


def sigmoid(ops: Ops, z: Value) -> Value:
    return 1 / (1 + ops.exp(-z))


def sigmoid_slope(ops: Ops, z: Value, a: Value) -> Value:
    return a * (1 - a)


def tanh(ops: Ops, z: Value) -> Value:
    return ops.tanh(z)


def tanh_slope(ops: Ops, z: Value, a: Value) -> Value:
    return 1 - a * a


def relu(ops: Ops, z: Value) -> Value:
    return ops.where(z < 0, 0, z)


def relu_slope(ops: Ops, z: Value, a: Value) -> Value:
    return ops.where(z > 0, 1, a)


def leaky_relu(ops: Ops, z: Value) -> Value:
    return ops.where(z < 0, LEAK * z, z)


def leaky_relu_slope(ops: Ops, z: Value, a: Value) -> Value:
    return ops.where(z > 0, 1, 0 * z + LEAK)


def silu(ops: Ops, z: Value) -> Value:
    return z * sigmoid(ops, z)


def silu_slope(ops: Ops, z: Value, a: Value) -> Value:
    gate = sigmoid(ops, z)
    return gate + a * (1 - gate)


def gelu_gate(ops: Ops, z: Value) -> Value:
    return sigmoid(ops, z * (GELU_LINEAR + GELU_CUBIC * z * z))


def gelu(ops: Ops, z: Value) -> Value:
    return z * gelu_gate(ops, z)


def gelu_slope(ops: Ops, z: Value, a: Value) -> Value:
    gate = gelu_gate(ops, z)
    return gate + a * (1 - gate) * (GELU_LINEAR + 3 * GELU_CUBIC * z * z)


def step(ops: Ops, z: Value) -> Value:
    return ops.where(z > 0, 1, 0 * z + 0)  # adding zero turns -0 into 0


def step_slope(ops: Ops, z: Value, a: Value) -> Value:
    return 0 * a


def exp(ops: Ops, z: Value) -> Value:
    return ops.exp(z)


def exp_slope(ops: Ops, z: Value, a: Value) -> Value:
    return a


class Activation(NamedTuple):
    value: Callable[[Ops, Value], Value]
    slope: Callable[[Ops, Value, Value], Value]
    output_only: bool = False
    # The back end first subtracts each row's log-sum-exp from z, which makes softmax elementwise.
    normalised: bool = False


ACTIVATIONS = {
    "identity": Activation(identity, identity_slope),
    "sigmoid": Activation(sigmoid, sigmoid_slope),
    "tanh": Activation(tanh, tanh_slope),
    "relu": Activation(relu, relu_slope),
    "leaky_relu": Activation(leaky_relu, leaky_relu_slope),
    "silu": Activation(silu, silu_slope),
    "gelu": Activation(gelu, gelu_slope),
    "step": Activation(step, step_slope),
    "exp": Activation(exp, exp_slope, output_only=True),
    "softmax": Activation(exp, exp_slope, output_only=True, normalised=True),
}


def dropout_factor(ops: Ops, uniform: Value, rate: Value) -> Value:
    """Return 0 for a dropped unit, and for a kept one the factor that preserves the mean."""
    return ops.where(uniform < rate, 0, 1 / (1 - rate))
