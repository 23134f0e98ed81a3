"""With the same seed, on data of unit scale, training is scikit-learn's up to rounding."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.linear_model import Ridge

from layerwise import InputError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SGD = {"solver": "sgd", "learning_rate_init": 0.02}
SOLVERS = {
    "adam": {},
    "tuned adam": {"beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "learning_rate": "invscaling"},
    "nesterov": SGD,
    "momentum": {**SGD, "nesterovs_momentum": False, "momentum": 0.7},
    "plain sgd": {**SGD, "momentum": 0},
    "invscaling": {**SGD, "learning_rate": "invscaling", "power_t": 0.2},
    "adaptive": {**SGD, "learning_rate": "adaptive", "tol": 0.1, "n_iter_no_change": 1},
}


def both(kind, X, y, weights=None, **settings):
    settings = {"hidden_layer_sizes": (13, 7), "max_iter": 10, "random_state": 3} | settings
    kinds = kind, getattr(neural_network, kind.__name__)
    return [one(**settings).fit(X, y, weights) for one in kinds]


def assert_same_curve(ours, theirs):
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-6)


def assert_same_model(ours, theirs, X, tolerance=1e-6):
    for name in ("coefs_", "intercepts_"):
        for found, expected in zip(getattr(ours, name), getattr(theirs, name), strict=True):
            assert found.dtype == expected.dtype
            assert_allclose(found, expected, atol=tolerance)
    for method in {"predict", "predict_proba", "predict_log_proba"} & set(dir(theirs)):
        found, expected = getattr(ours, method)(X), getattr(theirs, method)(X)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_allclose(found, expected, atol=10 * tolerance)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_and_activation(kind, data, solver, activation):
    ours, theirs = both(kind, *data, activation=activation, alpha=0.1, **SOLVERS[solver])
    assert_same_curve(ours, theirs)
    assert_same_model(ours, theirs, data[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 1, "max_iter": 2},
        {"batch_size": 449},
        {"shuffle": False},
        {"hidden_layer_sizes": ()},
        {"hidden_layer_sizes": 100},
        {"hidden_layer_sizes": np.array([5, 4, 3])},
        {"tol": 0.02, "n_iter_no_change": 3, "max_iter": 100},
        {**SOLVERS["adaptive"], "max_iter": 100},
    ],
    ids=str,
)
def test_other_settings(kind, data, settings):
    assert_same_curve(*both(kind, *data, **settings))


@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix"])
def test_sparse_rows(kind, data, form):
    X = getattr(scipy.sparse, form)(data[0] * (data[0] > 0.5))
    ours, theirs = both(kind, X, data[1])
    assert_same_curve(ours, theirs)
    assert_same_model(ours, theirs, X)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_row_weights(kind, data, early_stopping):
    weights = np.random.RandomState(0).uniform(0.1, 5, 450)
    assert_same_curve(*both(kind, *data, weights, alpha=1, early_stopping=early_stopping))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_early_stopping_holds_out_the_same_rows(kind, data, n_classes):
    X, y = data
    y = y % n_classes if kind is MLPClassifier else y
    ours, theirs = both(kind, X, y, early_stopping=True, validation_fraction=0.25)
    assert_same_curve(ours, theirs)
    assert_allclose(ours.validation_scores_, theirs.validation_scores_, atol=1e-6)
    assert ours.best_validation_score_ == pytest.approx(theirs.best_validation_score_)


def test_multilabel(classes):
    X, _ = classes
    ours, theirs = both(MLPClassifier, X, (X[:, :3] > 0).astype(int))
    assert_same_curve(ours, theirs)
    assert_same_model(ours, theirs, X)


def test_poisson(values):
    X, y = values
    counts = np.random.RandomState(0).poisson(np.exp(y / 2))
    ours, theirs = both(MLPRegressor, X, counts, loss="poisson")
    assert_same_curve(ours, theirs)
    assert_same_model(ours, theirs, X)


def test_several_outputs_reach_the_same_weights(values):
    X, y = values
    assert_same_model(*both(MLPRegressor, X, np.column_stack([y, -y, X[:, 0]])), X)


def test_lbfgs(kind, data):
    ours, theirs = both(kind, *data, solver="lbfgs", activation="tanh")
    assert (ours.n_iter_, ours.loss_) == (theirs.n_iter_, pytest.approx(theirs.loss_, 1e-6))
    assert_same_model(ours, theirs, data[0])


def test_single_precision(kind, data):
    X = data[0].astype(np.float32)
    assert_same_model(*both(kind, X, data[1], activation="tanh"), X, tolerance=1e-5)


def test_partial_fit_without_shuffling(kind, data, first_call):
    X, y = data
    models = [one(shuffle=False, random_state=0) for one in map(type, both(kind, X, y))]
    for start in range(0, 450, 40):
        for model in models:
            model.partial_fit(X[start : start + 40], y[start : start + 40], **first_call)
    assert_same_curve(*models)
    assert (models[0].t_, models[0].n_iter_) == (models[1].t_, models[1].n_iter_)


def assert_same_attributes(ours, theirs):
    names = {name for name in vars(theirs) if name[-1] == "_"} - {"coefs_", "intercepts_"}
    for name in names:
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name)), name


@pytest.mark.parametrize("settings", [{}, {"early_stopping": True}], ids=str)
def test_fitted_attributes(kind, data, settings):
    X = pd.DataFrame(data[0], columns=list("abcdefgh"))
    assert_same_attributes(*both(kind, X, data[1], **settings))


@pytest.mark.parametrize("settings", [{}, {"early_stopping": True}, {"solver": "lbfgs"}], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_taking_over_a_fitted_model(kind, data, settings, dtype):
    X, y = pd.DataFrame(data[0].astype(dtype), columns=list("abcdefgh")), data[1]
    theirs = both(kind, X, y, activation="logistic", **settings)[1]
    ours, before = kind.from_sklearn(theirs), theirs.predict(X)
    assert theirs.get_params().items() <= ours.get_params().items()
    assert_same_attributes(ours, theirs)
    assert_same_model(ours, theirs, X)
    assert ours.set_params(warm_start=True).fit(X, y).loss_ < theirs.loss_
    assert_array_equal(theirs.predict(X), before)


@pytest.mark.parametrize("target", ["text", "multilabel", "poisson", "several"])
def test_taking_over_each_kind_of_target(classes, target):
    X, y = classes
    kind, y, settings = {
        "text": (MLPClassifier, np.where(y, "yes", "no"), {}),
        "multilabel": (MLPClassifier, (X[:, :2] > 0).astype(int), {}),
        "poisson": (MLPRegressor, y, {"loss": "poisson"}),
        "several": (MLPRegressor, X[:, :2], {}),
    }[target]
    theirs = both(kind, X, y, **settings)[1]
    assert kind.from_sklearn(theirs).predict(X) == pytest.approx(theirs.predict(X))


def test_only_a_fitted_mlp_of_the_same_kind_is_taken_over(classes):
    for other in (Ridge().fit(*classes), both(MLPClassifier, *classes)[1]):
        with pytest.raises(InputError, match="cannot take over"):
            MLPRegressor.from_sklearn(other)
    with pytest.raises(ValueError, match="not fitted"):
        MLPRegressor.from_sklearn(neural_network.MLPRegressor())
