import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import layerwise as lw


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [-1, 1, 1, 1], ["yes", "yes", "yes", "no"]])
def test_it_learns_gates_with_any_two_labels(corners, labels):
    perceptron = lw.Perceptron().fit(corners, labels)
    assert perceptron.separated and perceptron.mistakes[-1] == 0
    assert perceptron.predict(corners).tolist() == labels
    assert perceptron.classes[perceptron.to_network().predict(corners)].tolist() == labels


def test_it_says_why_it_has_not_separated(corners):
    with pytest.warns(lw.DataWarning, match="not separated.*cycle"):
        assert lw.Perceptron().fit(corners, [0, 1, 1, 0]).separated is False
    with pytest.warns(lw.DataWarning, match="after epoch 1.*more epochs"):
        assert lw.Perceptron().fit(corners, [0, 0, 0, 1], epochs=1).separated is False


def test_one_correction_by_hand():
    perceptron = lw.Perceptron([0.5, -1], threshold=0.25)
    assert perceptron.step([2, 1], 0, learning_rate=0.5) == 0
    assert perceptron.step([2, 1], 1, learning_rate=0.5) == 1
    assert (perceptron.weights.tolist(), perceptron.threshold) == ([1.5, -0.5], -0.25)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("noise", [0, 1])
def test_it_takes_the_same_path_as_scikit_learns(noise):
    random = np.random.RandomState(0)
    rows = random.normal(size=(1500, 4))
    labels = rows @ [1, -2, 0.5, 1] + noise * random.normal(size=1500) > 0.3
    start = random.normal(size=4)
    ours = lw.Perceptron(start).fit(rows, labels, learning_rate=0.1, epochs=4)
    theirs = linear_model.Perceptron(eta0=0.1, max_iter=4, tol=None, shuffle=False)
    theirs.fit(rows, labels, coef_init=start)
    assert_allclose([*ours.weights, -ours.threshold], [*theirs.coef_[0], *theirs.intercept_])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: lw.Perceptron().predict([1, 2]), "no weights yet"),
        (lambda: lw.Perceptron([1, 2]).predict([1, 2, 3]), r"\(3,\), but layer 1 .*\(2,\)"),
        (lambda: lw.Perceptron([[1, 2]]), r"\(1, 2\)"),
        (lambda: lw.Perceptron().fit(np.eye(3), [0, 1, 2]), "two classes apart, but y has 3"),
        (lambda: lw.Perceptron().fit(np.eye(2), [0, np.nan]), "missing"),
        (lambda: lw.Perceptron().fit(np.eye(3), [0, 1]), r"\(2,\), not \(3,\)"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(lw.InputError, match=message):
        action()


def test_many_rows_are_corrected_just_as_a_few_at_a_time_are():
    random = np.random.default_rng(0)
    X, y = random.integers(-9, 10, (3000, 4)) / 10, random.integers(2, size=3000)
    whole, pieces = lw.Perceptron(), lw.Perceptron()
    mistakes = sum(
        pieces.step(X[at : at + 100], y[at : at + 100], 0.1) for at in range(0, 3000, 100)
    )
    assert whole.step(X, y, 0.1) == mistakes > 1000
    assert (whole.weights.tolist(), whole.threshold) == (pieces.weights.tolist(), pieces.threshold)
