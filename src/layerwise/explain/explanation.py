"""Each row's prediction, as a baseline plus a contribution from every original column."""

import html
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from layerwise import limits
from layerwise.errors import InputError
from layerwise.explain import reference
from layerwise.explain.outputs import chosen_outputs, output_names, quantity
from layerwise.explain.rescaling import rescaled_contributions
from layerwise.explain.rows import Rows, all_names, spell, used_columns, used_places
from layerwise.explain.shapley import shapley_values
from layerwise.model import Model
from layerwise.network.parameters import Array

SAMPLES, WIDE_SAMPLES, WIDE_COLUMNS = 32, 8, 200
MOST_WALKED_COLUMNS = 80  # a walk runs the networks once per column
SUMMARY_WORK = 6e10  # multiply-adds, about a second
FEWEST_SUMMARY_ROWS, MOST_SUMMARY_ROWS = 100, 1000
SHOWN_ROWS, SHOWN_REASONS = 5, 6


class Reason(NamedTuple):
    column: str
    value: str
    contribution: float


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """For each row, `baseline + contributions.sum(axis=1)` is `prediction`."""

    contributions: Array  # (rows, columns)
    baseline: Array  # (rows,)
    prediction: Array  # (rows,): a value, or the probability of that row's `output`
    output: Array  # (rows,): the name of the label or target that is explained
    reference: str  # what the baseline is, in words
    _model: Model
    _rows: Rows

    @property
    def columns(self) -> list[str]:
        return all_names(self._model)

    def __len__(self) -> int:
        return len(self.prediction)

    def __getitem__(self, rows: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        parts = ("contributions", "baseline", "prediction", "output")
        taken = {name: getattr(self, name)[rows] for name in parts}
        return replace(self, **taken, _rows=self._rows.take(rows))

    def to_frame(self) -> pl.DataFrame:
        """A row per row. Where the table has one of our own names, ours gains an underscore."""
        frame = pl.from_numpy(self.contributions, self.columns, orient="row")
        own = {"output": self.output.tolist(), "prediction": self.prediction}
        for at, (name, values) in enumerate((own | {"baseline": self.baseline}).items()):
            while name in frame.columns:
                name += "_"
            frame.insert_column(at, pl.Series(name, values))
        return frame

    def importance(self) -> pl.DataFrame:
        """Each column's mean absolute contribution, and its share of the total, largest first."""
        sizes = np.abs(self.contributions).mean(axis=0)
        table = {"column": self.columns, "importance": sizes, "share": sizes / (sizes.sum() or 1)}
        return pl.DataFrame(table).sort("importance", descending=True, maintain_order=True)

    def reasons(self, row: int = 0, most: int = SHOWN_REASONS) -> list[Reason]:
        """A row's largest contributions, followed by the sum of any others."""
        columns, parts = (
            used_columns(self._model),
            self.contributions[row, used_places(self._model)],
        )
        order = np.argsort(-np.abs(parts), kind="stable")
        shown, rest = np.split(order, [most if len(order) > most + 1 else len(order)])
        reasons = [
            Reason(columns[at].name, spell(columns[at], self._rows.values[at][row]), parts[at])
            for at in shown
        ]
        return reasons + [Reason(f"{len(rest):,} others", "", parts[rest].sum())] * bool(len(rest))

    def heading(self, row: int = 0) -> str:
        return (
            f"{quantity(self._model, self.output[row])} is {figure(self.prediction[row])}, "
            f"from a baseline of {figure(self.baseline[row])}"
        )

    def __repr__(self) -> str:
        lines = [self._title()]
        for row in range(min(len(self), SHOWN_ROWS)):
            lines.append(f"Row {row}: {self.heading(row)}")
            for column, value, part in self.reasons(row):
                lines.append(f"  {figure(part, '+'):>10}  {column}{' = ' * bool(value)}{value}")
        return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)

    def _repr_html_(self) -> str:
        parts = [f"<p>{html.escape(self._title())}</p>"]
        for row in range(min(len(self), SHOWN_ROWS)):
            cells = "".join(
                f"<tr><td>{html.escape(column)}</td><td>{html.escape(value)}</td>"
                f"<td>{figure(part, '+')}</td></tr>"
                for column, value, part in self.reasons(row)
            )
            heading = html.escape(self.heading(row))
            parts.append(f"<p><b>Row {row}</b>: {heading}</p><table>{cells}</table>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _title(self) -> str:
        more = " See to_frame() for all." * (len(self) > SHOWN_ROWS)
        return f"Explanation of {len(self):,} row(s). The baseline is {self.reference}.{more}"


def explain(
    model: Model,
    rows: Rows,
    background: Rows | None = None,
    output: Any = None,
    samples: int | None = None,
    seed: int = 0,
) -> Explanation:
    if samples is None:
        samples = SAMPLES if len(rows.values) <= WIDE_COLUMNS else WIDE_SAMPLES
    if not isinstance(samples, int | np.integer) or samples < 1:
        raise InputError(f"samples must be a whole number above 0, not {samples!r}.")
    limits.check_memory(16 * len(rows) * model.inputs.n_given, f"Explaining {len(rows):,} rows")
    if background is None:
        start = reference.from_model(model, samples, seed)
    else:
        start = reference.from_background(model, background, samples, seed)
    estimates = model.estimates(rows.encoded)
    outputs = chosen_outputs(model, estimates, output)
    prediction = estimates[np.arange(len(rows)), outputs].astype(float)
    baseline = model.estimates(start.encoded).mean(axis=0, dtype=float)[outputs]
    if len(rows.values) <= MOST_WALKED_COLUMNS:
        parts = shapley_values(model, rows.encoded, outputs, start.encoded, samples, seed)
    else:
        parts = rescaled_contributions(model, rows.encoded, outputs, start.encoded)
    # Both methods sum rightly but for float32's rounding, which shows in a large target.
    sizes, rounding = np.abs(parts), prediction - baseline - parts.sum(axis=1)
    parts += sizes * (rounding / np.where(sizes.any(axis=1), sizes.sum(axis=1), 1))[:, None]
    contributions = np.zeros((len(rows), model.inputs.n_given))
    contributions[:, used_places(model)] = parts
    names = np.array(output_names(model), object)[outputs]
    return Explanation(contributions, baseline, prediction, names, start.wording, model, rows)


def summary_rows(model: Model) -> int:
    """How many rows to explain for an overall picture."""
    n_used = len(used_places(model))
    passes = SAMPLES * (2 * n_used if n_used <= MOST_WALKED_COLUMNS else 150)  # NumPy is slower
    work = passes * sum(member.architecture.n_weights for member in model.members)
    return int(np.clip(SUMMARY_WORK / work, FEWEST_SUMMARY_ROWS, MOST_SUMMARY_ROWS))


def overall(model: Model, rows: Rows, output: Any = None) -> Explanation:
    """Explain a sample of the rows against the rows themselves."""
    return explain(model, rows.sample(summary_rows(model)), rows, output, SAMPLES)


def figure(value: float, sign: str = "") -> str:
    """Write a result for people: three or four digits, and no exponent at everyday sizes."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}.{4 if abs(value) >= 1 else 3}g}"
