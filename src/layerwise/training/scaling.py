"""Deciding whether a plain network's inputs and target need standardising, and how."""

from typing import Any

import numpy as np

from layerwise.kernels.extents import Extents
from layerwise.network.parameters import Array
from layerwise.network.samples import Scaling

LARGEST_RMS = 10
SMALLEST_INPUT_RANGE = 0.01
SMALLEST_TARGET_RANGE = 0.25
# Dividing a rarely set column by its deviation would turn its few values into huge ones.
WIDEST_RANGE = 20  # in spreads
BLOCK_VALUES = 1_000_000


def inputs_are_far_from_unit_scale(extents: Extents, sparse: bool) -> bool:
    if extents.mean_square.max() > LARGEST_RMS**2:
        return True
    least, greatest = extents.least.min(), extents.greatest.max()
    if 0 < greatest - least < SMALLEST_INPUT_RANGE:
        return True
    if sparse or 0 <= least <= greatest <= 1:  # a small column here is a rare word or pixel
        return False
    ranges = extents.greatest - extents.least
    return bool((ranges[_varies(extents, max(-least, greatest))] < SMALLEST_INPUT_RANGE).any())


def target_is_far_from_unit_scale(extents: Extents) -> bool:
    ranges = (extents.greatest - extents.least)[_varies(extents)]
    return bool(
        extents.mean_square.max() > LARGEST_RMS**2 or (ranges < SMALLEST_TARGET_RANGE).any()
    )


def standardiser(matrix: Any, extents: Extents, centre: bool = True) -> Scaling:
    """Return z-scoring, in the matrix's precision. A constant column is only shifted."""
    size = np.maximum(-extents.least, extents.greatest).astype(float)
    size[size == 0] = 1
    ranges = extents.greatest / size - extents.least / size
    if isinstance(matrix, np.ndarray) and centre:
        mean, deviation = _mean_and_deviation(matrix, size)
        spread = np.where(_varies(extents), np.maximum(deviation, ranges / WIDEST_RANGE), 1) * size
        constant = ranges == 0
        shift = np.where(constant, extents.least, mean * size)
    else:
        shift, root_mean_square = np.zeros_like(size), np.sqrt(extents.mean_square)
        spread = (
            size
            if not isinstance(matrix, np.ndarray)
            else np.clip(root_mean_square, size / WIDEST_RANGE, size)
        )
    return Scaling(shift.astype(matrix.dtype), spread.astype(matrix.dtype))


def _varies(extents: Extents, size: Array | None = None) -> Array:
    """Tell real variation from rounding in values of the given size."""
    if size is None:
        size = np.maximum(-extents.least, extents.greatest)
    return extents.greatest - extents.least > 4 * np.finfo(extents.least.dtype).eps * size


def _mean_and_deviation(matrix: Array, size: Array) -> tuple[Array, Array]:
    """Work in blocks, to need little memory, and in units of `size`, to never overflow."""
    length, origin = max(1, BLOCK_VALUES // matrix.shape[1]), matrix[0] / size
    total, squares = np.zeros((2, matrix.shape[1]))
    for start in range(0, len(matrix), length):
        block = matrix[start : start + length] / size - origin
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean = total / len(matrix)
    return origin + mean, np.sqrt(np.maximum(squares / len(matrix) - mean**2, 0))
