"""The estimators' methods for explaining and reporting. Charts and pages load on first use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from sklearn.utils.metaestimators import available_if

from layerwise.errors import InputError
from layerwise.explain import classic, effects, explanation
from layerwise.explain.explanation import Explanation
from layerwise.explain.reference import MOST_CANDIDATES
from layerwise.explain.rows import Rows, find_column
from layerwise.files import PathLike
from layerwise.model import Model
from layerwise.model.summary import History
from layerwise.tables.frames import as_column, as_frame

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from layerwise.report.report import Report

_plain_network_only = available_if(lambda self: hasattr(self, "hidden_layer_sizes"))


class Explaining:
    """`output` names the class or target to explain. By default that is the rarer of two classes,
    each row's likeliest among more, or the first target.
    """

    @property
    def model_(self) -> Model:
        raise NotImplementedError

    def explain(
        self,
        X: Any,
        *,
        background: Any = None,
        output: Any = None,
        samples: int | None = None,
        seed: int = 0,
    ) -> Explanation:
        """Split each row's prediction into a baseline and a contribution from every column.

        The baseline is the mean prediction for `samples` rows of the `background` table or, without
        one, for rows made up from what the model remembers of each column.
        """
        others = None if background is None else self._sample(background)
        rows = Rows.read(self.model_, X)
        return explanation.explain(self.model_, rows, others, output, samples, seed)

    def importance(self, X: Any, *, output: Any = None) -> pl.DataFrame:
        """Rank the columns by their mean absolute contribution, on a sample of these rows."""
        return explanation.overall(self.model_, self._sample(X), output).importance()

    def effect(self, X: Any, column: str | int, *, output: Any = None) -> pl.DataFrame:
        """Return the mean prediction if every row had each of a column's values."""
        at = find_column(self.model_, column)
        return effects.effect(self.model_, self._sample(X), at, output).to_frame()

    def interactions(self, X: Any, *, output: Any = None) -> pl.DataFrame:
        """Rank the pairs of important columns by how much they do beyond their separate effects."""
        rows = self._sample(X)
        ranked = explanation.overall(self.model_, rows, output).importance()["column"].to_list()
        return effects.interactions(self.model_, rows, ranked, output)

    def report(
        self,
        X: Any,
        y: Any = None,
        path: PathLike | None = None,
        *,
        output: Any = None,
        trained_on: bool | None = None,
        image_shape: tuple[int, ...] = (),
    ) -> "Report":
        """Return a report on these rows, and write it to `path` as one offline page, if given.

        `trained_on` says whether the model trained on them, which is otherwise guessed.
        """
        from layerwise.report.findings import Findings
        from layerwise.report.report import Report

        options: Any = {"output": output, "trained_on": trained_on, "image_shape": image_shape}
        found = Findings(self.model_, X, _answers(y), **options)
        losses = (getattr(self, name, None) for name in ("loss_curve_", "validation_loss_curve_"))
        training, validation = (list(curve or ()) for curve in losses)
        report = Report(found, [History("network", training, validation, len(training))])
        if path is not None:
            report.save(path)
        return report

    def plot(
        self, chart: str, X: Any = None, y: Any = None, *, column: Any = None, output: Any = None
    ) -> "Figure":
        """Return one chart as a Plotly figure.

        `chart` is any of `report(X, y).charts`; "contributions", for the first row of X; or, for a
        plain network, "garson", "olden" or "lek".
        """
        from layerwise.report import reason_charts

        plain = hasattr(self, "garson")
        if plain and chart in ("garson", "olden"):
            table = getattr(self, chart)(output=output)
            return reason_charts.weight_importance(table, f"{chart.title()} importance")
        if X is None:
            raise InputError(f"The chart {chart!r} needs rows. Give X.")
        if plain and chart == "lek":
            return reason_charts.lek(self.lek_profile(X, [column or 0], output=output))
        if chart == "contributions":
            first = Rows.read(self.model_, X).take([0])
            return reason_charts.contributions(
                explanation.explain(self.model_, first, None, output)
            )
        return self.report(X, y, output=output).chart(chart, column)

    @_plain_network_only
    def garson(self, *, output: Any = None) -> pl.DataFrame:
        """Return each input's share of the absolute weights. It needs one hidden layer."""
        return classic.garson(self.model_, output)

    @_plain_network_only
    def olden(self, *, output: Any = None) -> pl.DataFrame:
        """Return each input's signed sum of the products of weights on its paths to an output."""
        return classic.olden(self.model_, output)

    @_plain_network_only
    def lek_profile(
        self,
        X: Any,
        columns: Sequence[str | int] | None = None,
        *,
        quantiles: Sequence[float] = classic.LEK_QUANTILES,
        steps: int = 100,
        output: Any = None,
    ) -> pl.DataFrame:
        """Sweep each column over its range in X, with the others held at each of the quantiles."""
        model = self.model_
        chosen = [columns] if isinstance(columns, str | int) else columns
        places = (
            [find_column(model, name) for name in chosen] if chosen else range(model.inputs.n_given)
        )
        return classic.lek(model, Rows.read(model, X), places, quantiles, steps, output)

    def _sample(self, X: Any) -> Rows:
        return Rows.read(self.model_, X, MOST_CANDIDATES)


def _answers(y: Any) -> pl.DataFrame | None:
    if y is None:
        return None
    if isinstance(y, str):
        raise InputError(f"y must hold the true answers, not the text {y!r}.")
    y = y.toarray() if hasattr(y, "toarray") else y
    return as_frame(y)[0] if np.ndim(y) == 2 else as_column(y, "y").to_frame()
