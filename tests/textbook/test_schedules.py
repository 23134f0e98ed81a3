import copy

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import layerwise as lw
from layerwise.tables.reading.idx import read_idx

XOR = [0, 1, 1, 0]


@pytest.mark.parametrize("method", ["standard", "accumulated"])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 7])
def test_a_hundred_compiled_epochs_equal_a_hundred_of_step(random_case, method, seed):
    stepped, rows, targets = random_case(seed, n_rows=5)
    fitted = copy.deepcopy(stepped).fit(rows, targets, method, 0.05, epochs=100)
    errors = [stepped.error(rows, targets)]
    for _ in range(100):
        for x, y in zip(rows, targets, strict=True) if method == "standard" else [(rows, targets)]:
            stepped.step(x, y, 0.05)
        errors.append(stepped.error(rows, targets))
    assert_allclose(fitted.to_parameters().flat, stepped.to_parameters().flat, rtol=0, atol=1e-9)
    assert_allclose(fitted.history.errors, errors, rtol=0, atol=1e-9)


def test_training_stops_at_the_first_epoch_within_the_tolerance(corners):
    network = lw.Network([2, 4, 1], random_state=0).fit(corners, XOR, epochs=9000, tolerance=0.01)
    assert network.history.reached_tolerance
    assert network.history.errors[-2] > 0.01 >= network.error(corners, XOR)
    assert network.predict(corners).tolist() == XOR
    assert network.fit(corners, XOR, tolerance=0.01).history.epochs == 0
    assert not network.fit(corners, XOR, epochs=3, tolerance=0).history.reached_tolerance


def test_shuffling_follows_the_seed(corners):
    def errors(shuffle):
        network = lw.Network([2, 2, 1], random_state=1)
        return network.fit(corners, XOR, epochs=5, shuffle=shuffle).history.errors

    assert errors(True) == errors(True) != errors(False)


def test_divergence_is_named_and_leaves_the_weights(corners):
    network = lw.Network([2, 3, 1], "identity", random_state=0)
    before = network.forward(corners)
    with pytest.raises(lw.DivergenceError, match=r"epoch 1 at learning rate 1000"):
        network.fit(corners, XOR, learning_rate=1e3)
    with pytest.raises(lw.DivergenceError, match="was not taken"):
        network.step([1e150, 1e150], 0, learning_rate=1e20)
    assert_array_equal(network.forward(corners), before)


@pytest.mark.parametrize("method", ["standard", "accumulated"])
def test_both_schedules_fit_the_watermelons(shared_data, method):
    table = pl.read_csv(shared_data / "book" / "watermelon3.csv")
    rows, good = table.drop("编号", "好瓜").to_dummies(pl.selectors.string()), table["好瓜"] == "是"
    network = lw.Network([rows.width, 5, 1], random_state=0)
    network.fit(rows, good, method, epochs=20_000, tolerance=0.005)
    assert network.predict(rows).tolist() == good.to_list()


def mnist(folder, part, n_rows):
    images = read_idx(folder / "mnist" / f"{part}-images-idx3-ubyte.gz")[:n_rows]
    labels = read_idx(folder / "mnist" / f"{part}-labels-idx1-ubyte.gz")[:n_rows]
    return images.reshape(n_rows, -1) / 255, labels


def test_saitos_network_scores_as_in_his_book(shared_data):
    saito = np.load(shared_data / "book" / "dlfs_mnist_weights.npz")
    network = lw.Network([784, 50, 100, 10], "sigmoid", "softmax")
    network.weights = [saito[f"W{layer}"] for layer in "123"]
    network.thresholds = [-saito[f"b{layer}"] for layer in "123"]
    assert network.accuracy(*mnist(shared_data, "t10k", 10_000)) == 0.9352


def test_standard_is_far_ahead_on_mnist(shared_data):
    training, test = mnist(shared_data, "train", 6000), mnist(shared_data, "t10k", 2000)
    standard, accumulated = (
        lw.Network([784, 30, 10], random_state=0).fit(*training, method, epochs=2).accuracy(*test)
        for method in ("standard", "accumulated")
    )
    assert standard > 0.8 > 0.4 > accumulated
