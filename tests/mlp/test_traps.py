"""Inputs on which scikit-learn's MLP goes wrong in silence, or fails without saying why."""

import signal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.random import RandomState
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_val_score

from layerwise import DivergenceError, InputError, MLPClassifier, MLPRegressor
from layerwise.estimators.mlp.holdout import hold_out
from layerwise.training.loop import Run

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


def warnings_of(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.set_params(random_state=0).fit(X, y)
    assert all(w.category is ConvergenceWarning and w.filename == __file__ for w in caught)
    return " ".join(str(warning.message) for warning in caught)


def test_early_stopping_on_rare_positives_watches_the_loss():
    X, y = make_classification(3000, weights=[0.96], flip_y=0, class_sep=1.5, random_state=0)
    model = MLPClassifier(early_stopping=True, random_state=0).fit(X[:1500], y[:1500])
    assert roc_auc_score(y[1500:], model.predict_proba(X[1500:])[:, 1]) > 0.9
    assert np.argmin(model.validation_loss_curve_) > 20
    assert model.best_validation_score_ == max(model.validation_scores_)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_divergence_is_an_error_and_leaves_no_model(kind, data, solver, activation):
    model = kind(activation=activation, solver=solver, max_iter=2, random_state=0).fit(*data)
    with pytest.raises(DivergenceError, match=r"epoch \d+ at learning rate 1000"):
        model.set_params(learning_rate_init=1e3, max_iter=200).fit(*data)
    with pytest.raises(NotFittedError):
        model.predict(data[0])


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_divergence_across_single_steps_is_an_error_too(kind, data, first_call, solver):
    model = kind(solver=solver, learning_rate_init=1e3, random_state=0)
    with pytest.raises(DivergenceError, match="learning rate 1000"):
        for _ in range(4):
            model.partial_fit(data[0][:100], data[1][:100], **first_call)


def test_a_warm_model_survives_divergence(kind, data):
    model = kind(warm_start=True, max_iter=5, random_state=0).fit(*data)
    before, loss = model.predict(data[0]), model.loss_
    with pytest.raises(DivergenceError):
        model.set_params(learning_rate_init=1e3).fit(*data)
    assert_array_equal(model.predict(data[0]), before)
    assert model.set_params(learning_rate_init=1e-3).fit(*data).loss_ < loss


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize(
    ("settings", "factor"), [({"alpha": 1e7}, 1), ({"standardize": False}, 1e5)]
)
def test_a_large_loss_is_not_divergence(kind, data, solver, settings, factor):
    model = kind(solver=solver, max_iter=20, random_state=0, **settings)
    assert model.fit(factor * data[0], data[1]).loss_ <= model.loss_curve_[0]


def test_a_good_fit_that_uses_all_its_epochs_does_not_warn():
    model = MLPClassifier()
    assert warnings_of(model, *load_digits(return_X_y=True)) == ""
    assert warnings_of(model.set_params(max_iter=600), *load_iris(return_X_y=True)) == ""
    X, y = make_classification(1000, random_state=0)
    assert warnings_of(model.set_params(max_iter=200), X, y) == "" and model.n_iter_ == 200


def test_a_useless_fit_warns(kind, data):
    assert "no better than a constant" in warnings_of(kind(learning_rate_init=1e-9), *data)
    assert "no better than a constant" in warnings_of(kind(), 0 * data[0], data[1])


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_fit_cut_short_warns(kind, data, solver):
    assert "Raise max_iter" in warnings_of(kind(max_iter=5, solver=solver), *data)


@pytest.mark.parametrize("constant", [0, 3, 100_000])
def test_a_constant_target_does_not_warn(kind, data, constant):
    model = kind()
    assert warnings_of(model, data[0], np.full(450, constant)) == ""
    assert np.abs(model.predict(data[0]) - constant).mean() <= 0.1 * max(1, constant)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_bad_row_weights_are_refused(kind, data, bad):
    with pytest.raises(InputError, match=r"negative, NaN or infinite.* row 7"):
        kind().fit(*data, sample_weight=np.where(np.arange(450) == 7, bad, 1))


def test_mostly_zero_row_weights_train_on_the_rest(kind, data):
    (X, y), chosen = data, np.arange(450) % 23 == 0
    weighted = kind(batch_size=10, random_state=0).fit(X, y, chosen)
    alone = kind(batch_size=10, random_state=0).fit(X[chosen], y[chosen])
    assert_allclose(weighted.loss_curve_, alone.loss_curve_)
    assert weighted.score(X[chosen], y[chosen]) > 0.95


@pytest.mark.parametrize("n_rows", [1, 30])
def test_one_class_has_one_column_of_probabilities(classes, n_rows):
    model = MLPClassifier().fit(classes[0][:n_rows], ["only"] * n_rows)
    assert model.classes_.tolist() == model.predict(classes[0][:1]).tolist() == ["only"]
    assert_allclose(model.predict_proba(classes[0]), np.ones((450, 1)), 1e-12)


def test_one_row_cannot_be_validated(kind):
    with pytest.raises(InputError, match="validation set is too small"):
        kind(early_stopping=True).fit([[1.0]], [1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", None, "b"], "row 1 is missing"),
        ([0, None, 1], "row 1 is missing"),
        ([0, np.nan, 1], "NaN in row 1"),
        (pd.Series(["a", None, "b"]), "row 1 is missing"),
        (pd.Series(["a", None, "b"], dtype="category"), "row 1 is missing"),
        (pd.Series([True, None, False], dtype="boolean"), "row 1 is missing"),
        (pl.Series(["a", None, "b"]), "row 1 is missing"),
        (np.array(["2020", "NaT", "2021"], "M8[D]"), "row 1 is missing"),
        (np.array(["a", 1, "b"], object), "text mixed with other values"),
        ([0, 0.5, 1], "continuous"),
        ([[0, 2], [1, 0], [1, 1]], "Multioutput"),
        ([0, 1], "inconsistent numbers of samples"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(InputError, match=message):
        MLPClassifier().fit(np.eye(3), labels)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(kind, data, form, value, name):
    X, y = data
    model = kind(activation="tanh", max_iter=1).fit(X, y)
    X[5, 2] = value
    for call in (model.predict, model.hidden_features, lambda X: model.partial_fit(X, y)):
        with pytest.raises(InputError, match=f"{name} in row 5, column 2"):
            call(form(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_with_a_single_row_is_trained_on(classes, n_classes):
    X, y = classes[0][:40], np.arange(40) % (n_classes - 1)
    y[0] = 9
    for seed in range(10):
        model = MLPClassifier(early_stopping=True, validation_fraction=0.5, random_state=seed)
        assert model.fit(X, y).classes_[-1] == 9
        kept, held = hold_out(40, 0.5, np.unique(y, return_inverse=True)[1], RandomState(seed))
        assert 0 in kept and sorted([*kept, *held]) == list(range(40))


def test_a_label_that_training_lacked_is_scored_as_wrong(classes):
    X, _ = classes
    model = MLPClassifier(max_iter=5).fit(*classes)
    assert model.score(X, np.where(np.arange(450) < 45, 7, model.predict(X))) == 0.9


def test_two_outputs_report_the_loss_that_is_descended(values):
    X, Y = values[0], values[0][:, :2]
    model = MLPRegressor(alpha=0, batch_size=450, max_iter=3, random_state=0).fit(X, Y)
    summed_over_outputs = 0.5 * np.square(model.predict(X) - Y).sum(axis=1).mean()
    assert model.partial_fit(X, Y).loss_ == pytest.approx(summed_over_outputs)


@pytest.fixture
def ctrl_c(monkeypatch):
    """Pressing it sends the signal at the end of the third epoch of a run."""
    close_epoch = Run.close_epoch

    def interrupted(run, loss):
        close_epoch(run, loss)
        if run.epochs == 3:
            signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: monkeypatch.setattr(Run, "close_epoch", interrupted)
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_ctrl_c_stops_a_cross_validation(kind, data, solver, ctrl_c):
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(kind(solver=solver), *data)


def test_ctrl_c_leaves_a_warm_model_in_step_with_its_attributes(values, ctrl_c):
    X, y = values
    model = MLPRegressor(hidden_layer_sizes=(), warm_start=True, max_iter=2).fit(X, y)
    [weights], [biases] = model.coefs_, model.intercepts_
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=9).fit(X, y)
    assert_allclose(model.predict(X), X @ weights[:, 0] + biases)
    assert model.t_ == 5 * 450


def test_probabilities_of_confident_rows_keep_a_finite_loss(classes):
    X, y = classes
    model = MLPClassifier(max_iter=20, random_state=0).fit(X, y)
    probabilities = model.predict_proba(1e6 * X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.isfinite(log_loss(y, probabilities))


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "softmax"},
        {"alpha": -1},
        {"alpha": 10**400},
        {"batch_size": 0},
        {"dropout": 1},
        {"hidden_layer_sizes": (10, 0)},
        {"hidden_layer_sizes": 2.5},
        {"learning_rate_init": np.nan},
        {"max_time": 0},
        {"n_jobs": 0},
        {"standardize": "yes"},
        {"dropout": 0.1, "solver": "lbfgs"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_bad_parameter_is_named(kind, data, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        kind(**settings).fit(*data)


def test_a_network_too_large_is_refused_before_it_is_made(kind, data):
    with pytest.raises(InputError, match="parameters"):
        kind(hidden_layer_sizes=(10**6, 10**6)).fit(*data)
