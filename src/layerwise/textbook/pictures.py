"""The method's pictures, as Plotly figures. They show in a notebook, and have `write_html`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from layerwise.errors import InputError, suggestion
from layerwise.formulas.activations import ACTIVATIONS
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array
from layerwise.report.diagram import Column, network_diagram
from layerwise.report.theme import BLUE, COLOURS, INK, ORANGE, PAPER, chart, literal, number, tint
from layerwise.textbook import descent
from layerwise.textbook.notation import Quantity, symbols_of, title_of
from layerwise.textbook.typesetting import to_text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from layerwise.textbook.network import Network
    from layerwise.textbook.trace import Trace

MARKERS = ("circle", "diamond", "square", "triangle-up", "cross")
MOST_POINTS = 2000  # of one error curve


def plot_activations(*names: str) -> "Figure":
    """Draw activations as solid lines, and their slopes as dotted ones."""
    elementwise = [name for name, activation in ACTIVATIONS.items() if not activation.normalised]
    z = np.sort(np.append(np.linspace(-4, 4, 161), 1e-9))  # the extra point keeps a jump upright
    names = names or ("sigmoid", "tanh", "relu", "step")
    traces = []
    for at, name in enumerate(names):
        if name not in elementwise:
            raise InputError(f"There is no curve for {name!r}. {suggestion(name, elementwise)}")
        values = ACTIVATIONS[name].value(NUMPY, z)
        slopes = ACTIVATIONS[name].slope(NUMPY, z, values)
        colour, alone = COLOURS[at % len(COLOURS)], len(names) == 1
        slope_line = {"color": ORANGE if alone else colour, "dash": "dot"}
        traces += [
            {"x": z, "y": values, "name": name, "line": {"color": colour, "width": 2.5}},
            {"x": z, "y": slopes, "name": "slope" if alone else f"{name}′", "line": slope_line},
        ]
    return chart(traces, xaxis_title="z", yaxis_range=[-1.15, 2.15], hovermode="x unified")


def plot_errors(networks: "Network | Iterable[Network] | Mapping[str, Network]") -> "Figure":
    """Draw the error after each epoch of each network's last `fit`. A dict's keys are labels."""
    if isinstance(networks, Mapping):
        labelled = list(networks.items())
    else:
        labelled = [
            ("", one) for one in (networks if isinstance(networks, Iterable) else [networks])
        ]
    traces = []
    for label, network in labelled:
        if (history := network.history) is None:
            raise InputError("A network has no errors to draw until fit has been called.")
        epochs = np.unique(np.linspace(0, history.epochs, MOST_POINTS).round().astype(int))
        errors, name = np.take(history.errors, epochs), literal(label or history.method)
        traces.append({"x": epochs, "y": errors, "name": name, "mode": "lines"})
    errors_axis = {"title": "mean error E", "rangemode": "tozero"}
    return chart(traces, xaxis_title="epoch", yaxis=errors_axis, hovermode="x unified")


def plot_boundary(
    network: "Network",
    rows: Array,
    classes: Array,
    names: Sequence[Any] = (),
    resolution: int = 121,
) -> "Figure":
    """Draw rows, marked by their class numbers, over what the network makes of the plane."""
    if network.sizes[0] != 2:
        raise InputError(
            f"A boundary is drawn for two inputs, but layer 1 has weights of shape "
            f"{network.sizes[:2]}."
        )
    spans = np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    low, high = rows.min(axis=0) - 0.2 * spans, rows.max(axis=0) + 0.2 * spans
    across, up = np.linspace(low, high, resolution).T
    plane = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    grid = {"x": across, "y": up, "type": "contour", "showscale": False, "hoverinfo": "skip"}
    traces = [
        grid | region | {"z": region["z"].reshape(resolution, -1).astype(np.float32)}
        for region in _regions(network, plane)
    ]
    for label in np.unique(classes):
        marker = {
            "color": COLOURS[label % len(COLOURS)],
            "symbol": MARKERS[label % len(MARKERS)],
            "size": 16 if len(rows) <= 10 else 9 if len(rows) <= 100 else 5,
            "line": {"color": PAPER, "width": 1.5 if len(rows) <= 100 else 0.4},
        }
        x, y = rows[classes == label].T
        name = literal(names[label]) if names else f"class {label}"
        traces.append({"x": x, "y": y, "mode": "markers", "marker": marker, "name": name})
    plain = {"showgrid": False, "zeroline": False}
    return chart(
        traces,
        showlegend=True,
        xaxis=plain | {"title": "x₁", "range": [low[0], high[0]]},
        yaxis=plain | {"title": "x₂", "range": [low[1], high[1]]},
    )


def _regions(network: "Network", plane: Array) -> Iterator[dict[str, Any]]:
    """Shade each class where it leads. Leads are taken before a step, so that edges are smooth."""
    result = descent.forward(network.to_parameters(), plane)
    stepped = network.activations[-1] == "step"
    scores = result.nets[-1] if stepped else result.outputs
    graded = network.sizes[-1] == 1 and not stepped
    if graded:
        look = {"type": "heatmap", "zsmooth": "best", "opacity": 0.3, "zmin": 0, "zmax": 1}
        yield look | {"z": scores, "colorscale": [[0, BLUE], [0.5, PAPER], [1, ORANGE]]}
    if network.sizes[-1] == 1:
        scores = np.hstack([np.full_like(scores, 0 if stepped else 0.5), scores])
    for label in range(graded, scores.shape[1]):
        lead = scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)
        colour = COLOURS[label % len(COLOURS)]
        yield {
            # As in `predict`, a tie goes to the first class.
            "z": np.where(lead == 0, -1e-9 if label else 1e-9, lead),
            "contours": {"start": 0, "end": 0, "size": 1, "coloring": "none" if graded else "fill"},
            "colorscale": [[0, tint(colour, 0)], [1, tint(colour, 0.2)]],
            "line": {"color": INK, "width": 1.5},
            "showlegend": False,
        }


def equations(symbol: str, values: Array, digits: int = 3) -> list[str]:
    """Return "θ₁ = 0.3" and so on, for each neuron."""
    names = neuron_names(symbol, len(values))
    return [f"{name} = {number(value, digits)}" for name, value in zip(names, values, strict=True)]


def neuron_names(symbol: str, count: int) -> list[str]:
    return [to_text(Quantity(symbol, ()).name(neuron)) for neuron in range(count)]


def named_columns(sizes: Sequence[int]) -> list[Column]:
    """Return the columns of a diagram, with the method's name above each neuron."""
    n_layers = len(sizes) - 1
    return [Column("Inputs", neuron_names("x", sizes[0]))] + [
        Column(
            title_of(at, n_layers).replace(" layer", ""),
            neuron_names(symbols_of(at, n_layers).outputs, size),
        )
        for at, size in enumerate(sizes[1:])
    ]


