"""The runs that the lesson shows. Each returns the numbers and figures of one section."""

import copy
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from layerwise.network.parameters import Array
from layerwise.report.theme import BLUE, INK, ORANGE, chart
from layerwise.textbook import pictures
from layerwise.textbook.exercise import TENTHS
from layerwise.textbook.network import Network
from layerwise.textbook.perceptron import Perceptron
from layerwise.textbook.schedules import METHODS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Random = np.random.RandomState
Section = dict[str, Any]

ACTIVATIONS = ("sigmoid", "tanh", "relu", "step")
CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
GATES = {"AND": np.array([0, 0, 0, 1]), "XOR": np.array([0, 1, 1, 0])}
RATE = 0.9
CORRECTIONS, XOR_FRAMES = 16, 30
FRAME_RESOLUTION = 41  # there are many frames, and the page holds them all


def perceptrons() -> list[Section]:
    """A frame for each correction, of a perceptron on AND beside one on XOR."""
    histories = [_corrections(labels) for labels in GATES.values()]
    frames = zip(*histories, strict=True)
    return [dict(zip(GATES, frame, strict=True)) for frame in frames]


def _corrections(labels: Array) -> list[Section]:
    # Starting off the grid of whole numbers keeps the line from running through a point.
    perceptron, frames = Perceptron([-0.7, 0.9], 0.35), []
    samples = cycle(zip(CORNERS, labels, strict=True))
    corrections = 0
    for _ in range(CORRECTIONS):
        network = perceptron.to_network()
        right = int((perceptron.predict(CORNERS) == labels).sum())
        frames.append(
            {
                "weights": network.weights[0][:, 0].tolist(),
                "threshold": perceptron.threshold,
                "right": right,
                "corrections": corrections,
                "figure": pictures.plot_boundary(network, CORNERS, labels, resolution=5),
            }
        )
        if right < len(labels):  # go on through the samples, as far as the next mistake
            corrections += any(perceptron.step(*sample, learning_rate=0.3) for sample in samples)
    return frames


def xor(random: Random) -> Section:
    labels, network = GATES["XOR"], Network([2, 4, 1], random_state=random)
    whole = copy.deepcopy(network).fit(CORNERS, labels, "standard", RATE, 8000, tolerance=0.002)
    assert whole.history
    curve, errors = whole.plot_errors(), whole.history.errors
    # Frames are evenly spaced along the error curve, so most fall where the boundary moves.
    travel = np.cumsum(np.abs(np.diff(errors, prepend=errors[0])) / errors[0] + 0.4 / len(errors))
    epochs = np.unique(np.searchsorted(travel, np.linspace(travel[0], travel[-1], XOR_FRAMES)))
    frames = []
    for epoch, since in zip(epochs, np.diff(epochs, prepend=0), strict=True):
        if since:
            network.fit(CORNERS, labels, "standard", RATE, since)
        error = network.error(CORNERS, labels)
        boundary = pictures.plot_boundary(network, CORNERS, labels, resolution=FRAME_RESOLUTION)
        frames.append(
            {
                "epoch": epoch,
                "error": error,
                "right": int((network.predict(CORNERS) == labels).sum()),
                "outputs": network.forward(CORNERS)[:, 0].tolist(),
                "figures": [boundary, _with_dot(curve, epoch, error)],
            }
        )
    return {"frames": frames, "rate": RATE, "network": network, "diagram": network.plot()}


def _with_dot(curve: "Figure", x: float, y: float) -> "Figure":
    dot = {"x": [x], "y": [y], "mode": "markers", "marker": {"size": 11, "color": INK}}
    marked = copy.deepcopy(curve).add_scatter(**dot, cliponaxis=False, hoverinfo="skip")
    return marked.update_layout(showlegend=False, xaxis_range=[0, curve.data[0].x[-1]])


