"""warm_start, partial_fit and copies go on as if training had never stopped."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from layerwise import InputError, MLPClassifier, MLPRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def memory_mapped(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def saved(model, path):
    model.save(path)
    return load(path)


COPIES = {
    "itself": lambda model, path: model,
    "deepcopy": lambda model, path: copy.deepcopy(model),
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "memmap": memory_mapped,
    "file": saved,
}


@pytest.mark.parametrize("through", COPIES)
@pytest.mark.parametrize(
    "settings",
    [
        {"dropout": 0.2, "weight_decay": 0.1, "standardize": True},
        {"solver": "sgd", "learning_rate": "invscaling"},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "n_iter_no_change": 1},
        {"early_stopping": True, "learning_rate_init": 0.2},
    ],
    ids=["dropout", "invscaling", "adaptive", "early_stopping"],
)
def test_ten_warm_epochs_are_one_run(kind, data, settings, through, tmp_path):
    settings = {"hidden_layer_sizes": 20, "random_state": 0, **settings}
    whole = kind(max_iter=10, **settings).fit(*data)
    model = kind(max_iter=1, warm_start=True, **settings)
    for epoch in range(10):
        assert len(model.fit(*data).coefs_) == 2  # looking at them must change nothing
        model = COPIES[through](model, tmp_path / str(epoch))
    assert (model.loss_curve_, model.t_) == (whole.loss_curve_, whole.t_)
    assert model.validation_loss_curve_ == whole.validation_loss_curve_
    assert_array_equal(model.coefs_[0], whole.coefs_[0])
    assert_array_equal(model.predict(data[0]), whole.predict(data[0]))


@pytest.mark.parametrize("through", COPIES)
def test_partial_fit_goes_on_from_fit(kind, data, through, tmp_path):
    model = kind(max_iter=3, random_state=0).fit(*data)
    model = COPIES[through](model, tmp_path / "model").partial_fit(*data)
    assert model.loss_curve_ == kind(max_iter=4, random_state=0).fit(*data).loss_curve_


@pytest.mark.parametrize(
    "change",
    [{"hidden_layer_sizes": (50,)}, {"activation": "tanh"}, {"standardize": True}],
    ids=str,
)
def test_a_change_of_network_is_refused_and_the_model_stays_as_fitted(kind, data, change):
    model = kind(warm_start=True, max_iter=2).fit(*data)
    before = model.predict(data[0])
    model.set_params(**change)
    for go_on in (model.fit, model.partial_fit):
        with pytest.raises(InputError, match=f"{next(iter(change))} cannot change"):
            go_on(*data)
    assert_array_equal(model.predict(data[0]), before)


def test_a_change_of_loss_is_refused(values):
    model = MLPRegressor("quantile", max_iter=1).fit(*values)
    for change in ({"quantile": 0.9}, {"loss": "huber"}):
        with pytest.raises(InputError, match="cannot change"):
            model.set_params(**change).partial_fit(*values)


def test_a_change_of_rate_or_solver_is_applied(kind, data):
    model = kind(max_iter=2, random_state=0).fit(*data)

    def movement(**change):
        twin = copy.deepcopy(model).set_params(**change).partial_fit(data[0][:99], data[1][:99])
        return twin.coefs_[0] - model.coefs_[0]

    assert_allclose(movement(learning_rate_init=0.01), 10 * movement(), atol=1e-12)
    plain = movement(solver="sgd", momentum=0)
    assert_allclose(movement(solver="sgd", momentum=0.9), 1.9 * plain, atol=1e-12)


def test_early_stopping_applies_to_lbfgs(values):
    X, y = values[0], values[1] + np.random.RandomState(0).normal(size=450)
    model = MLPRegressor(solver="lbfgs", early_stopping=True, random_state=0)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    curve = model.validation_loss_curve_
    assert len(curve) == model.n_iter_ < 50 and curve[-1] > min(curve)
    assert 0.5 * np.mean((model.predict(X[300:]) - y[300:]) ** 2) == pytest.approx(min(curve))


def test_a_warm_fit_on_other_rows_is_not_taken_for_stalled(values):
    X, y = values
    model = MLPRegressor(warm_start=True, random_state=0, max_iter=500).fit(X, y)
    assert model.n_iter_ < 500
    assert model.fit(X, -y).score(X, -y) > 0.98


def test_a_warm_path_of_penalties_reaches_each_one(values):
    model = MLPRegressor(warm_start=True, random_state=0, max_iter=500).fit(*values)
    fresh = MLPRegressor(alpha=10, random_state=0, max_iter=500).fit(*values)
    assert model.set_params(alpha=10).fit(*values).loss_ == pytest.approx(fresh.loss_, 0.1)


def test_training_goes_on_from_the_weights_that_early_stopping_kept(values):
    X, y = values[0], values[1] + np.random.RandomState(0).normal(size=450)
    model = MLPRegressor(early_stopping=True, learning_rate_init=0.03, random_state=0).fit(X, y)
    before = model.predict(X)
    model.set_params(early_stopping=False, learning_rate_init=1e-12).partial_fit(X, y)
    assert_allclose(model.predict(X), before, atol=1e-8)


def test_partial_fit_keeps_to_its_classes(classes):
    X, y = classes
    with pytest.raises(InputError, match="classes must be passed"):
        MLPClassifier().partial_fit(X, y)
    model = MLPClassifier(warm_start=True).partial_fit(X[:1], y[:1], classes=[2, 0, 1, 5])
    assert model.partial_fit(X, y).classes_.tolist() == [0, 1, 2, 5]
    for labels in ([3], ["0"]):
        with pytest.raises(InputError, match="has classes not in"):
            model.partial_fit(X[:1], labels)


def test_multilabel_partial_fit_takes_the_same_classes_again(classes):
    X, model = classes[0], MLPClassifier()
    for _ in range(2):
        model.partial_fit(X, X[:, :2] > 0, classes=["left", "right"])
    assert model.classes_.tolist() == ["left", "right"] and model.predict(X).shape == (450, 2)
