"""Linear hidden layers add nothing: (x V + c) W + d = x (V W) + (c W + d)."""

from dataclasses import replace

import numpy as np

from layerwise.errors import InputError
from layerwise.network.parameters import Parameters


def collapse(parameters: Parameters) -> Parameters:
    """Return the one layer that computes what all the layers do."""
    architecture = parameters.architecture
    for layer, name in enumerate(architecture.activations[:-1], 1):
        if name != "identity":
            raise InputError(
                f"Layer {layer} has the {name!r} activation. "
                "Only hidden layers that are all 'identity' collapse into one."
            )
    weights, biases = parameters.weights[0], parameters.biases[0]
    for later, added in zip(parameters.weights[1:], parameters.biases[1:], strict=True):
        with np.errstate(over="ignore"):  # the network that is given them refuses infinities
            weights, biases = weights @ later, biases @ later + added
    single = replace(architecture, sizes=weights.shape, activations=(architecture.output,))
    return Parameters.from_arrays(single, {"weights.0": weights, "biases.0": biases})