def linear_collapse(random: Random) -> Section:
    deep = Network([2, 3, 1], "identity")
    deep.weights = [random.choice(TENTHS, weights.shape) for weights in deep.weights]
    deep.thresholds = [random.choice(TENTHS, values.shape) for values in deep.thresholds]
    single, trained = deep.collapse(), copy.deepcopy(deep)
    trained.fit(CORNERS, GATES["XOR"], "accumulated", 0.1, 2000)
    outputs = [network.forward(CORNERS)[:, 0].tolist() for network in (deep, single, trained)]
    diagrams = [deep.plot(), single.plot()]
    diagrams[1].update_layout(height=diagrams[0].layout.height)
    return {
        "diagrams": diagrams,
        "rows": list(zip(CORNERS.tolist(), outputs[0], outputs[1], strict=True)),
        "on_xor": outputs[2],
    }


def along_one_weight(random: Random) -> Section:
    """Sweep w₁ of one neuron, which sorts two overlapping clouds."""
    labels = np.arange(12) % 2
    rows = random.normal(size=(len(labels), 2)) * 0.7 + np.outer(2 * labels - 1, [0.6, 0.4])
    weights = np.linspace(-3, 5, 401)
    neurons = {name: Network([2, 1], name, thresholds=False) for name in ("sigmoid", "step")}
    errors: dict[str, list[float]] = {name: [] for name in neurons}
    accuracies = []
    for weight in weights:
        for name, neuron in neurons.items():
            neuron.weights = [np.array([[weight], [2.0]])]
            errors[name].append(neuron.error(rows, labels))
        accuracies.append(neurons["sigmoid"].accuracy(rows, labels))

    def curves(title: str, *lines: tuple[str, list[float], str]) -> "Figure":
        traces = [
            {"x": weights, "y": values, "name": name, "line": {"color": colour, "width": 2.5}}
            for name, values, colour in lines
        ]
        return chart(traces, xaxis_title="weight w₁", yaxis_title=title, hovermode="x unified")

    nudges = []
    for weight in (0.5, 0.501, 0.51):
        for neuron in neurons.values():
            neuron.weights[0][0, 0] = weight
        smooth, stepped = (neuron.error(rows, labels) for neuron in neurons.values())
        nudges.append((weight, neurons["sigmoid"].accuracy(rows, labels), smooth, stepped))
    sigmoid = "sigmoid", errors["sigmoid"], BLUE
    return {
        "n_rows": len(rows),
        "nudges": nudges,
        "n_moves": len(weights) - 1,
        "accuracy_changes": np.count_nonzero(np.diff(accuracies)),
        "error_changes": np.count_nonzero(np.diff(errors["sigmoid"])),
        "accuracy": curves("accuracy", ("accuracy", accuracies, ORANGE)),
        "error": curves("mean error E", sigmoid),
        "both": curves("mean error E", sigmoid, ("step", errors["step"], ORANGE)),
        "slopes": pictures.plot_activations("sigmoid", "step").update_yaxes(range=[-0.1, 1.1]),
    }


def two_schedules(random: Random, n_rows: int = 1000, epochs: int = 30) -> Section:
    """Train twins on a disc inside a ring."""
    labels, angles = random.randint(2, size=n_rows), random.uniform(0, 2 * np.pi, n_rows)
    radii = np.where(labels, 0.6, 1.9) + random.normal(0, 0.25, n_rows)
    rows = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    start = Network([2, 6, 1], random_state=random)
    twins = {
        method: copy.deepcopy(start).fit(rows, labels, method, 0.5, epochs) for method in METHODS
    }
    return {
        "n_rows": n_rows,
        "epochs": epochs,
        "curves": pictures.plot_errors(twins),
        "runs": [
            {
                "method": method,
                "updates": epochs * (n_rows if method == "standard" else 1),
                "error": network.error(rows, labels),
                "accuracy": network.accuracy(rows, labels),
                "boundary": network.plot_boundary(rows, labels),
            }
            for method, network in twins.items()
        ],
    }
