"""Data far from unit scale is standardised inside, and other data is left alone."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import minmax_scale, scale

from layerwise import InputError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def by_hand(model, X):
    for weights, biases in zip(model.coefs_[:-1], model.intercepts_, strict=False):
        X = np.maximum(X @ weights + biases, 0)
    return X @ model.coefs_[-1] + model.intercepts_[-1]


def standardises(X, **settings):
    model = MLPRegressor(hidden_layer_sizes=2, max_iter=1, random_state=0, **settings)
    return model.fit(X, np.arange(X.shape[0]) % 2).model_.scaling is not None


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("shift", "spread"), [(1e5, 1e4), (1e5, 10), (1e-3, 1e-4), (0, 1e30)])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_large_or_small_target_is_fitted_as_well(values, dtype, shift, spread, solver):
    X, y = values[0].astype(dtype), values[1]
    model = MLPRegressor(solver=solver, max_iter=60, random_state=0)
    expected = model.fit(X, y).score(X, y)
    predictions = model.fit(X, shift + spread * y).predict(X).astype(float)
    assert expected > 0.95
    assert 1 - np.mean(((predictions - shift) / spread - y) ** 2) == pytest.approx(expected, 0.002)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "distort",
    [
        lambda X: X * np.logspace(-6, 6, 8),
        lambda X: X * 1e-5,
        lambda X: X * 1e25,
        lambda X: X * [1, 1, 1e-4, 1e-4, 1e-4, 1e-4, 1, 1],
        lambda X: X + 2000,
        lambda X: np.column_stack([X, np.full(len(X), 1e6)]),
    ],
)
def test_unscaled_columns_cost_nothing(classes, distort, dtype):
    X, y = classes
    scores = [
        MLPClassifier(random_state=0).fit(rows[:300], y[:300]).score(rows[300:], y[300:])
        for rows in (X, distort(X).astype(dtype))
    ]
    assert scores[1] > scores[0] - 0.02 > 0.88


def test_breast_cancer_as_it_comes():
    X, y = load_breast_cancer(return_X_y=True)
    assert MLPClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_data_of_about_unit_scale_is_left_alone(dtype):
    digits = load_digits().data.astype(dtype)
    tfidf = TfidfTransformer().fit_transform(digits)
    prepared = [scale(digits.astype(float)).astype(dtype), minmax_scale(digits), digits / 255]
    others = [tfidf, tfidf.toarray(), load_iris().data, PCA().fit_transform(prepared[0])]
    assert not any(map(standardises, prepared + others))


def test_rounding_left_by_pca_is_not_blown_up(values):
    X, y = values
    residue = np.random.RandomState(0).normal(size=450) * 1e-15
    model = MLPRegressor(random_state=0).fit(np.column_stack([100 * X, residue]), y)
    assert model.score(np.column_stack([100 * X, np.full(450, 1e-3)]), y) > 0.95


def test_the_edges_of_the_band(values):
    X = scale(values[0])
    unit_range = minmax_scale(X)
    assert (standardises(9.9 * X), standardises(10.1 * X)) == (False, True)
    assert (standardises(0.011 * unit_range), standardises(0.009 * unit_range)) == (False, True)
    fitted = [MLPRegressor(max_iter=1).fit(X, size * unit_range[:, 0]) for size in (0.26, 0.24)]
    assert [model.model_.target.scaling is None for model in fitted] == [True, False]


def test_a_parameter_forces_it_on_or_off(values):
    assert standardises(values[0], standardize=True)
    assert not standardises(100 * values[0], standardize=False)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_coefficients_describe_the_network_on_raw_values(values, loss):
    X, y = 500 + 100 * values[0], 1e4 * np.exp(values[1] / 2)
    model = MLPRegressor(loss, random_state=0).fit(X, y)
    outputs = by_hand(model, X)[:, 0]
    assert_allclose(np.exp(outputs) if loss == "poisson" else outputs, model.predict(X), 1e-9)
    assert model.score(X, y) > 0.95
    assert loss != "poisson" or not model.model_.target.scaling.shift.any()


def test_sparse_rows_are_scaled_but_never_centred_or_made_dense():
    X = 1000 * scipy.sparse.random(3000, 20_000, 0.0005, "csr", rng=np.random.default_rng(0))
    y = np.arange(3000) % 2
    MLPClassifier(2, max_iter=1).fit(X[:9], y[:9])  # loading the engine takes memory too
    tracemalloc.start()
    model = MLPClassifier(8, max_iter=20, random_state=0).fit(X, y)
    score, peak = model.score(X, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.95 and peak < 8 * 3000 * 20_000 / 10
    assert not model.model_.scaling.shift.any()
    assert_allclose(model.predict_proba(X[:9]), model.predict_proba(X[:9].toarray()))


def test_a_centred_model_predicts_sparse_rows_but_does_not_train_on_them(values):
    X, y = 100 * np.maximum(values[0], 0), values[1]
    model = MLPRegressor(max_iter=5, random_state=0).fit(X, y)
    assert_allclose(model.predict(scipy.sparse.csr_array(X)), model.predict(X))
    with pytest.raises(InputError, match="centres its inputs"):
        model.partial_fit(scipy.sparse.csr_array(X), y)


def test_partial_fit_decides_once_from_a_batch_that_can_tell(values):
    X, y = 100 * values[0], 1e5 + 1e4 * values[1]
    model = MLPRegressor(random_state=0).partial_fit(X[:50], y[:50])
    for start in [*range(0, 450, 10)] * 10:
        model.partial_fit(X[start : start + 10], y[start : start + 10])
    assert model.score(X, y) > 0.95
    assert_allclose(model.model_.scaling.shift, X[:50].mean(axis=0))
    few = MLPRegressor().partial_fit(values[0][:2] * 1e-3, values[1][:2] * 1e-3).model_
    assert few.scaling is None and few.target.scaling is None


def test_rows_of_zero_weight_do_not_set_the_scale(values):
    X, y = values
    X[0], y[0] = 1e9, 1e9
    model = MLPRegressor(max_iter=1).fit(X, y, np.arange(450) > 0).model_
    assert model.scaling is None and model.target.scaling is None


def test_a_target_beyond_single_precision_is_refused(values):
    with pytest.raises(InputError, match="too large for a float32"):
        MLPRegressor().fit(values[0].astype(np.float32), 1e60 * values[1])
