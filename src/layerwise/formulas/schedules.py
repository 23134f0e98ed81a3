"""Factors on the learning rate and on regularisation as training goes on."""

from math import pi
from typing import Any

from layerwise.formulas.ops import Value


def inverse_scaling(rows_seen: int, power: float) -> float:
    return (rows_seen + 1.0) ** -power


def warm_cosine(ops: Any, progress: Value, warm_up: float) -> Value:
    """Rise in a straight line until `warm_up`, then fall along a cosine to 0 at progress 1."""
    falling = 0.5 + 0.5 * ops.cos(pi * (progress - warm_up) / (1 - warm_up))
    return ops.where(progress < warm_up, progress / warm_up, falling)


def fade(ops: Any, progress: Value) -> Value:
    """Stay at 1 for the first half, then fall along a cosine to 0."""
    return 0.5 + 0.5 * ops.cos(pi * ops.clip(2 * progress - 1, 0, 1))
