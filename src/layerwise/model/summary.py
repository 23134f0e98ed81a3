"""How a model was trained, and how it scored."""

import html

from msgspec import Struct

Scores = dict[str, float]
SCORE_NAMES = {
    "log_loss": "log loss",
    "auc": "AUC",
    "average_precision": "average precision",
    "rmse": "RMSE",
    "r2": "R²",
    "mae": "MAE",
}


class History(Struct, frozen=True):
    """One network's losses after each round of its training."""

    name: str
    training: list[float]
    validation: list[float]
    best_round: int  # from 1


class OperatingPoint(Struct, frozen=True):
    threshold: float
    precision: float
    recall: float


class Summary(Struct, frozen=True):
    """All scores are from rows that the scoring networks neither trained nor stopped on."""

    rows: int
    scored_rows: int
    scored_on: str  # which rows those are, in words
    scores: Scores
    baselines: dict[str, Scores]  # "constant" and "linear", on the same rows
    learned: bool  # better than the constant, beyond sampling error
    histories: tuple[History, ...] = ()
    operating_points: tuple[OperatingPoint, ...] = ()  # for two classes, by falling threshold

    @property
    def heading(self) -> str:
        return f"Scores on {self.scored_rows:,} held-out rows, {self.scored_on}:"

    @property
    def cells(self) -> list[list[str]]:
        return score_cells({"model": self.scores, **self.baselines})

    def __repr__(self) -> str:
        rows = (f"{name:18}{''.join(f'{x:>12}' for x in values)}" for name, *values in self.cells)
        return "\n".join([self.heading, *rows])

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in self.cells)
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        heading = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self.heading)}</p>'
        return f"{heading}<table>{table}</table>"


def score_cells(by_predictor: dict[str, Scores]) -> list[list[str]]:
    """Lay out a row of headings, and then a row for each of the first predictor's scores."""
    columns = list(by_predictor.values())
    return [["", *by_predictor]] + [
        [SCORE_NAMES.get(name, name), *(_written(scores.get(name)) for scores in columns)]
        for name in columns[0]
    ]


def _written(value: float | None) -> str:
    if value is None:
        return ""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4f}" if value == 0 or 1e-2 <= abs(value) < 10 else f"{value:.4g}"
