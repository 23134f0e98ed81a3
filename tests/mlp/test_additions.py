"""What the estimators offer beyond scikit-learn's."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import huber
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from layerwise import InputError, MLPClassifier, MLPRegressor
from layerwise.network.architecture import Architecture
from layerwise.training import loop
from layerwise.training.baselines import constant_loss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.5}])
def test_class_weights_are_row_weights(classes, class_weight):
    X, y = classes[0], np.minimum(np.arange(450) % 9, 2)
    model = MLPClassifier(max_iter=5, random_state=0)
    expected = model.fit(X, y, compute_sample_weight(class_weight, y)).loss_curve_
    assert_allclose(model.set_params(class_weight=class_weight).fit(X, y).loss_curve_, expected)


@pytest.mark.parametrize("class_weight", [{"0": 2}, {0: -1}, {0: "heavy"}, {0: np.nan}, "even"])
def test_bad_class_weights_are_refused(classes, class_weight):
    with pytest.raises(InputError, match="class_weight"):
        MLPClassifier(class_weight=class_weight).fit(*classes)


@pytest.mark.parametrize("setting", [{"dropout": 0.5}, {"weight_decay": 5}], ids=str)
def test_regularisation_curbs_overfitting_and_prediction_stays_fixed(values, setting):
    X, y = values[0], values[1] + np.random.RandomState(0).normal(size=450)
    free, curbed = (
        MLPRegressor(learning_rate_init=0.01, random_state=0, **extra).fit(X[:150], y[:150])
        for extra in ({}, setting)
    )
    assert curbed.score(X[150:], y[150:]) > free.score(X[150:], y[150:]) + 0.1
    assert_array_equal(curbed.predict(X), curbed.predict(X))


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
@pytest.mark.parametrize("size", [1, 1e5])
def test_robust_losses_ignore_outliers(values, loss, size):
    X, y = values
    spoilt = size * (y + 10 * (np.arange(450) % 10 == 0))
    model = MLPRegressor(loss, (), learning_rate_init=0.01, random_state=0)
    assert model.fit(X, spoilt).score(X, size * y) > 0.8
    assert model.set_params(loss="squared_error").fit(X, spoilt).score(X, size * y) < 0.2


def test_huber_delta_is_in_the_units_of_the_target(values):
    X, y = values
    small, large = (
        MLPRegressor("huber", huber_delta=size / 9, standardize=True, max_iter=9, random_state=0)
        .fit(X, size * y)
        .predict(X)
        for size in (1, 1e4)
    )
    assert_allclose(1e4 * small, large)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_quantile_has_its_share_of_rows_below_it(values, level):
    X, y = values[0], 1000 * (values[1] + np.random.RandomState(0).exponential(size=450))
    model = MLPRegressor("quantile", (), quantile=level, learning_rate_init=0.02, random_state=0)
    assert np.mean(y < model.fit(X, y).predict(X)) == pytest.approx(level, abs=0.03)


def test_the_constant_to_beat_is_the_best_one_under_huber_loss():
    y = np.where(np.arange(200) % 10, np.linspace(0, 3, 200), 500)[:, None]
    best = huber(1, y - np.linspace(0, 60, 6000)).mean(axis=0).min()
    assert constant_loss(Architecture((1, 1), ("identity",), "huber", 1), y, None) == pytest.approx(
        best, 1e-5
    )


@pytest.mark.parametrize("activation", ["leaky_relu", "silu", "gelu"])
def test_more_activations_learn(kind, data, activation):
    assert kind(activation=activation, random_state=0).fit(*data).score(*data) > 0.93


def test_a_cosine_schedule_runs_to_its_end(kind, data):
    model = kind(
        learning_rate="cosine", learning_rate_init=0.03, max_iter=30, tol=1, random_state=0
    )
    assert model.fit(*data).n_iter_ == 30 and model.score(*data) > 0.95
    with pytest.raises(InputError, match="cosine"):
        model.partial_fit(*data)


def test_hidden_features(kind, data):
    X = 100 * data[0] + 50
    model = kind(hidden_layer_sizes=(7, 4), activation="leaky_relu", max_iter=3).fit(X, data[1])
    values = X
    for layer in range(2):
        nets = values @ model.coefs_[layer] + model.intercepts_[layer]
        values = np.maximum(nets, 0.01 * nets)
        assert_allclose(model.hidden_features(X, layer), values, atol=1e-9)
    assert_allclose(model.hidden_features(X), values, atol=1e-9)
    with pytest.raises(InputError, match="no hidden layer 2"):
        model.hidden_features(X, 2)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_own_validation_rows(classes, early_stopping):
    (X, y), weights = classes, np.arange(150) % 3
    model = MLPClassifier(early_stopping=early_stopping, learning_rate_init=0.05, random_state=0)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=weights)
    curve = model.validation_loss_curve_
    kept = np.argmin(curve) if early_stopping else -1
    assert len(curve) == model.n_iter_ and model.t_ == 300 * model.n_iter_
    loss = log_loss(y[300:], model.predict_proba(X[300:]), sample_weight=weights)
    assert curve[kept] == pytest.approx(loss)
    assert model.validation_scores_[kept] == pytest.approx(model.score(X[300:], y[300:], weights))


def test_bad_validation_rows_are_named(classes):
    X, y = classes
    for X_val, y_val, message in [
        (X, None, "together"),
        (X, y + 1, "`y_val` has classes not in"),
        (X * np.nan, y, "X_val contains NaN"),
        (X[:, :3], y, "3 features"),
    ]:
        with pytest.raises(InputError, match=message):
            MLPClassifier().fit(X, y, X_val=X_val, y_val=y_val)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_time_limit_stops_training(kind, data, solver, monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    with pytest.warns(ConvergenceWarning, match="Raise max_time"):
        model = kind(solver=solver, max_time=5, n_jobs=1, random_state=0).fit(*data)
    assert model.n_iter_ == 5
