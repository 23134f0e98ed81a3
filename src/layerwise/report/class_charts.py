"""How well classes are predicted: the confusion matrix, ROC, precision-recall and calibration."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from layerwise.explain.outputs import output_names
from layerwise.model.scores import Sweep, sweep
from layerwise.network.parameters import Array
from layerwise.report.findings import Findings
from layerwise.report.theme import BLUE, PAPER, SHARE_AXIS, chart, guide, literal, named_axis

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_CLASSES, MOST_CURVES, MOST_POINTS = 26, 10, 300
CALIBRATION_BINS, FEWEST_IN_BIN = 10, 10


class Curve(NamedTuple):
    name: str
    sweep: Sweep
    share: float  # of rows that have the label


def is_held_out(found: Findings) -> bool:
    """With two classes, the model's summary can stand in for rows that it has trained on."""
    summary = found.model.summary
    return bool(
        found.trained_on and summary and summary.operating_points and "auc" in summary.scores
    )


def confusion(found: Findings) -> "Figure":
    counts, names = _confusion_counts(found)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    places, small = list(range(len(names))), len(names) <= 4
    texts = [
        [f"{n:,}<br>{p:.0%}" if small else f"{n:,}" * bool(n) for n, p in zip(*row, strict=True)]
        for row in zip(counts.tolist(), shares.tolist(), strict=True)
    ]
    cells = {
        "type": "heatmap",
        "z": np.sqrt(shares).round(3).tolist(),  # so that a few mistakes still show
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"size": 14 if small else 11 if len(names) <= 12 else 9},
        "colorscale": [[0, "#f6f7f9"], [1, BLUE]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    return chart(
        [cells],
        xaxis=named_axis(names, 14) | {"title": "Predicted"},
        yaxis=named_axis(names, 14) | {"title": "Actual", "autorange": "reversed"},
        height=max(340, 100 + 22 * len(places)),
        plot_bgcolor=PAPER,
    )


def roc(found: Findings) -> "Figure":
    traces = [
        _line(name, np.append(0, curve.false_alarm_rate), np.append(0, curve.recall))
        for name, curve, _ in _curves(found)
    ]
    return _unit_square([*traces, guide([0, 1], [0, 1])], "False alarms", "Cases found")


def precision_recall(found: Findings) -> "Figure":
    curves = _curves(found)
    traces = [_line(name, curve.recall, curve.precision) for name, curve, _ in curves]
    traces += [guide([0, 1], [curves[0].share] * 2)] if len(curves) == 1 else []
    return _unit_square(traces, "Cases found (recall)", "Flags that are right (precision)")


def calibration(found: Findings) -> "Figure":
    stated, rows, hits = _claims(found)
    bins = np.minimum(stated * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
    counts, claimed, happened = (np.bincount(bins, each) for each in (rows, rows * stated, hits))
    kept = counts >= min(FEWEST_IN_BIN, counts.max())
    points = _line("", claimed[kept] / counts[kept], happened[kept] / counts[kept])
    points |= {"mode": "lines+markers", "text": [f"{n:,.0f} rows" for n in counts[kept]]}
    return _unit_square([points, guide([0, 1], [0, 1])], "Stated probability", "Came true")


def _confusion_counts(found: Findings) -> tuple[Array, list[str]]:
    target, summary, names = found.classes, found.model.summary, output_names(found.model)
    assert target is not None
    if summary and is_held_out(found):
        scores, share = summary.scores, _held_out_share(found)
        hits = share * scores["recall"]
        rejections = scores["accuracy"] - hits
        shares = np.array([[rejections, 1 - share - rejections], [share - hits, hits]])
        counts = np.round(shares * summary.scored_rows).astype(int)
        return (counts if target.positive else counts[::-1, ::-1]), names
    truth, choices = found.evaluation.truth, target.choices(found.evaluation.estimates)
    totals = np.bincount(truth[truth >= 0], minlength=len(names))
    kept = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    places = np.full(len(names) + 1, len(kept))  # the last is for -1, a label that training lacked
    places[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1, len(kept) + 1), int)
    np.add.at(counts, (places[truth], places[choices]), 1)
    size = len(kept) + bool(counts[-1].any() or counts[:, -1].any())
    return counts[:size, :size], [*(names[at] for at in kept), "(other)"][:size]


def _held_out_share(found: Findings) -> float:
    """The share of held-out rows with the label looked for: the precision of flagging them all."""
    assert found.model.summary is not None
    return found.model.summary.baselines["constant"]["average_precision"]


def _labelled(found: Findings) -> tuple[Array, Array]:
    """Return whether each row has each label, and the probability that it was given."""
    truth, estimates = found.evaluation.truth, found.evaluation.estimates
    return (
        truth[:, None] == np.arange(estimates.shape[1]) if found.classes else truth > 0
    ), estimates


def _curves(found: Findings) -> list[Curve]:
    names, summary = output_names(found.model), found.model.summary
    if summary and found.classes and is_held_out(found):
        share = _held_out_share(found)
        points = [(p.threshold, p.precision, p.recall) for p in summary.operating_points]
        thresholds, precision, recall = np.array([*points, (0, share, 1)]).T
        alarms = recall * (1 / precision - 1) * share / (1 - share)
        curve = Sweep(thresholds, precision, recall, alarms)
        return [Curve(names[found.classes.positive], curve, share)]
    actual, estimates = _labelled(found)
    shares = actual.mean(axis=0)
    commonest = np.sort(np.argsort(-shares, kind="stable")[:MOST_CURVES]).tolist()
    return [
        Curve(names[at], sweep(actual[:, at], estimates[:, at]), shares[at])
        for at in (commonest if found.focus is None else [found.focus])
        if 0 < shares[at] < 1
    ]


def has_curves(found: Findings) -> bool:
    return bool(_curves(found))


def _claims(found: Findings) -> tuple[Array, Array, Array]:
    """Return probabilities, how many rows were given each, and how many of those came true."""
    if found.model.summary and is_held_out(found):
        _, curve, share = _curves(found)[0]
        hits = curve.recall * share * found.model.summary.scored_rows
        middles = (curve.thresholds + np.append(1, curve.thresholds[:-1])) / 2
        return middles, np.diff(hits / curve.precision, prepend=0), np.diff(hits, prepend=0)
    actual, estimates = _labelled(found)
    if found.focus is not None:
        actual, estimates = actual[:, found.focus], estimates[:, found.focus]
    elif found.classes:
        likeliest = np.arange(len(actual)), estimates.argmax(axis=1)
        actual, estimates = actual[likeliest], estimates[likeliest]
    return estimates.ravel(), np.ones(estimates.size), actual.ravel()


def _line(name: str, x: Array, y: Array) -> dict[str, Any]:
    # Thin by distance along the curve, which keeps its corners.
    along = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    kept = np.unique(along.searchsorted(np.linspace(0, along[-1], MOST_POINTS)))
    points = {"x": x[kept].round(4).tolist(), "y": y[kept].round(4).tolist()}
    return points | {"name": literal(name, 14), "mode": "lines"}


def _unit_square(traces: list[dict[str, Any]], across: str, up: str) -> "Figure":
    return chart(
        traces,
        xaxis=SHARE_AXIS | {"title": across},
        yaxis=SHARE_AXIS | {"title": up},
        showlegend=sum(bool(trace.get("name")) for trace in traces) > 1,
    )
