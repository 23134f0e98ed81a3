import json
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

import layerwise as lw
from layerwise.textbook.typesetting import to_html, to_latex, to_text

ACTIVATIONS = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "identity": lambda z: z,
    "leaky_relu": functional.leaky_relu,
    "silu": functional.silu,
    "gelu": lambda z: functional.gelu(z, approximate="tanh"),
    "softmax": lambda z: z.softmax(0),
    "exp": torch.exp,
}
LOSSES = {
    "squared_error": lambda y, a: (y - a) ** 2 / 2,
    "cross_entropy": lambda y, a: -y * a.log(),
    "binary_cross_entropy": lambda y, a: functional.binary_cross_entropy(a, y, reduction="none"),
    "huber": lambda y, a: functional.huber_loss(a, y, reduction="none"),
    "quantile": lambda y, a: (y - a).abs() / 2,
    "poisson": lambda y, a: y * (y / a).log() - y + a,
}


def assert_agrees_with_autograd(network, x, y, rate):
    trace = network.trace(x, y, rate)
    weights = [torch.tensor(w, requires_grad=True) for w in network.weights]
    thresholds = [torch.tensor(t, requires_grad=True) for t in network.thresholds]
    nets, values = [], [torch.tensor(x, dtype=torch.float64)]
    for layer, name in enumerate(network.activations):
        nets.append(values[-1] @ weights[layer])
        nets[-1].retain_grad()
        values.append(ACTIVATIONS[name](nets[-1] - (thresholds[layer] if thresholds else 0)))
    loss = LOSSES[network.loss](torch.tensor(y, dtype=torch.float64), values[-1]).sum()
    loss.backward()
    assert trace.loss == pytest.approx(loss.item(), abs=1e-12)
    for ours, theirs in (
        (trace.net_inputs, nets),
        (trace.outputs, values[1:]),
        (trace.error_terms, [-net.grad for net in nets]),
        (trace.weight_updates, [-rate * w.grad for w in weights]),
        (trace.threshold_updates, [-rate * t.grad for t in thresholds]),
    ):
        for array, tensor in zip(ours, theirs, strict=True):
            assert_allclose(array, tensor.detach(), atol=1e-12)


def test_the_worked_example_agrees_with_autograd(example):
    network, x, y = example
    assert_agrees_with_autograd(network, x, y, 0.5)
    text = str(network.trace(x, y, 0.5))
    assert "α₁ = 0.5 × 0.8 + 0.2 × (−0.5) = 0.3\n" in text
    assert "b₁ = sigmoid(0.3 − 0.3) = 0.5\n" in text
    assert "g_j = ŷ_j (1 − ŷ_j) (y_j − ŷ_j)\n" in text
    assert "e_h = b_h (1 − b_h) Σ_j w_hj g_j\n" in text


@pytest.mark.parametrize("seed", range(32))
def test_any_network_agrees_with_autograd(random_case, seed):
    network, rows, targets = random_case(seed)
    assert_agrees_with_autograd(network, rows[0], targets[0], 0.3)


def test_the_books_step(shared_data):
    book = json.loads((shared_data / "book" / "one_step.json").read_text())
    given, expected = book["given"], book["expected"]
    network = lw.Network([2, 3, 2], activation="sigmoid", output="sigmoid", loss="squared_error")
    network.weights, network.thresholds = [given["v"], given["w"]], [given["gamma"], given["theta"]]
    trace = network.trace(given["x"], given["y"], learning_rate=given["eta"])
    for name, value in expected.items():
        ours = getattr(trace, {"E": "loss", "E_after": "loss_after"}.get(name, name))
        assert_allclose(ours, value, rtol=0, atol=1e-9)
    network.step(given["x"], given["y"], learning_rate=given["eta"])
    arrays = [*network.weights, *network.thresholds]
    for name, array in zip(("v", "w", "gamma", "theta"), arrays, strict=True):
        assert_allclose(array - given[name], expected[f"delta_{name}"], rtol=0, atol=1e-9)


def test_a_trace_changes_nothing_and_foretells_the_step(example):
    network, x, y = example
    before = network.forward(x)
    trace = network.trace(x, y, 0.7)
    assert_array_equal(network.forward(x), before)
    assert network.step(x, y, 0.7) == trace.loss
    assert network.error(x, y) == trace.loss_after < trace.loss
    assert_array_equal(network.weights[0], trace.weights[0] + trace.delta_v)
    assert_array_equal(network.thresholds[1], trace.thresholds[1] + trace.delta_theta)


@pytest.mark.parametrize("seed", range(32))
def test_every_printed_line_is_true_arithmetic(random_case, seed):
    def on_floats(function):
        return lambda *numbers: function(*torch.tensor(numbers, dtype=torch.float64)).item()

    names = {name: on_floats(f) for name, f in (ACTIVATIONS | LOSSES).items()} | {"ln": math.log}
    python = str.maketrans({"×": "*", "−": "-", "²": "**2", "½": "0.5"})
    network, rows, targets = random_case(seed)
    lines = [line for stage in network.trace(rows, targets).stages(15) for line in stage.lines]
    assert len(lines) == network.n_parameters + 3 * sum(network.sizes[1:]) + 1
    for line in lines:
        _, working, result = line.translate(python).split(" = ")
        assert eval(working, names) == pytest.approx(float(result), abs=1e-11), line


@pytest.mark.parametrize("seed", range(8))
def test_latex_and_html_are_well_formed(random_case, seed):
    network, rows, targets = random_case(seed)
    trace = network.trace(rows, targets, 1e-6)
    latex = trace.to_latex()
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")
    assert re.findall(r"\\begin\{align", latex) == ["\\begin{align"] * len(trace.stages())
    page = ElementTree.fromstring(trace._repr_html_())
    assert [heading.text for heading in page.iter("h4")] == [s.title for s in trace.stages()]


def test_one_formula_in_three_media():
    formula = "∂ŷ_{j}/∂v^{(2)}_{12} = leaky_relu(−2e−7)"
    assert to_text(formula) == "∂ŷ_j/∂v⁽²⁾₁₂ = leaky_relu(−2e−7)"
    assert to_latex(formula) == (
        r"\frac{\partial \hat{y}_{j}}{\partial v^{(2)}_{12}} = "
        r"\operatorname{leaky\_relu}(-2 \cdot 10^{-7})"
    )
    assert to_html("b_{h} < 1") == "<i>b</i><sub><i>h</i></sub> &lt; 1"


def test_wide_layers_are_shortened_unless_asked():
    trace = lw.Network([784, 30, 10], output="softmax").trace(np.full(784, 0.5), 3)
    assert len(str(trace).splitlines()) < 300
    assert "Δv₇₈₄,₃₀ =" in str(trace)
    assert lw.Network([40, 2]).trace(np.ones(40), [0, 1]).to_text(limit=None).count("Δw") == 82


def test_the_short_names_need_one_hidden_layer():
    trace = lw.Network([2, 3, 3, 1], thresholds=False).trace([1, 2], 1)
    assert trace.g is trace.error_terms[-1]
    assert "alpha" not in trace.to_dict()
    with pytest.raises(AttributeError, match=r"one hidden layer.*net_inputs"):
        _ = trace.alpha
    with pytest.raises(AttributeError, match="no thresholds"):
        _ = trace.delta_theta
