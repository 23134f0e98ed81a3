"""A network drawn as neurons and links: blue for a positive weight, and wider for a larger one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from layerwise.network.parameters import Array
from layerwise.report.theme import (
    BLUE,
    HIGHLIGHT,
    INK,
    MUTED,
    ORANGE,
    PAPER,
    chart,
    literal,
    number,
    tint,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_NEURONS = 12  # a wider layer shows those with the largest weights
MOST_LABELS = 12  # more links than this have their weights on hover only
LINE_WIDTHS = 5
LONGEST_NAME = 18


class Column(NamedTuple):
    """What is written at one layer of neurons. All of it is plain text."""

    title: str
    names: Sequence[str] = ()  # above each neuron
    values: Sequence[str] = ()  # inside it
    notes: Sequence[str] = ()  # below it
    lit: bool = False


class _Placed(NamedTuple):
    neurons: Array  # which are drawn
    heights: Array


def network_diagram(
    weights: Sequence[Array],
    columns: Sequence[Column],
    faded: Collection[int] = (),
    digits: int = 3,
) -> "Figure":
    """Draw (inputs, outputs) matrices between columns. `faded` layers of links are unlabelled."""
    sizes = [len(weights[0]), *(matrix.shape[1] for matrix in weights)]
    placed = [_place(weights, at) for at in range(len(sizes))]
    tallest = max(len(column.neurons) for column in placed)
    roomy = tallest <= 6
    traces: list[dict[str, Any]] = []
    labels: list[dict[str, Any]] = []
    for at, matrix in enumerate(weights):
        left, right = placed[at : at + 2]
        drawn = matrix[np.ix_(left.neurons, right.neurons)]
        traces += _lines(drawn, at, left, right, at in faded)
        if at not in faded:
            spots = list(_spots(drawn, at, left, right, digits))
            traces.append(_hover_targets(spots))
            labels += spots if roomy and drawn.size <= MOST_LABELS else []
    for at, column in enumerate(columns):
        traces.append(_neurons(column, at, placed[at], 46 if roomy else 16))
        if roomy or at in (0, len(weights)):  # between crowded links, names are on hover only
            labels += _captions(column, at, placed[at], roomy)
        part = f"<br>{MOST_NEURONS} of {sizes[at]:,}" * (sizes[at] > MOST_NEURONS)
        title = _label(at, 1, f"<b>{literal(column.title)}</b>{part}", MUTED, yref="paper")
        labels.append(title | {"yanchor": "bottom"})

    hidden_axis = {"visible": False, "fixedrange": True}
    margin = 0.15 * len(weights) if roomy else 0.25 * len(weights)
    return chart(
        traces,
        annotations=labels,
        showlegend=False,
        height=50 + tallest * (116 if roomy else 38),
        margin={"l": 4, "r": 4, "t": 40, "b": 4},
        xaxis=hidden_axis | {"range": [-margin, len(weights) + margin]},
        yaxis=hidden_axis | {"range": [-tallest / 2, tallest / 2]},
    )


def _place(weights: Sequence[Array], at: int) -> _Placed:
    strength = np.abs(weights[at]).sum(axis=1) if at < len(weights) else np.abs(weights[-1]).sum(0)
    neurons = np.sort(np.argsort(-strength, kind="stable")[:MOST_NEURONS])
    return _Placed(neurons, (len(neurons) - 1) / 2 - np.arange(len(neurons)))


def _lines(
    weights: Array, at: int, left: _Placed, right: _Placed, faded: bool
) -> Iterator[dict[str, Any]]:
    """Links that look alike share a trace, which keeps a large diagram quick."""
    levels = np.sign(weights) * np.ceil(
        LINE_WIDTHS * np.abs(weights) / (np.abs(weights).max() or 1)
    )
    ends: dict[float, list[Any]] = defaultdict(list)
    for (i, j), level in np.ndenumerate(levels):
        ends[level] += [left.heights[i], right.heights[j], None]
    thickness = 0.7 if weights.size <= MOST_LABELS else 0.22
    for level, heights in ends.items():
        colour = BLUE if level > 0 else ORANGE if level < 0 else MUTED
        opacity = 0.14 if faded else 0.3 + 0.09 * abs(level)
        yield {
            "x": [at, at + 1, None] * (len(heights) // 3),
            "y": heights,
            "mode": "lines",
            "line": {"color": tint(colour, opacity), "width": 0.6 + thickness * abs(level)},
            "hoverinfo": "skip",
        }


def _spots(
    weights: Array, at: int, left: _Placed, right: _Placed, digits: int
) -> Iterator[dict[str, Any]]:
    # At this share of the way, the links pass at evenly spaced heights, so no labels collide.
    fewer = min(weights.shape)
    along = (fewer if fewer == len(weights) else 1) / (fewer + 1)
    for (i, j), weight in np.ndenumerate(weights):
        height = left.heights[i] + along * (right.heights[j] - left.heights[i])
        text = number(weight, digits)
        yield _label(at + along, height, text, ORANGE if weight < 0 else BLUE, bgcolor=PAPER)


def _hover_targets(spots: list[dict[str, Any]]) -> dict[str, Any]:
    points = {key: [spot[key] for spot in spots] for key in ("x", "y", "text")}
    return points | {"mode": "markers", "marker": {"opacity": 0}, "hoverinfo": "text"}


def _neurons(column: Column, at: int, placed: _Placed, size: int) -> dict[str, Any]:
    texts = [texts for texts in (column.names, column.values, column.notes) if len(texts)]
    inside = len(column.values) and size > 40
    return {
        "x": [at] * len(placed.neurons),
        "y": placed.heights.tolist(),
        "mode": "markers+text",
        "marker": {
            "size": size,
            "color": HIGHLIGHT if column.lit else PAPER,
            "line": {"color": INK, "width": 2 if column.lit else 1.2},
        },
        "text": [literal(column.values[n]) for n in placed.neurons] if inside else None,
        "textfont": {"size": 12},
        "hovertext": ["<br>".join(literal(text[n]) for text in texts) for n in placed.neurons],
        "hoverinfo": "text",
    }


def _captions(column: Column, at: int, placed: _Placed, roomy: bool) -> Iterator[dict[str, Any]]:
    beside = {"xanchor": "left", "xshift": 10} if at else {"xanchor": "right", "xshift": -10}
    for neuron, height in zip(*placed, strict=True):
        if len(column.names):
            name = column.names[neuron]
            name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
            position = {"yshift": 33} if roomy else beside
            yield _label(at, height, literal(name), INK, **position)
        if len(column.notes) and roomy:
            yield _label(
                at, height, literal(column.notes[neuron]), MUTED, yshift=-34, bgcolor=PAPER
            )


def _label(x: float, y: float, text: str, colour: str, **placing: Any) -> dict[str, Any]:
    font = {"size": 12, "color": colour}
    return {
        "x": x,
        "y": y,
        "text": text,
        "showarrow": False,
        "font": font,
        "borderpad": 0,
        **placing,
    }
