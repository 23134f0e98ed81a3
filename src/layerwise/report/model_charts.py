"""The model itself: how it learned, and one of its networks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from layerwise.explain.outputs import output_names
from layerwise.explain.rescaling import input_owners
from layerwise.explain.rows import used_columns
from layerwise.model import Model
from layerwise.model.summary import History
from layerwise.network.parameters import Parameters
from layerwise.report.diagram import Column, network_diagram
from layerwise.report.theme import BLUE, ORANGE, chart, tint

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def learning(histories: Sequence[History]) -> "Figure":
    """Every network's losses. Their runs differ in length, so each is shown from 0 to 100%."""
    traces = []
    for name, colour in (("training", BLUE), ("validation", ORANGE)):
        x: list[Any] = []
        y: list[Any] = []
        for losses in filter(None, (getattr(history, name) for history in histories)):
            x += [*(np.arange(1, len(losses) + 1) / len(losses)).round(4).tolist(), None]
            y += [*losses, None]
        line = {"color": tint(colour, 1 if len(histories) == 1 else 0.6), "width": 1.5}
        mode = "lines" if len(x) > 2 * len(histories) else "markers"
        traces.append({"x": x, "y": y, "mode": mode, "line": line, "name": f"On {name} rows"})
    across = {"title": "Progress of training", "tickformat": ".0%"}
    return chart(traces, xaxis=across, yaxis_title="Loss (lower is better)", showlegend=True)


def leading_network(model: Model) -> Parameters:
    """The member with the most say, among those with hidden layers."""
    pairs = zip(model.members, model.weights, strict=True)
    return max(pairs, key=lambda pair: (len(pair[0].weights) > 1, pair[1]))[0]


def network(model: Model) -> "Figure":
    """A column may enter as several inputs. Each of its links shows the strongest of them."""
    member, names = leading_network(model), [column.name for column in used_columns(model)]
    first = member.weights[0] * (member.scale[:, None] if member.scale.size else 1)
    highest, lowest = np.zeros((2, len(names), first.shape[1]))
    np.maximum.at(highest, input_owners(model, member), first)
    np.minimum.at(lowest, input_owners(model, member), first)
    weights = [np.where(highest > -lowest, highest, lowest), *member.weights[1:]]
    hidden = [Column(f"Layer {number}") for number in range(1, len(weights))]
    outputs = Column("Output", output_names(model)[-model.target.n_outputs :])
    return network_diagram(weights, [Column("Columns", names), *hidden, outputs], digits=2)
