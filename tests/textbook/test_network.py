import copy
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import layerwise as lw
from layerwise.formulas.activations import ACTIVATIONS, Activation, sigmoid


@pytest.mark.parametrize(("d", "q", "n_outputs"), [(1, 1, 1), (2, 3, 2), (784, 50, 10)])
def test_parameter_counts(d, q, n_outputs):
    assert lw.Network([d, q, n_outputs]).n_parameters == (d + n_outputs + 1) * q + n_outputs
    assert lw.Network([2, 3, 1], thresholds=False).n_parameters == 9


def test_hand_built_gates(corners):
    gates = lw.Network([2, 2, 1], "step")
    gates.weights, gates.thresholds = [[[1, 1], [1, 1]], [[-1], [1]]], [[1.5, 0.5], [0.5]]
    both_and_either, exactly_one = gates.layer_outputs(corners)
    assert both_and_either.T.tolist() == [[0, 0, 0, 1], [0, 1, 1, 1]]
    assert exactly_one.T.tolist() == [[0, 1, 1, 0]]


@pytest.mark.parametrize("method", ["trace", "step", "fit", "check_gradient"])
def test_gradients_through_a_step_are_refused(method):
    with pytest.raises(lw.InputError, match=r"Layer 2 has the step.*slope is 0.*Perceptron"):
        getattr(lw.Network([2, 2, 2, 1], ["tanh", "step", "sigmoid"]), method)([0, 1], [1])


def test_every_way_of_assigning_takes_effect():
    network, given = lw.Network([2, 1], "linear"), np.array([[1.0], [2.0]])
    network.weights, network.thresholds[0] = [given], [0.5]
    given[:] = 0
    assert network.forward([1, 1]).tolist() == [2.5]
    network.weights[0][1, 0] = 10
    network.thresholds[0] += 1
    assert network.forward(pl.DataFrame({"a": [1], "b": [True]})).tolist() == [[9.5]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_copies_are_independent(example, duplicate):
    network, x, y = example
    twin = duplicate(network)
    assert twin.step(x, y) == network.error(x, y) > twin.error(x, y)
    with pytest.raises(lw.InputError):
        twin.weights[0] = [1]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("net.weights = [ones((2, 3)), ones((2, 3))]", r"layer 2 .*\(2, 3\), but need \(3, 2\)"),
        ("net.weights[0] = ones((3, 2))", r"layer 1 .*\(3, 2\), but need \(2, 3\)"),
        ("net.weights = [ones((2, 3))]", r"\[\(2, 3\), \(3, 2\)\], but its length is 1"),
        ("net.weights[1] = [[1, 2], [3]]", r"layer 2 .*array of numbers"),
        ("net.thresholds[-1] = 0.5", r"thresholds of layer 2 .*\(\), but need \(2,\)"),
        ("net.thresholds[0] = [0, inf, 0]", r"layer 1 .*\(3,\).* inf at \[1\]"),
        ("net.weights[1][2, 0] = nan; net.forward([1, 2])", r"layer 2 .*\(3, 2\).*nan at \[2, 0\]"),
        ("net.weights.pop(); net.forward([1, 2])", r"length is 1"),
        ("net.forward([1, 2, 3])", r"\(3,\), but layer 1 has weights of shape \(2, 3\)"),
        ("net.forward(ones((1, 1, 2)))", r"\(1, 1, 2\), but layer 1"),
        ("net.forward([[1, 2], [nan, 0]])", r"layer 1, of shape \(2, 2\).*nan at \[1, 0\]"),
        ("net.forward(['red', 'round'])", r"dummy columns"),
        ("net.weights[0][:] = 1e300; net.step([1e300, 1], [0, 1])", r"layer 1 overflow.*\(2, 3\)"),
        ("net.step([1, 2], [1])", r"layer 2 have shape \(1,\).*need \(2,\)"),
        ("net.step([1, 2], [1, None])", r"targets of layer 2.*finite"),
        ("net.fit(ones((3, 2)), [0, 1, 2])", r"need \(3, 2\), or a class number from 0 to 1"),
        ("net.fit(ones((0, 2)), [])", r"no rows"),
        ("net.trace(ones((2, 2)), ones((2, 2)))", r"one sample"),
        ("net.step([1, 2], [0, 1], learning_rate=-1)", r"learning_rate must be"),
        ("net.fit([1, 2], [0, 1], 'batch')", r"'standard' or 'accumulated'"),
        ("net.fit([1, 2], [0, 1], epochs=0)", r"epochs must be"),
        ("net.collapse()", r"Layer 1 has the 'sigmoid'"),
        ("Network([2, 2], 'softmax').step([1, 2], [1, 1])", r"sum to 1"),
        ("Network([2, 1], thresholds=False).thresholds = [[1]]", r"thresholds=False"),
        ("Network([2, 2.5])", r"sizes must be"),
        ("Network([2, 1], 'sigmiod')", r"Did you mean 'sigmoid'"),
        ("Network([2, 2, 2, 1], ['tanh'])", r"1 names, but needs 3"),
        ("Network([2, 1], dtype=int)", r"float64 or float32"),
        ("Network([10**6, 10**6])", r"limit"),
    ],
)
def test_bad_input_is_named(statement, message):
    names = {"net": lw.Network([2, 3, 2]), "Network": lw.Network, **vars(np)}
    with pytest.raises(lw.InputError, match=message):
        exec(statement, names)