def with_notes(columns: list[Column], quantity: str, layers: Sequence[Array]) -> list[Column]:
    """Write one of the quantities of `LayerSymbols` under each neuron."""
    noted = list(columns)
    for at, values in enumerate(layers):
        symbol = getattr(symbols_of(at, len(layers)), quantity)
        noted[at + 1] = columns[at + 1]._replace(notes=equations(symbol, values))
    return noted


def plot_network(
    network: "Network", input_names: Sequence[str] = (), output_names: Sequence[str] = ()
) -> "Figure":
    parameters = network.to_parameters()
    thresholds = descent.thresholds_of(parameters)
    columns = with_notes(named_columns(network.sizes), "thresholds", thresholds)
    for at, side, names in ((0, "input", input_names), (-1, "output", output_names)):
        if len(names) not in (0, network.sizes[at]):
            raise InputError(f"{side}_names needs {network.sizes[at]} names, not {len(names)}.")
        if len(names):
            columns[at] = columns[at]._replace(names=list(map(str, names)))
    return network_diagram(parameters.weights, columns)


def traced_columns(trace: "Trace") -> list[Column]:
    """Return the columns of a diagram, with each neuron's output inside it."""
    columns = named_columns(trace.architecture.sizes)
    return [
        column._replace(values=[number(value, 3) for value in values])
        for column, values in zip(columns, [trace.x, *trace.outputs], strict=True)
    ]


def plot_trace(trace: "Trace") -> "Figure":
    columns = with_notes(traced_columns(trace), "error_terms", trace.error_terms)
    return network_diagram(trace.weight_updates, columns)
