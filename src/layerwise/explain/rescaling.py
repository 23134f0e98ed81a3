"""Contributions for wide tables, by DeepLIFT's rescale rule (Shrikumar et al., 2017).

Between a reference row and the real one, each unit changes by its secant slope times the change in
its input. Chaining those slopes shares out the whole change in one pass, however many the columns.
"""

import numpy as np

from layerwise.explain.rows import owners
from layerwise.model import Classes, Model
from layerwise.network.architecture import EMBEDDING_WIDTH
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array, Parameters
from layerwise.network.passes import Forward, forward

BLOCK_VALUES = 2**20


def rescaled_contributions(model: Model, rows: Array, outputs: Array, reference: Array) -> Array:
    """Return (rows, used columns), averaged over the reference rows."""
    networks = [member.copy(np.float64) for member in model.members]
    starts = _passes(model, networks, reference)
    widest = max(max(network.architecture.sizes) for network in networks)
    length = max(1, BLOCK_VALUES // (widest * max(len(reference), len(networks))))
    result = np.zeros((len(rows), owners(model).max() + 1))
    for start in range(0, len(rows), length):
        block = slice(start, start + length)
        ends = _passes(model, networks, rows[block])
        slopes = _target_slopes(model, _total(model, ends), _total(model, starts), outputs[block])
        for network, weight, end, begin in zip(networks, model.weights, ends, starts, strict=True):
            parts = _share_out(network, end, begin, weight * slopes)
            np.add.at(result[block].T, input_owners(model, network), parts.T)
    return result


def input_owners(model: Model, network: Parameters) -> Array:
    """The used column behind each row of a network's first weights."""
    plain, positions = np.split(owners(model), [network.architecture.n_plain])
    return np.append(plain, positions.repeat(EMBEDDING_WIDTH))


def _passes(model: Model, networks: list[Parameters], rows: Array) -> list[Forward]:
    scaled = model.scaled(rows).astype(float)
    return [forward(network, scaled) for network in networks]


def _total(model: Model, passes: list[Forward]) -> Array:
    return np.tensordot(model.weights, [each.outputs for each in passes], 1)


def _target_slopes(model: Model, end: Array, start: Array, outputs: Array) -> Array:
    """Return (rows, references, outputs): the slopes of the explained estimate."""
    target, n_outputs = model.target, model.target.n_outputs
    if isinstance(target, Classes) and target.from_scores and n_outputs > 1:
        return _through_softmax(np.eye(n_outputs)[outputs][:, None], end, start)
    rise = target.estimates(end)[:, None] - target.estimates(start)
    chosen = np.take_along_axis(rise, outputs[:, None, None], axis=2)
    own = np.eye(n_outputs)[np.minimum(outputs, n_outputs - 1)][:, None]
    return own * _secant(chosen, end[:, None] - start)


def _share_out(network: Parameters, end: Forward, start: Forward, slopes: Array) -> Array:
    for layer, activation in reversed(list(enumerate(network.architecture.activations))):
        nets = end.nets[layer], start.nets[layer]
        if activation == "softmax":
            slopes = _through_softmax(slopes, *nets)
        else:
            rise = end.values[layer + 1][:, None] - start.values[layer + 1]
            slopes = slopes * _secant(rise, nets[0][:, None] - nets[1])
        flat = slopes.reshape(-1, slopes.shape[2]) @ network.weights[layer].T
        slopes = flat.reshape(*slopes.shape[:2], -1)
    return (slopes * (end.values[0][:, None] - start.values[0])).mean(axis=1)


def _through_softmax(slopes: Array, end: Array, start: Array) -> Array:
    """With m the secant slopes of exp, Δp = m (Δz − the m-weighted mean of Δz), as ΣΔp = 0."""
    logs = NUMPY.log_softmax(end)[:, None], NUMPY.log_softmax(start)
    run = logs[0] - logs[1]
    secants = np.where(
        np.abs(run) > 1e-9, _secant(np.exp(logs[0]) - np.exp(logs[1]), run), np.exp(logs[0])
    )
    weighted = slopes * secants
    return weighted - secants * (weighted.sum(axis=2) / secants.sum(axis=2))[..., None]


def _secant(rise: Array, run: Array) -> Array:
    """A unit whose input does not change passes nothing on."""
    return rise / np.where(np.abs(run) > 1e-12, run, np.inf)
