"""The forward and backward passes, written to be read. The compiled engine is checked on them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.losses import LOSSES
from layerwise.formulas.ops import Value
from layerwise.network.architecture import EMBEDDING_WIDTH, Architecture
from layerwise.network.numpy_ops import NUMPY, ArrayOps
from layerwise.network.parameters import Array, Parameters


class Forward(NamedTuple):
    """Everything that a forward pass computes, each (rows, units)."""

    nets: list[Value]  # per layer, z = x W + b
    values: list[Value]  # the first layer's input, then each layer's a = f(z)

    @property
    def outputs(self) -> Value:
        return self.values[-1]


class Backward(NamedTuple):
    losses: Array  # (rows,)
    deltas: list[Array]  # per layer, ∂loss/∂z, (rows, units)
    gradient: Parameters  # of the summed loss


def forward(
    parameters: Parameters, rows: Value, ops: ArrayOps = NUMPY, masks: Sequence[Value] = ()
) -> Forward:
    """Run rows through the network. `masks` are dropout factors for the input of each layer."""
    architecture = parameters.architecture
    if architecture.knots is not None:
        rows = embed(parameters, rows, ops) * parameters.scale
    nets, values = [], [rows]
    for layer, name in enumerate(architecture.activations):
        if masks:
            values[-1] = values[-1] * masks[layer]
        nets.append(values[-1] @ parameters.weights[layer] + parameters.biases[layer])
        values.append(ACTIVATIONS[name].value(ops, scores(name, nets[-1], ops)))
    return Forward(nets, values)


def scores(activation: str, net: Value, ops: ArrayOps = NUMPY) -> Value:
    """Return the z that the elementwise formulas expect."""
    return ops.log_softmax(net) if ACTIVATIONS[activation].normalised else net


def embed(parameters: Parameters, rows: Value, ops: ArrayOps = NUMPY) -> Value:
    """Replace each position by the values found there in its table."""
    architecture = parameters.architecture
    if not architecture.knots:
        return rows
    below, fraction = _locate(architecture, rows, ops)
    low, high = (ops.take_rows(parameters.table, knot) for knot in (below, below + 1))
    return ops.join([rows[..., : architecture.n_plain], low + fraction * (high - low)])


def _locate(architecture: Architecture, rows: Value, ops: ArrayOps) -> tuple[Value, Value]:
    """Return the table row below each position, and how far it is towards the next."""
    knots = architecture.knots or ()
    last = ops.constant([count - 1 for count in knots], rows)
    first_rows = ops.constant(list(accumulate(knots[:-1], initial=0)), rows)
    position = ops.clip(rows[..., architecture.n_plain :], 0, last)
    below = ops.clip(ops.floor(position), 0, last - 1)
    return first_rows + below, (position - below)[..., None]


def output_losses(
    architecture: Architecture, net: Value, targets: Value, ops: ArrayOps = NUMPY
) -> Value:
    """Return the loss of each output, (rows, outputs), from the last layer's net input."""
    z = scores(architecture.output, net, ops)
    a = ACTIVATIONS[architecture.output].value(ops, z)
    return LOSSES[architecture.loss].value(ops, z, a, targets, architecture.loss_parameter)


def backward(
    parameters: Parameters,
    rows: Array,
    targets: Array,
    row_weights: Array | None = None,
    masks: Sequence[Array] = (),
) -> Backward:
    """Propagate the loss of rows, with targets (rows, outputs), back to every parameter."""
    architecture = parameters.architecture
    nets, values = forward(parameters, rows, masks=masks)
    weight = 1 if row_weights is None else row_weights[:, None]
    gradient = Parameters(architecture, parameters.dtype)

    deltas = [weight * _output_delta(architecture, nets[-1], values[-1], targets)]
    for layer in reversed(range(len(nets))):
        gradient.weights[layer][:] = values[layer].T @ deltas[0]
        gradient.biases[layer][:] = deltas[0].sum(axis=0) * architecture.biases
        if layer == 0 and architecture.knots is None:
            break
        blame = deltas[0] @ parameters.weights[layer].T * (masks[layer] if masks else 1)
        if layer == 0:
            _embedding_gradient(parameters, rows, blame, gradient)
        else:
            activation, z = ACTIVATIONS[architecture.activations[layer - 1]], nets[layer - 1]
            deltas.insert(0, blame * activation.slope(NUMPY, z, activation.value(NUMPY, z)))
    losses = (weight * output_losses(architecture, nets[-1], targets)).sum(axis=1)
    return Backward(losses, deltas, gradient)


def _output_delta(architecture: Architecture, net: Array, a: Array, targets: Array) -> Array:
    loss, activation = LOSSES[architecture.loss], ACTIVATIONS[architecture.output]
    z = scores(architecture.output, net)
    delta = loss.slope(NUMPY, z, a, targets, architecture.loss_parameter)
    if loss.output is None:
        delta = delta * activation.slope(NUMPY, z, a)
        if activation.normalised:  # raising one score lowers every other probability
            delta = delta - a * delta.sum(axis=1, keepdims=True)
    return delta


def _embedding_gradient(
    parameters: Parameters, rows: Array, blame: Array, gradient: Parameters
) -> None:
    architecture = parameters.architecture
    gradient.scale[:] = (blame * embed(parameters, rows)).sum(axis=0)
    if architecture.knots:
        below, fraction = _locate(architecture, rows, NUMPY)
        looked_up = (blame * parameters.scale)[:, architecture.n_plain :]
        looked_up = looked_up.reshape(len(rows), -1, EMBEDDING_WIDTH)
        np.add.at(gradient.table, below.astype(np.intp), (1 - fraction) * looked_up)
        np.add.at(gradient.table, below.astype(np.intp) + 1, fraction * looked_up)
