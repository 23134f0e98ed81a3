"""One step on a small network, stage by stage, each stage with its diagram."""

from typing import TYPE_CHECKING, Any

from layerwise.report.diagram import network_diagram
from layerwise.textbook.exercise import Exercise
from layerwise.textbook.network import Network
from layerwise.textbook.notation import symbols_of
from layerwise.textbook.pictures import equations, traced_columns, with_notes
from layerwise.textbook.trace import Trace
from layerwise.textbook.working import Stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SIZES = [2, 3, 2]


def through_one_step(seed: int) -> dict[str, Any]:
    trace = Exercise(SIZES).trace(seed)
    network = Network(SIZES)
    network.weights, network.thresholds = trace.weights, trace.thresholds
    check = network.check_gradient(trace.x, trace.y)
    network.step(trace.x, trace.y, trace.learning_rate)
    stages = trace.stages()
    figures = [_diagram(trace, stages[: at + 1]) for at in range(len(stages) - 1)]
    figures.append(_after(network.trace(trace.x, trace.y)))
    y_hat = trace.y_hat[0]
    return {
        "trace": trace,
        "n_parameters": network.n_parameters,
        "frames": list(zip(stages, figures, strict=True)),
        "check": check,
        "factors": (y_hat - trace.y[0], y_hat * (1 - y_hat), trace.b[0]),
        "slope": check.backpropagation[1][0, 0],
        "measured_slope": check.finite_differences[1][0, 0],
    }


def _diagram(trace: Trace, done: list[Stage]) -> "Figure":
    """Show what is known by the last of the stages done, and light what that one works out."""
    stage, known = done[-1], {stage.key for stage in done}
    columns, links, faded = traced_columns(trace), list(trace.weights), {0, 1}
    for at in range(len(links)):
        symbols = symbols_of(at, len(links))
        below = {
            symbols.thresholds: trace.thresholds[at],
            symbols.net_inputs: trace.net_inputs[at],
            symbols.error_terms: trace.error_terms[at],
            f"Δ{symbols.thresholds}": trace.threshold_updates[at],
        }
        symbol = symbols.error_terms if symbols.error_terms in known else symbols.thresholds
        symbol = stage.key if stage.key in below else symbol
        notes = equations(symbol, below[symbol])
        if stage.key == "E" and at == stage.layer:
            notes = equations("y", trace.y)
        columns[at + 1] = columns[at + 1]._replace(
            values=columns[at + 1].values if symbols.outputs in known else (),
            notes=notes,
            lit=at == stage.layer,
        )
        if stage.key == f"Δ{symbols.weights}":
            links[at] = trace.weight_updates[at]
        # The hidden error terms come back along the output layer's links.
        uses_links = ("given", symbols.net_inputs, f"Δ{symbols.weights}", "e" * at)
        if stage.key in uses_links:
            faded.remove(at)
    return network_diagram(links, columns, faded)


def _after(trace: Trace) -> "Figure":
    columns = with_notes(traced_columns(trace), "thresholds", trace.thresholds)
    return network_diagram(trace.weights, columns)
