"""The ways in which one column's values enter a network.

A feature turns a column of float64 values into a list of input columns. The last `len(knots)` of
them are positions in learned tables. Features are written on `ops`, so they also export.
"""

from math import tau
from typing import Annotated, Any, Protocol

import numpy as np
from msgspec import Meta, Struct

from layerwise.formulas.ops import Value
from layerwise.network.numpy_ops import ArrayOps, NumpyOps

SOFT_LIMIT = 3  # spreads
MANY_VALUES, FEW_EDGES = 1000, 128
Positive = Annotated[float, Meta(gt=0)]


class FeatureOps(ArrayOps, Protocol):
    def cos(self, x: Value) -> Value: ...
    def is_nan(self, x: Value) -> Value: ...

    def interpolate(self, x: Value, edges: np.ndarray, heights: np.ndarray) -> Value:
        """Follow straight lines between points, and stay level beyond the ends."""

    def pick(self, values: np.ndarray, index: Value) -> Value:
        """Return the value at each whole-numbered index."""


class NumpyFeatureOps(NumpyOps):
    is_nan = staticmethod(np.isnan)

    def interpolate(self, x: Value, edges: np.ndarray, heights: np.ndarray) -> Value:
        if len(x) < MANY_VALUES or len(edges) > FEW_EDGES or not _are_ordinary(edges):
            return np.interp(x, edges, heights)
        # Counting the edges below is three times as quick as NumPy's search, which mispredicts.
        x = np.clip(x, edges[0], edges[-1])
        below = np.sum(x >= edges[1:, None], axis=0, dtype=np.uint8).astype(np.intp)
        slopes = np.append(np.diff(heights) / np.diff(edges), 0)
        return heights[below] + (x - edges[below]) * slopes[below]

    def pick(self, values: np.ndarray, index: Value) -> Value:
        return values.take(index.astype(np.intp), axis=-1)


def _are_ordinary(edges: np.ndarray) -> bool:
    """Between such edges, no slope overflows."""
    return bool(np.abs(edges).max() < 1e300 and np.diff(edges).min() > 1e-300)


class Feature(Struct, frozen=True):
    @property
    def width(self) -> int:
        return 1

    @property
    def knots(self) -> tuple[int, ...]:
        return ()

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        raise NotImplementedError


class Gap(Feature, tag="gap", frozen=True):
    """Whether the value was missing. This feature alone sees the column before it is filled."""

    share: float

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        return [ops.where(ops.is_nan(x), 1.0, 0 * ops.where(ops.is_nan(x), 0, x)) - self.share]


class Line(Feature, tag="line", frozen=True):
    """A value within known bounds: a flag, or a pixel."""

    low: float
    high: float
    centre: float
    spread: Positive
    shared: bool = False  # the bounds are those of a whole image

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        return [(ops.clip(x, self.low, self.high) - self.centre) / self.spread]


class Squash(Feature, tag="squash", frozen=True):
    """Robust scaling with a soft limit, which tames outliers (Holzmüller et al., 2024)."""

    centre: float
    spread: Positive

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        z = ops.clip((x - self.centre) / self.spread, -1e6, 1e6)
        return [z / ops.sqrt(1 + z * z / SOFT_LIMIT**2)]


class Curve(Feature, tag="curve", frozen=True):
    """The value's rank as a normal score, and its position among the edges of a learned curve."""

    edges: np.ndarray
    scores: np.ndarray
    exact: bool = False  # each value is an edge, with rows enough to be learned on its own

    def __post_init__(self) -> None:
        n_edges = self.edges.size
        arrays = (self.edges, self.scores)
        if n_edges < 2 or any(a.shape != (n_edges,) or a.dtype != float for a in arrays):
            raise ValueError("A curve needs a score for each of two or more edges.")
        if not (np.isfinite(arrays).all() and (self.edges[1:] > self.edges[:-1]).all()):
            raise ValueError("A curve needs finite scores at rising edges.")

    @property
    def width(self) -> int:
        return 2

    @property
    def knots(self) -> tuple[int, ...]:
        return (len(self.edges),)

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        position = ops.interpolate(x, self.edges, np.arange(len(self.edges), dtype=float))
        below = ops.floor(position)
        rises = np.append(self.scores[1:] - self.scores[:-1], 0)
        return [
            ops.pick(self.scores, below) + (position - below) * ops.pick(rises, below),
            position,
        ]


class Cycle(Feature, tag="cycle", frozen=True):
    """The phase of a time in seconds: a point on a circle, and a position on a learned curve."""

    period: Positive
    steps: int

    @property
    def width(self) -> int:
        return 3

    @property
    def knots(self) -> tuple[int, ...]:
        return (self.steps + 1,)

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        phase = x / self.period - ops.floor(x / self.period)
        return [ops.cos(tau * phase), ops.cos(tau * (phase - 0.25)), phase * self.steps]


class Dummies(Feature, tag="dummies", frozen=True):
    """A centred flag for each level. Code 0, an unknown level, is the average of the known ones."""

    shares: Annotated[tuple[float, ...], Meta(min_length=2, max_length=1000)]

    @property
    def width(self) -> int:
        return 1 if len(self.shares) == 2 else len(self.shares)

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        shares = np.array(self.shares)[:, None]
        flags = np.hstack([0 * shares, np.eye(len(shares)) - shares])
        return [ops.pick(row, x) for row in (2 * flags[1:] if len(shares) == 2 else flags)]


class Lookup(Feature, tag="lookup", frozen=True):
    """Learned values for each of many levels."""

    n_codes: int

    @property
    def knots(self) -> tuple[int, ...]:
        return (self.n_codes,)

    def encode(self, ops: FeatureOps, x: Value) -> list[Value]:
        return [x]


AnyFeature = Gap | Line | Squash | Curve | Cycle | Dummies | Lookup
NUMPY_FEATURES: Any = NumpyFeatureOps()
