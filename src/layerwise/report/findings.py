"""What a report is about: a model, and what it makes of some rows. Each part is found once."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from layerwise.errors import InputError, note
from layerwise.explain import effects
from layerwise.explain.explanation import Explanation, explain, overall
from layerwise.explain.outputs import find_output, output_names, quantity
from layerwise.explain.rows import Rows, indexable, sample_of
from layerwise.model import Classes, Model
from layerwise.model.evaluation import Evaluation, evaluate
from layerwise.model.scores import log_losses
from layerwise.network.parameters import Array
from layerwise.tables.encoding import Encoding

MOST_ROWS, MOST_VALUES = 50_000, 10_000_000  # beyond either, a sample is used
WORST_ROWS = 6
ROUNDING = 1e-3  # an interaction this small, in log-odds or in deviations, is none


class Excerpt(NamedTuple):
    """Where a table comes from, if it is a sample of a file that is too large to hold."""

    numbers: Array  # of its rows, in the file
    n_rows: int  # of the file's rows with an answer


def most_rows(model: Model) -> int:
    return min(MOST_ROWS, MOST_VALUES // model.inputs.n_given)


class Findings:
    def __init__(
        self,
        model: Model,
        table: Any,
        answers: pl.DataFrame | None = None,
        *,
        output: Any = None,
        trained_on: bool | None = None,
        image_shape: tuple[int, ...] = (),
        excerpt: Excerpt | None = None,
    ) -> None:
        table = indexable(model, table)
        known = np.arange(table.shape[0]) if answers is None else _answered(answers, table.shape[0])
        used = known[sample_of(len(known), most_rows(model))]
        self.model, self.output = model, output
        self.numbers = excerpt.numbers[used] if excerpt else used
        self.n_rows = excerpt.n_rows if excerpt else len(known)
        self.rows = Rows.read(model, table[used])
        self.answers = None if answers is None else answers[used]
        self.trained_on = self._like_training() if trained_on is None else trained_on
        self.image_shape = _image_shape(model, image_shape)
        self.focus = find_output(model, output)
        name = None if self.focus is None else output_names(model)[self.focus]
        self.quantity = quantity(model, name)

    @property
    def classes(self) -> Classes | None:
        """The target, where each row has exactly one label."""
        target = self.model.target
        return target if isinstance(target, Classes) and not target.multilabel else None

    @cached_property
    def evaluation(self) -> Evaluation:
        if self.answers is None:
            raise InputError("This needs the true answers. Give y as well.")
        return evaluate(self.model, self.rows.encoded, self.answers)

    @cached_property
    def explanation(self) -> Explanation:
        return overall(self.model, self.rows, self.output)

    @cached_property
    def importance(self) -> pl.DataFrame:
        return self.explanation.importance().filter(pl.col("importance") > 0)

    @cached_property
    def interactions(self) -> pl.DataFrame:
        ranked = self.importance["column"].to_list()
        pairs = effects.interactions(self.model, self.rows, ranked, self.output)
        unit = 1 if isinstance(self.model.target, Classes) else self.explanation.prediction.std()
        return pairs.filter(pl.col("strength") > ROUNDING * unit)

    @cached_property
    def by_error(self) -> Array:
        """The rows, from the worst predicted to the best."""
        truth, estimates = self.evaluation.truth, self.evaluation.estimates
        if self.classes:
            return np.argsort(-log_losses(truth, estimates), kind="stable")
        errors = np.abs(truth - estimates)
        errors = errors.sum(axis=1) if self.focus is None else errors[:, self.focus]
        return np.argsort(-errors, kind="stable")

    @cached_property
    def worst(self) -> Explanation:
        rows = self.rows.take(self.by_error[:WORST_ROWS])
        return explain(self.model, rows, self.rows, self.output)

    def _like_training(self) -> bool:
        """The model holds no rows, but it knows how many there were, and each column's range."""
        inputs, summary = self.model.inputs, self.model.summary
        if summary is None or not isinstance(inputs, Encoding):
            return False
        ends = np.array(
            [
                (np.nanmin(values), np.nanmax(values), column.quantiles[0], column.quantiles[-1])
                for column, values in zip(inputs.used, self.rows.values, strict=True)
                if column.quantiles and not np.isnan(values).all()
            ]
        ).reshape(-1, 4)
        if len(self.rows) < self.n_rows:  # a sample need not reach the ends
            return self.n_rows == summary.rows
        return self.n_rows == summary.rows and bool(np.allclose(ends[:, :2], ends[:, 2:], atol=0))


def _answered(answers: pl.DataFrame, n_rows: int) -> Array:
    if len(answers) != n_rows:
        raise InputError(f"The table has {n_rows} rows, but y has {len(answers)}.")
    present = answers.fill_nan(None).select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not present.any():
        raise InputError(f"No row has a value in {answers.columns[0]!r}.")
    if lost := n_rows - int(present.sum()):
        note(f"Rows with no {answers.columns[0]!r} were left out ({lost:,} of {n_rows:,}).")
    return np.flatnonzero(present.to_numpy())


def _image_shape(model: Model, given: tuple[int, ...]) -> tuple[int, ...]:
    inputs, side = model.inputs, math.isqrt(model.inputs.n_given)
    if given and (len(given) not in (2, 3) or math.prod(given) != inputs.n_given):
        raise InputError(f"image_shape {given} does not fit the model's {inputs.n_given} columns.")
    if given or not isinstance(inputs, Encoding):
        return tuple(given)
    if len(inputs.image_shape) in (2, 3):
        return inputs.image_shape
    return (side, side) if inputs.is_pixels and side**2 == inputs.n_given else ()
