"""For images: the misread ones, the pixels that matter, and what the first layer has learned."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from layerwise.explain.explanation import explain
from layerwise.explain.outputs import output_names
from layerwise.explain.rows import used_places
from layerwise.network.parameters import Array
from layerwise.network.passes import forward
from layerwise.report.findings import Findings
from layerwise.report.model_charts import leading_network
from layerwise.report.theme import BLUE, INK, ORANGE, chart, literal

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

ACROSS, MOST_MISREAD, MOST_UNITS = 10, 20, 30
PATTERN_ROWS = 2000
EMPTY = "#f3f4f6"
SIGNED = {"colorscale": [[0, ORANGE], [0.5, EMPTY], [1, BLUE]], "zmin": -1, "zmax": 1}


def misread_rows(found: Findings) -> Array:
    if found.classes is None:
        return np.arange(0)
    wrong = found.classes.choices(found.evaluation.estimates) != found.evaluation.truth
    return found.by_error[wrong[found.by_error]]


def misread(found: Findings) -> "Figure":
    rows = misread_rows(found)[:MOST_MISREAD]
    assert found.classes is not None and found.answers is not None
    names, choices = output_names(found.model), found.classes.choices(found.evaluation.estimates)
    captions = [
        f"{literal(truth, 7)} read as <b>{literal(names[choices[row]], 7)}</b>"
        for row, truth in zip(rows, found.answers[rows].to_series(), strict=True)
    ]
    pixels = np.column_stack(found.rows.take(rows).values)
    images = _images(found, np.nan_to_num(pixels - np.nanmin(pixels)))
    return _mosaic(images, captions, {"colorscale": [[0, EMPTY], [1, INK]]})


def misread_reasons(found: Findings) -> "Figure":
    """Which pixels spoke for the wrong reading, and which against, in the order of `misread`."""
    rows = found.rows.take(misread_rows(found)[:ACROSS])
    told = explain(found.model, rows, found.rows, found.output)
    images = _images(found, told.contributions[:, used_places(found.model)])
    return _mosaic(images, [f"for {literal(name, 10)}" for name in told.output], SIGNED)


def pixel_importance(found: Findings) -> "Figure":
    sizes = np.abs(found.explanation.contributions).mean(axis=0)[used_places(found.model)]
    drawn = _mosaic(_images(found, sizes[None]), (), {"colorscale": [[0, EMPTY], [1, BLUE]]})
    return drawn.update_layout(height=340)


def first_layer(found: Findings) -> "Figure":
    """Each unit's covariance with the pixels. Its raw weights keep much of their random start."""
    model, member = found.model, leading_network(found.model)
    rows = found.rows.sample(PATTERN_ROWS)
    passed = forward(member, model.scaled(rows.encoded))
    onward = np.linalg.norm(member.weights[1], axis=1) if len(member.weights) > 1 else 1
    units = np.argsort(-passed.values[1].std(axis=0) * onward, kind="stable")[:MOST_UNITS]
    nets, pixels = passed.nets[0][:, units], np.nan_to_num(np.column_stack(rows.values))
    return _mosaic(_images(found, (nets - nets.mean(axis=0)).T @ pixels), (), SIGNED)


def _images(found: Findings, used: Array) -> Array:
    """Lay the used columns out as grey pictures, each scaled to its own largest value."""
    flat = np.zeros((len(used), found.model.inputs.n_given))
    flat[:, used_places(found.model)] = used
    images = flat.reshape(len(used), *found.image_shape[:2], -1).mean(axis=3)
    return images / np.maximum(np.abs(images).max(axis=(1, 2), keepdims=True), 1e-30)


def _mosaic(images: Array, captions: Sequence[str], colours: dict[str, Any]) -> "Figure":
    count, height, width = images.shape
    across, down = min(count, ACROSS), -(-count // ACROSS)
    tall, wide = height + max(1, height // (3 if captions else 8)), width + max(1, width // 8)
    canvas, labels = np.full((down * tall, across * wide), np.nan, np.float32), []
    for at, image in enumerate(images):
        top, left = at // across * tall, at % across * wide
        canvas[top : top + height, left : left + width] = image
        if captions:
            place = {"x": left + (width - 1) / 2, "y": top + height - 0.5, "yanchor": "top"}
            labels.append(place | {"text": captions[at], "showarrow": False, "font": {"size": 12}})
    return chart(
        [{"type": "heatmap", "z": canvas, "showscale": False, "hoverinfo": "skip", **colours}],
        annotations=labels,
        xaxis={"visible": False},
        yaxis={"visible": False, "autorange": "reversed", "scaleanchor": "x"},
        margin={"l": 0, "r": 0, "t": 4, "b": 4},
        height=10 + down * min(200, round(98 * tall / wide)),
    )