@pytest.mark.parametrize("seed", range(8))
def test_the_gradient_check_passes(random_case, seed):
    network, rows, targets = random_case(seed, n_rows=3)
    check = network.check_gradient(rows, targets)
    assert check.passed and check.largest_difference < 1e-8


def test_the_gradient_check_catches_a_wrong_slope(example, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "sigmoid", Activation(sigmoid, lambda ops, z, a: a * (1 + a)))
    network, x, y = example
    assert not network.check_gradient(x, y)


@pytest.mark.parametrize("output", ["identity", "softmax"])
@pytest.mark.parametrize("thresholds", [True, False])
def test_linear_layers_collapse(output, thresholds):
    deep = lw.Network([3, 5, 2, 4], "identity", output, thresholds=thresholds, random_state=0)
    single, rows = deep.collapse(), np.random.RandomState(0).normal(size=(9, 3))
    assert single.sizes == (3, 4)
    assert_allclose(single.forward(rows), deep.forward(rows), atol=1e-14)


@pytest.mark.parametrize("seed", range(8))
def test_saving_and_repr_keep_the_network(random_case, seed, tmp_path):
    network, rows, targets = random_case(seed, n_rows=3)
    network.fit(rows, targets, learning_rate=0.01, epochs=2).save(tmp_path / "net.lw")
    loaded = lw.load(tmp_path / "net.lw")
    assert_array_equal(loaded.forward(rows), network.forward(rows))
    assert loaded.history == network.history
    rebuilt = eval(repr(loaded), {"Network": lw.Network})
    assert rebuilt.to_parameters().architecture == network.to_parameters().architecture


def test_float32_stays_float32(tmp_path):
    lw.Network([2, 2, 1], dtype="float32").save(tmp_path / "net.lw")
    network = lw.load(tmp_path / "net.lw")
    network.step([1, 2], 1)
    assert network.forward([1, 2]).dtype == network.trace([1, 2], 1).delta_v.dtype == np.float32
    assert network.check_gradient([1, 2], 1)


def test_stepping_and_loading_import_nothing_heavy(tmp_path):
    script = (
        "import sys, layerwise as lw; net = lw.Network([2, 2]); print(net.trace([1, 2], 1).loss);"
        "net.step([1, 2], 1); net.save('net.lw'); lw.load('net.lw').forward([1, 2]);"
        "assert not {'sklearn', 'numba', 'plotly', 'jinja2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


@pytest.mark.filterwarnings("ignore")
def test_fitted_estimators_hand_out_their_networks():
    rows = np.random.RandomState(0).normal(1e3, 50, size=(90, 3))
    values, labels = 1e4 * rows[:, 0], rows.argmax(axis=1)
    regressor = lw.MLPRegressor(hidden_layer_sizes=(5,), max_iter=5).fit(rows, values)
    classifier = lw.MLPClassifier((5, 4), activation="logistic", max_iter=5).fit(rows, labels)
    assert_allclose(regressor.to_network().forward(rows)[:, 0], regressor.predict(rows), 1e-5)
    network, probabilities = classifier.to_network(), classifier.predict_proba(rows)
    assert_allclose(network.forward(rows), probabilities, atol=1e-5)
    network.step(rows[0], labels[0])
    assert_array_equal(classifier.predict_proba(rows), probabilities)
