"""The rows that a prediction is compared with. Their mean prediction is the baseline."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from layerwise.explain.rows import Rows, sample_of
from layerwise.model import Model
from layerwise.network.parameters import Array
from layerwise.tables.columns import UNKNOWN, Column
from layerwise.tables.encoding import Encoding
from layerwise.tables.features import Curve, Dummies, Line

MOST_CANDIDATES = 4096
_normal_score = np.vectorize(NormalDist().inv_cdf)
QUANTILE_SCORES = _normal_score([0.002, 0.1, 0.5, 0.9, 0.998])  # of `Column.quantiles`


class Reference(NamedTuple):
    encoded: Array
    wording: str


def from_background(model: Model, background: Rows, count: int, seed: int) -> Reference:
    """Pick rows evenly by their predictions, so that a few have the mean of the many."""
    rows = background.encoded[sample_of(len(background), MOST_CANDIDATES, seed)]
    if len(rows) > count:
        estimates = model.estimates(rows)
        keys = estimates.argmax(axis=1) if estimates.shape[1] > 2 else estimates[:, 0]
        rows = rows[np.argsort(keys, kind="stable")[(_levels(count) * len(rows)).astype(np.intp)]]
    return Reference(rows, f"the mean prediction for {len(rows)} row(s) of the background table")


def from_model(model: Model, count: int, seed: int) -> Reference:
    """Make rows up from what the model remembers of each column, as it holds no real ones."""
    inputs = model.inputs
    if not isinstance(inputs, Encoding):
        centred = model.scaling is not None and model.scaling.shift.any()
        row = model.scaling.shift if model.scaling else np.zeros(inputs.n_columns)
        wording = "the training means" if centred else "a row of zeros"
        return Reference(row[None].astype(model.members[0].dtype), f"the prediction for {wording}")
    random = np.random.default_rng(seed)
    values = [random.permutation(_typical(column, _levels(count))) for column in inputs.used]
    encoded = inputs.encode_values(values)
    if (encoded == encoded[0]).all():
        return Reference(encoded[:1], "the prediction for the training means")
    wording = f"the mean prediction for {count} made-up rows, each column spread as in training"
    return Reference(encoded, wording)


def _levels(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _typical(column: Column, levels: Array) -> Array:
    """Return the column's values at these levels of its training distribution."""
    if column.kind == "category":
        if isinstance(flags := column.features[0], Dummies):
            return 1.0 + np.cumsum(flags.shares)[:-1].searchsorted(levels)
        return np.full(len(levels), float(UNKNOWN))  # which the networks take as no information
    present = levels < 1 - column.missing_share
    values = np.full(len(levels), np.nan)
    if present.any():
        values[present] = _quantiles(column, _levels(present.sum()))
    return values


def _quantiles(column: Column, levels: Array) -> Array:
    for feature in column.features:
        if isinstance(feature, Line):
            if feature.shared:
                return np.full(len(levels), feature.centre)
            share_low = (feature.high - feature.centre) / (feature.high - feature.low)
            return np.where(levels < share_low, feature.low, feature.high)
        if isinstance(feature, Curve):  # its scores fill in the shape between the five quantiles
            anchors = np.interp(column.quantiles, feature.edges, feature.scores)
            scores = np.interp(_normal_score(levels), QUANTILE_SCORES, anchors)
            return feature.edges[np.abs(scores[:, None] - feature.scores).argmin(axis=1)]
    return np.interp(levels, [0.1, 0.5, 0.9], column.quantiles[1:4])  # the ends may be outliers
