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
RESIDUE = 1e-13  # what rounding leaves of a column of zeros, as after PCA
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
    ranges = (extents.greatest - extents.least)[_varies(extents, _sizes(extents))]
    return bool(
        extents.mean_square.max() > LARGEST_RMS**2 or (ranges < SMALLEST_TARGET_RANGE).any()
    )


def standardiser(matrix: Any, extents: Extents, centre: bool = True) -> Scaling:
    """Return z-scoring, in the matrix's precision. A sparse matrix is brought into [−1, 1].

    A constant column becomes 0, and any later change in it counts relative to its size.
    """
    size = np.where(_is_zero(extents), 1, _sizes(extents)).astype(float)
    shift, spread = np.zeros_like(size), size
    if isinstance(matrix, np.ndarray) and centre:
        mean, deviation = _mean_and_deviation(matrix, size)
        ranges = extents.greatest / size - extents.least / size
        relative = np.maximum(deviation, ranges / WIDEST_RANGE)
        shift = np.where(ranges == 0, extents.least, mean * size)
        spread = np.where(_varies(extents, size), relative * size, size)
    elif isinstance(matrix, np.ndarray):
        spread = np.clip(np.sqrt(extents.mean_square), size / WIDEST_RANGE, size)
    return Scaling(shift.astype(matrix.dtype), spread.astype(matrix.dtype))


def _sizes(extents: Extents) -> Array:
    return np.maximum(-extents.least, extents.greatest)


def _is_zero(extents: Extents) -> Array:
    sizes = _sizes(extents)
    precision = np.finfo(sizes.dtype)
    return sizes <= max(RESIDUE * min(1, sizes.max()), precision.tiny / precision.eps)


def _varies(extents: Extents, size: Array) -> Array:
    """Tell real variation from rounding in values of the given size."""
    rounding = 4 * np.finfo(extents.least.dtype).eps * size
    return (extents.greatest - extents.least > rounding) & ~_is_zero(extents)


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
