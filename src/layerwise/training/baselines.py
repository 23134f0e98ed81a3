"""The constant guess that any useful model must beat."""

import numpy as np

from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array
from layerwise.network.passes import output_losses

RAREST = 1e-15
HUBER_STEPS = 10


def constant_loss(architecture: Architecture, targets: Array, weights: Array | None) -> float:
    """Return the lowest mean loss that a network could reach while ignoring its inputs."""
    loss = architecture.loss
    if (targets == targets[0]).all():
        return 0.0
    if loss == "cross_entropy":
        counts = np.bincount(targets[:, 0].astype(np.intp), weights)
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares))
    targets = targets.astype(float)
    best = np.average(targets, axis=0, weights=weights)
    if loss in ("absolute_error", "quantile", "huber"):
        level = architecture.loss_parameter if loss == "quantile" else 0.5
        best = np.quantile(targets, level, axis=0, weights=weights, method="inverted_cdf")
    if loss == "huber":  # outliers put its best far from the mean, so descend from the median
        delta = architecture.loss_parameter
        for _ in range(HUBER_STEPS):
            best += np.average((targets - best).clip(-delta, delta), axis=0, weights=weights)
    elif loss == "poisson":
        best = np.log(np.maximum(best, RAREST))
    elif loss == "binary_cross_entropy":
        best = np.log(np.maximum(best, RAREST) / np.maximum(1 - best, RAREST))
    losses = output_losses(architecture, best[None], targets).sum(axis=1)
    return float(np.average(losses, weights=weights))
