"""A plain network as it acts on raw values, with the model's scaling folded into its weights."""

from dataclasses import replace

import numpy as np

from layerwise.model.model import Model
from layerwise.model.targets import Values
from layerwise.network.parameters import Parameters
from layerwise.network.samples import Scaling


def on_raw_values(model: Model) -> Parameters:
    """Return a float64 network that gives the model's outputs with no scaling around it."""
    target = _target_scaling(model)
    raw = _folded(model.members[0], model.scaling, target)
    if target is not None and raw.architecture.loss == "huber":
        delta = raw.architecture.loss_parameter * float(target.spread.mean())
        raw.architecture = replace(raw.architecture, loss_parameter=delta)
    return raw


def with_raw_network(model: Model, raw: Parameters) -> Model:
    """The inverse of `on_raw_values`: return the model that has this network on raw values."""
    scaled = _folded(raw, _inverse(model.scaling), _inverse(_target_scaling(model)))
    return replace(model, members=(scaled.copy(model.members[0].dtype),))


def _target_scaling(model: Model) -> Scaling | None:
    return model.target.scaling if isinstance(model.target, Values) else None


def _inverse(scaling: Scaling | None) -> Scaling | None:
    if scaling is None:
        return None
    spread = scaling.spread.astype(float)
    return Scaling(-scaling.shift / spread, 1 / spread)


def _folded(network: Parameters, inputs: Scaling | None, target: Scaling | None) -> Parameters:
    folded = network.copy(np.float64)
    weights, biases = folded.weights, folded.biases
    if inputs is not None:
        weights[0][:] /= inputs.spread[:, None]
        biases[0][:] -= inputs.shift @ weights[0]
    if target is not None and network.architecture.output == "exp":
        biases[-1][:] += np.log(target.spread)
    elif target is not None:
        weights[-1][:] *= target.spread
        biases[-1][:] = target.undo(biases[-1])
    return folded
