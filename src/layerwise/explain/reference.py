"""The rows that a prediction is compared with. Their mean prediction is the baseline."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from layerwise.explain.rows import Rows, sample_of
from layerwise.model import Model
from layerwise.network.parameters import Array
from layerwise.network.passes import embed
from layerwise.tables.columns import UNKNOWN, Column
from layerwise.tables.encoding import Encoding
from layerwise.tables.features import Curve, Dummies, Line

MOST_CANDIDATES, TRIES = 4096, 8
_normal_score = np.vectorize(NormalDist().inv_cdf)
QUANTILE_SCORES = _normal_score([0.002, 0.1, 0.5, 0.9, 0.998])  # of `Column.quantiles`


class Reference(NamedTuple):
    encoded: Array
    wording: str


def from_background(model: Model, background: Rows, count: int, seed: int) -> Reference:
    rows = background.encoded[sample_of(len(background), MOST_CANDIDATES, seed)]
    if len(rows) > count:
        rows = rows[_representatives(model, rows, count, np.random.default_rng(seed))]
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


def _representatives(model: Model, rows: Array, count: int, random: np.random.Generator) -> Array:
    """Pick a row from each band of predictions, such that the few have the means of the many.

    By chance alone, a rare but weighty value would often be missed, or picked three times.
    """
    estimates = model.estimates(rows)
    keys = estimates.argmax(axis=1) if estimates.shape[1] > 2 else estimates[:, 0]
    bands = np.array_split(np.argsort(keys, kind="stable"), count)
    candidates = np.array([random.choice(band, TRIES) for band in bands])
    inputs = embed(model.members[0], rows).astype(float)
    offsets = (inputs[candidates] - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-30)
    picks = np.zeros(count, np.intp)
    total = offsets[:, 0].sum(axis=0)
    for band in np.tile(np.arange(count), 2):
        totals = total - offsets[band, picks[band]] + offsets[band]
        picks[band] = np.square(totals).sum(axis=1).argmin()
        total = totals[picks[band]]
    return candidates[np.arange(count), picks]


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
            return _along(feature, column.quantiles, levels)
    return np.interp(levels, [0.1, 0.5, 0.9], column.quantiles[1:4])  # the ends may be outliers


def _along(curve: Curve, quantiles: tuple[float, ...], levels: Array) -> Array:
    """Return edges, so that a count stays whole."""
    anchors = np.interp(quantiles, curve.edges, curve.scores)
    scores = np.interp(_normal_score(levels), QUANTILE_SCORES, anchors)
    if quantiles[0] == quantiles[3]:
        # Mostly one value, such as 0, whose score is that of the middle of its rows. The scores
        # have mean 0, which gives away how few the others are.
        others = curve.scores[1:]
        share = anchors[0] / (anchors[0] - np.median(others))
        scores = np.where(
            levels > 1 - share,
            np.quantile(others, np.clip(1 - (1 - levels) / share, 0, 1)),
            anchors[0],
        )
    return curve.edges[np.abs(scores[:, None] - curve.scores).argmin(axis=1)]
