"""Prediction intervals, by split conformal calibration on errors relative to their local size."""

import math
from typing import Self

import numpy as np
from msgspec import Struct

from layerwise.errors import InputError, note
from layerwise.network.parameters import Array

ROWS_PER_BIN, MOST_BINS = 150, 10
MOST_ERRORS = 999  # order statistics kept, which is a level to a fifth of a percent


class Spread(Struct, frozen=True):
    """For one target: the usual error at each size of prediction, and errors relative to it."""

    predictions: np.ndarray
    usual_errors: np.ndarray
    ratios: np.ndarray  # signed and sorted

    def __post_init__(self) -> None:
        arrays = (self.predictions, self.usual_errors, self.ratios)
        sound = all(a.ndim == 1 and a.size and a.dtype == float for a in arrays)
        if not sound or len(self.predictions) != len(self.usual_errors):
            raise ValueError("The errors that calibrate intervals do not fit together.")

    @classmethod
    def of(cls, truth: Array, predicted: Array) -> Self:
        errors, n_bins = truth - predicted, np.clip(len(truth) // ROWS_PER_BIN, 1, MOST_BINS)
        bins = np.array_split(np.argsort(predicted), n_bins)
        centres = np.array([predicted[rows].mean() for rows in bins])
        usual = np.array([np.abs(errors[rows]).mean() for rows in bins])
        usual = np.maximum(usual, usual.max() / 100) if usual.any() else usual + 1
        ratios = np.sort(errors / np.interp(predicted, centres, usual))
        if len(ratios) > MOST_ERRORS:
            ranks = np.arange(1, MOST_ERRORS + 1) * (len(ratios) + 1) // (MOST_ERRORS + 1)
            ratios = ratios[ranks - 1]
        return cls(centres, usual, ratios)

    def bounds(self, predicted: Array, level: float) -> Array:
        """Return (rows, 2): each row's lower and upper bound."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval must be between 0 and 1, not {level}.")
        outside = math.floor((len(self.ratios) + 1) * (1 - level) / 2 + 1e-9)
        if outside == 0:
            most = 1 - 2 / (len(self.ratios) + 1)
            note(f"The held-out errors support intervals of at most {most:.1%}, as given.")
        reach = self.ratios[[max(outside, 1) - 1, -max(outside, 1)]]
        usual = np.interp(predicted, self.predictions, self.usual_errors)
        return predicted[:, None] + usual[:, None] * [min(reach[0], 0), max(reach[1], 0)]
