"""coefs_ and intercepts_ can be assigned, edited in place and held on to."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from layerwise import InputError, MLPClassifier, MLPRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[1, 1000], ids=["unit scale", "standardised"])
def fitted(request, values):
    X, y = (request.param * (part + 1) for part in values)
    return MLPRegressor(hidden_layer_sizes=6, max_iter=5, random_state=0).fit(X, y), X, y


def assert_predicts_with(model, X, coefs, intercepts):
    hidden = np.maximum(X @ coefs[0] + intercepts[0], 0)
    assert_allclose(model.predict(X), (hidden @ coefs[1] + intercepts[1])[:, 0], 1e-9, 1e-9)


def test_edits_in_place_reach_predictions_copies_and_files(fitted, tmp_path):
    model, X, _ = fitted
    for read_back in (lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))):
        model.coefs_[0][2] *= -2
        model.intercepts_[1] += 5
        assert_predicts_with(read_back(model), X, model.coefs_, model.intercepts_)
    model.coefs_[1] = np.ones((6, 1))
    model.save(tmp_path / "model.lw")
    assert_predicts_with(load(tmp_path / "model.lw"), X, model.coefs_, model.intercepts_)


def test_lists_and_arrays_held_across_partial_fit_stay_live(fitted):
    model, X, y = fitted
    coefs, intercepts, first = model.coefs_, model.intercepts_, model.coefs_[0]
    before = first.copy()
    model.partial_fit(X, y)
    assert model.coefs_ is coefs and coefs[0] is first and (first != before).any()
    assert_predicts_with(model, X, coefs, intercepts)
    first[0], coefs[1] = 0, 2 * coefs[1]
    assert_predicts_with(model, X, coefs, intercepts)


def test_a_new_fit_leaves_held_arrays_alone(fitted):
    model, X, y = fitted
    held, before = model.coefs_, model.coefs_[0].copy()
    assert (model.fit(X, -y).coefs_[0] != before).any()
    assert_array_equal(held[0], before)


def test_weights_set_aside_or_shared_are_not_overwritten(fitted):
    model, X, y = fitted
    other = copy.deepcopy(model).partial_fit(X, -y)
    own, mine, theirs = (model.coefs_, model.intercepts_), model.predict(X), other.predict(X)
    model.coefs_, model.intercepts_ = other.coefs_, other.intercepts_
    assert_allclose(model.predict(X), theirs)
    model.partial_fit(X, y)
    assert_array_equal(other.predict(X), theirs)
    model.coefs_, model.intercepts_ = own
    assert_allclose(model.predict(X), mine)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_training_goes_on_from_edited_weights(fitted, early_stopping):
    model, X, y = fitted
    model.set_params(early_stopping=early_stopping).fit(X, y).intercepts_[1] += y.std()
    edited = model.predict(X)
    model.set_params(warm_start=True, learning_rate_init=1e-12).fit(X, y)
    assert_allclose(model.predict(X), edited, 1e-6)


def test_a_pruned_unit_can_be_removed(fitted):
    model, X, y = fitted
    model.coefs_ = [model.coefs_[0][:, 1:], model.coefs_[1][1:]]
    model.intercepts_[0] = model.intercepts_[0][1:]
    assert_predicts_with(model, X, model.coefs_, model.intercepts_)
    assert model.set_params(hidden_layer_sizes=5).partial_fit(X, y).coefs_[0].shape == (8, 5)


def test_a_layer_can_be_added(values):
    X, y = values
    model = MLPRegressor(hidden_layer_sizes=(), max_iter=1).fit(X, y)
    model.coefs_.append(np.ones((1, 1)))
    model.intercepts_.append(np.zeros(1))
    assert_predicts_with(model, X, model.coefs_, model.intercepts_)


def test_a_network_that_was_never_fitted():
    model = MLPClassifier()
    assert not hasattr(model, "coefs_")
    model.coefs_, model.intercepts_ = [[[1, 1], [1, 1]], [[9], [-18]]], [[0, -1], [-4]]
    model.classes_ = np.array(["same", "different"])
    assert model.predict([[0, 0], [0, 1], [1, 1]]).tolist() == ["same", "different", "same"]


@pytest.mark.parametrize(
    ("layer", "weights", "message"),
    [
        (0, np.ones((8, 5)), "do not form a network"),
        (0, np.ones((3, 6)), "must lead from 8 inputs"),
        (1, np.full((6, 1), np.nan), "NaN or infinity"),
    ],
)
def test_senseless_weights_are_refused_until_mended(fitted, layer, weights, message):
    model, X, _ = fitted
    sound, model.coefs_[layer] = model.coefs_[layer], weights
    with pytest.raises(InputError, match=message):
        model.predict(X)
    model.coefs_[layer] = sound
    assert_predicts_with(model, X, model.coefs_, model.intercepts_)
