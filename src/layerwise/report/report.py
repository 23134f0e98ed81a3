"""The report: one offline page about a model, each of whose charts is also available alone."""

import html
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from layerwise.errors import InputError, suggestion
from layerwise.files import PathLike, check_output
from layerwise.model import Values
from layerwise.model.description import describe_columns, describe_networks
from layerwise.model.summary import History
from layerwise.report import (
    class_charts,
    image_charts,
    model_charts,
    reason_charts,
    value_charts,
    wording,
)
from layerwise.report.findings import Findings
from layerwise.report.page import templates, write_page

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_EFFECTS, MOST_LISTED_COLUMNS = 6, 100


class Report:
    """Nothing is worked out until a chart or the page asks for it."""

    def __init__(
        self, found: Findings, histories: Sequence[History] = (), source: str | None = None
    ) -> None:
        self._found, self._source = found, source
        self._histories = found.model.summary.histories if found.model.summary else histories

    @property
    def charts(self) -> list[str]:
        """The names that `chart` takes for this model and these rows."""
        return list(self._makers)

    def chart(self, name: str, column: str | int | None = None) -> "Figure":
        """Return a Plotly figure. "effect" takes a column, by default the most important."""
        if name not in self._makers:
            hint = " Charts of errors need y." * (self._found.answers is None)
            raise InputError(
                f"There is no chart {name!r} here. {suggestion(name, self.charts)}{hint}"
            )
        if name != "effect":
            return self._makers[name]()
        if column is None:
            column = self._found.explanation.importance()["column"][0]
        return self._makers[name](column)

    def to_html(self) -> str:
        found, model = self._found, self._found.model
        columns = describe_columns(model.inputs)
        page = templates().get_template("report.html")
        return page.render(
            found=found,
            standings=wording.standings(found),
            report=self,
            words=wording,
            source=self._source,
            held_out=class_charts.is_held_out(found),
            effects=found.importance["column"].head(MOST_EFFECTS).to_list(),
            columns=columns[:MOST_LISTED_COLUMNS],
            more_columns=len(columns[MOST_LISTED_COLUMNS:]),
            networks=describe_networks(model),
        )

    def save(self, path: PathLike) -> None:
        check_output(path)
        write_page(self.to_html(), path)

    def __repr__(self) -> str:
        return f"Report on {len(self._found.rows):,} rows, with charts: {', '.join(self.charts)}"

    def _repr_html_(self) -> str | None:
        if self._found.answers is None:
            return None
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 80vh; border: 0"></iframe>'

    @cached_property
    def _makers(self) -> dict[str, Callable[..., "Figure"]]:
        found = self._found
        makers: dict[str, Any] = {} if found.answers is None else _error_charts(found)
        makers |= {"importance": reason_charts.importance, "effect": reason_charts.effect}
        if found.image_shape:
            makers["importance"] = image_charts.pixel_importance
            makers["first_layer"] = image_charts.first_layer
        elif len(found.rows.values) > 1:
            makers["interactions"] = reason_charts.interactions
        bound: dict[str, Any] = {name: partial(make, found) for name, make in makers.items()}
        if any(history.training for history in self._histories):
            bound["learning"] = partial(model_charts.learning, self._histories)
        return bound | {"network": partial(model_charts.network, found.model)}


def _error_charts(found: Findings) -> dict[str, Callable[[Findings], "Figure"]]:
    if isinstance(found.model.target, Values):
        return {
            "predicted": value_charts.predicted_and_actual,
            "residuals": value_charts.residuals,
            "errors": value_charts.errors,
        } | ({"coverage": value_charts.coverage} if value_charts.spread_of(found) else {})
    makers = {"confusion": class_charts.confusion} if found.classes else {}
    if class_charts.has_curves(found):
        makers |= {"roc": class_charts.roc, "precision_recall": class_charts.precision_recall}
    if found.image_shape and len(image_charts.misread_rows(found)):
        makers |= {"misread": image_charts.misread, "misread_reasons": image_charts.misread_reasons}
    return makers | {"calibration": class_charts.calibration}
