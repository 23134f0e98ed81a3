"""What drives the predictions: importance, effects, interactions, and one row's reasons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from layerwise.explain import effects
from layerwise.explain.explanation import Explanation, figure
from layerwise.explain.rows import find_column, spell
from layerwise.model import Classes
from layerwise.report.findings import Findings
from layerwise.report.theme import BLUE, COLOURS, ORANGE, chart, literal, named_axis, shortened

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_BARS, MOST_PAIRS, MOST_LEVELS = 15, 8, 12


def bars(
    names: Sequence[str],
    sizes: Sequence[float],
    title: str,
    texts: Sequence[str] = (),
    room: int = 28,
) -> "Figure":
    """Labelled horizontal bars, from the top down: blue above zero, and orange below."""
    low, high = min([0, *sizes]), max([0, *sizes])
    margin = 0.22 * (high - low) or 1
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(sizes),
        "y": list(range(len(names))),
        "text": list(texts) or list(map(figure, sizes)),
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [BLUE if size >= 0 else ORANGE for size in sizes]},
        "hovertext": list(map(literal, names)),
        "hoverinfo": "text+x",
    }
    return chart(
        [trace],
        xaxis={"title": literal(title), "range": [low - margin * (low < 0), high + margin]},
        yaxis=named_axis(names, room) | {"autorange": "reversed"},
        height=80 + 26 * len(names),
        margin={"t": 8},
    )


def importance(found: Findings) -> "Figure":
    top = found.importance.head(MOST_BARS)
    texts = [f"{share:.0%}" if share >= 0.01 else "&lt;1%" for share in top["share"]]
    drawn = bars(top["column"].to_list(), top["share"].to_list(), "Share of influence", texts)
    return drawn.update_xaxes(tickformat=".0%")


def interactions(found: Findings) -> "Figure":
    top = found.interactions.head(MOST_PAIRS)
    names = [f"{shortened(a, 19)} × {shortened(b, 19)}" for a, b, _ in top.iter_rows()]
    units = ", in log-odds" * isinstance(found.model.target, Classes)
    return bars(names, top["strength"].to_list(), f"Joint effect{units}", room=41)


def contributions(explanation: Explanation, row: int = 0) -> "Figure":
    reasons = explanation.reasons(row, MOST_BARS)
    names = [f"{column} = {value}" if value else column for column, value, _ in reasons]
    sizes = [reason.contribution for reason in reasons]
    return bars(names, sizes, explanation.heading(row), [figure(s, "+") for s in sizes], 41)


def effect(found: Findings, column: str | int) -> "Figure":
    curve = effects.effect(found.model, found.rows, find_column(found.model, column), found.output)
    shown = np.sort(np.argsort(-np.ptp(curve.means, axis=0), kind="stable")[: len(COLOURS)])
    layout = {"height": 300, "showlegend": len(shown) > 1, "margin": {"t": 12}}
    lines = [{"name": literal(curve.outputs[at], 14)} for at in shown]
    if curve.column.kind in ("category", "boolean") or len(curve.grid) <= 2:
        order = np.argsort(-curve.means[:MOST_LEVELS, shown[0]], kind="stable")
        dots = {"y": list(range(len(order))), "mode": "markers", "marker": {"size": 10}}
        names = [spell(curve.column, value) for value in curve.grid[order]]
        return chart(
            [
                line | dots | {"x": curve.means[order, at].tolist()}
                for line, at in zip(lines, shown, strict=True)
            ],
            xaxis=_units(found) | {"nticks": 5, "tickangle": 0},
            yaxis=named_axis(names, 20) | {"range": [len(order) - 0.5, -0.5], "showgrid": True},
            **layout,
        )
    present = ~np.isnan(curve.grid)
    across = curve.values.filter(present).to_list()
    return chart(
        [
            line | {"x": across, "y": curve.means[present, at].tolist(), "mode": "lines"}
            for line, at in zip(lines, shown, strict=True)
        ],
        xaxis={"nticks": 6},
        yaxis=_units(found),
        **layout,
    )


def weight_importance(table: pl.DataFrame, title: str) -> "Figure":
    top = table.head(MOST_BARS)
    names = top["column"]
    if "output" in table.columns and table["output"].n_unique() > 1:
        names = names + " → " + top["output"]
    return bars(names.to_list(), top["importance"].to_list(), title)


def lek(profiles: pl.DataFrame) -> "Figure":
    """Draw the profiles of one column, for the first of their outputs."""
    column, output = profiles["column"][0], profiles["output"][0]
    traces = [
        {"x": part["value"].to_list(), "y": part["prediction"].to_list(), "name": f"{level:.0%}"}
        for (level,), part in profiles.filter(output=output)
        .partition_by("quantile", as_dict=True)
        .items()
    ]
    titles = {"xaxis_title": literal(column), "yaxis_title": literal(output)}
    return chart(traces, legend_title="Others held at", **titles)


def _units(found: Findings) -> dict[str, Any]:
    return {"tickformat": ".1~%"} if isinstance(found.model.target, Classes) else {}
