"""How the prediction follows one column, and which pairs of columns act together."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from layerwise.explain.outputs import find_output, output_names
from layerwise.explain.rows import Rows, owners, spell, used_columns
from layerwise.model import Classes, Model
from layerwise.network.parameters import Array
from layerwise.network.passes import forward
from layerwise.tables.columns import Column

EFFECT_ROWS, INTERACTION_ROWS = 300, 600
GRID_POINTS, MOST_LEVELS = 30, 30
MOST_PAIRED_COLUMNS = 12


class Effect(NamedTuple):
    """The mean prediction if every row had each value: partial dependence (Friedman, 2001)."""

    column: Column
    grid: Array  # numbers or codes; NaN is last, where values are missing
    outputs: list[str]
    means: Array  # (grid, outputs)

    @property
    def values(self) -> pl.Series:
        kind, numbers = self.column.kind, pl.Series("value", self.grid, nan_to_null=True)
        if kind == "date":
            return (numbers * 1e3).cast(pl.Int64).cast(pl.Datetime("ms"))
        if kind == "number":
            return numbers
        return pl.Series("value", [spell(self.column, value) for value in self.grid])

    def to_frame(self) -> pl.DataFrame:
        return pl.concat(
            pl.DataFrame({"value": self.values, "output": name, "prediction": means})
            for name, means in zip(self.outputs, self.means.T, strict=True)
        )


def effect(model: Model, rows: Rows, at: int, output: Any = None) -> Effect:
    column, owned = used_columns(model)[at], owners(model) == at
    grid = _grid(column, rows.values[at])
    sample = rows.sample(EFFECT_ROWS)
    values = [each[:1].repeat(len(grid)) for each in sample.values]
    values[at] = grid
    means = []
    for setting in Rows.from_values(model, values).encoded:
        sample.encoded[:, owned] = setting[owned]
        means.append(model.estimates(sample.encoded).mean(axis=0, dtype=float))
    names, fixed = output_names(model), find_output(model, output)
    shown = slice(None) if fixed is None else slice(fixed, fixed + 1)
    return Effect(column, grid, names[shown], np.array(means)[:, shown])


def interactions(model: Model, rows: Rows, ranked: list[str], output: Any = None) -> pl.DataFrame:
    """Rank the pairs among the first columns of `ranked`.

    Swapping two columns with another row's does what the two single swaps do, unless they interact.
    Half the root mean square of the excess is the standard deviation of their joint part.
    """
    places = {column.name: at for at, column in enumerate(used_columns(model))}
    names = [name for name in ranked if name in places][:MOST_PAIRED_COLUMNS]
    owner, fixed = owners(model), find_output(model, output)
    picks = np.random.default_rng(0).integers(len(rows), size=(2, INTERACTION_ROWS))
    own, other = rows.encoded[picks]

    def swapped(*swaps: str) -> Array:
        taken = np.isin(owner, [places[name] for name in swaps])
        scores = _additive_scale(model, np.where(taken, other, own))
        return scores if fixed is None else scores[:, fixed]

    neither, single = swapped(), {name: swapped(name) for name in names}
    pairs = [
        (a, b, np.sqrt(np.mean((swapped(a, b) - single[a] - single[b] + neither) ** 2)) / 2)
        for a, b in combinations(names, 2)
    ]
    schema = {"first": pl.String, "second": pl.String, "strength": pl.Float64}
    table = pl.DataFrame(pairs, schema, orient="row")
    return table.sort("strength", descending=True, maintain_order=True)


def _additive_scale(model: Model, rows: Array) -> Array:
    """Probabilities level off, which would pass for an interaction. Log-odds do not."""
    target = model.target
    if not isinstance(target, Classes):
        return model.estimates(rows).astype(float)
    if target.from_scores:
        scores = model.outputs(rows).astype(float)
    else:  # a plain network: look behind its last activation
        scores = forward(model.members[0], model.scaled(rows).astype(float)).nets[-1]
    if target.multilabel:
        return scores
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    return scores - scores.mean(axis=1, keepdims=True)


def _grid(column: Column, values: Array) -> Array:
    present = values[~np.isnan(values)]
    grid, counts = np.unique(present, return_counts=True)
    if column.kind == "category":
        return grid[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    if len(grid) > GRID_POINTS:
        # Quantiles serve the dense parts, and even steps the sparse.
        dense = np.quantile(present, np.linspace(0.01, 0.99, GRID_POINTS // 2), method="nearest")
        dense = dense if np.ptp(dense) else grid[[0, -1]]
        even = np.linspace(dense[0], dense[-1], GRID_POINTS // 2, endpoint=False)
        grid = np.union1d(dense, grid[grid.searchsorted(even)])
    return np.append(grid, np.nan) if len(present) < len(values) else grid
