"""How well numbers are predicted: against the truth, their errors, and their intervals."""

from typing import TYPE_CHECKING, Any

import numpy as np

from layerwise.explain.rows import sample_of
from layerwise.model import Values
from layerwise.model.intervals import Spread
from layerwise.network.parameters import Array
from layerwise.report.findings import Findings
from layerwise.report.theme import BLUE, ORANGE, SHARE_AXIS, chart, guide, tint

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_DOTS = 2000
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
BAND = 0.9


def spread_of(found: Findings) -> Spread | None:
    target = found.model.target
    spreads = target.spreads if isinstance(target, Values) else ()
    spread = spreads[found.focus or 0] if spreads else None
    return spread if spread and _supports(spread, BAND) else None


def predicted_and_actual(found: Findings) -> "Figure":
    truth, predicted = _pairs(found)
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    traces = [_dots(predicted, truth), guide(ends, ends)]
    return chart(traces, xaxis_title="Predicted", yaxis_title="Actual", showlegend=False)


def residuals(found: Findings) -> "Figure":
    truth, predicted = _pairs(found)
    traces = [_dots(predicted, truth - predicted)]
    if spread := spread_of(found):
        across = np.linspace(predicted.min(), predicted.max(), 50)
        lower, upper = (spread.bounds(across, BAND) - across[:, None]).T.tolist()
        traces.append(
            {
                "x": [*across.tolist(), None, *across.tolist()],
                "y": [*lower, None, *upper],
                "mode": "lines",
                "line": {"color": ORANGE, "width": 1.5},
                "name": f"Where {BAND:.0%} of held-out errors fell",
                "showlegend": True,
            }
        )
    return chart(traces, xaxis_title="Predicted", yaxis_title="Actual minus predicted")


def errors(found: Findings) -> "Figure":
    truth, predicted = _pairs(found)
    misses = truth - predicted
    counts, edges = np.histogram(misses, 40, tuple(np.quantile(misses, [0.002, 0.998])))
    bars = {"type": "bar", "x": ((edges[1:] + edges[:-1]) / 2).tolist(), "y": counts.tolist()}
    return chart([bars], xaxis_title="Actual minus predicted", yaxis_title="Rows", bargap=0.08)


def coverage(found: Findings) -> "Figure":
    (truth, _), spread, target = _pairs(found), spread_of(found), found.model.target
    assert spread is not None and isinstance(target, Values)
    levels, shares = [level for level in LEVELS if _supports(spread, level)], []
    for level in levels:
        lower, upper = target.intervals(found.evaluation.estimates, level)[:, found.focus].T
        shares.append(float(np.mean((lower <= truth) & (truth <= upper))))
    return chart(
        [{"x": levels, "y": shares, "mode": "lines+markers", "name": ""}, guide([0, 1], [0, 1])],
        xaxis=SHARE_AXIS | {"title": "Promised by the interval"},
        yaxis=SHARE_AXIS | {"title": "Actual values inside it"},
        showlegend=False,
    )


def _supports(spread: Spread, level: float) -> bool:
    return (len(spread.ratios) + 1) * (1 - level) >= 2


def _pairs(found: Findings) -> tuple[Array, Array]:
    return found.evaluation.truth[:, found.focus], found.evaluation.estimates[:, found.focus]


def _dots(x: Array, y: Array) -> dict[str, Any]:
    kept = sample_of(len(x), MOST_DOTS)
    return {
        "x": x[kept].astype(np.float32),
        "y": y[kept].astype(np.float32),
        "mode": "markers",
        "marker": {"size": 5, "color": tint(BLUE, 0.3 if len(x) > 300 else 0.7)},
        "showlegend": False,
        "hoverinfo": "x+y",
    }
