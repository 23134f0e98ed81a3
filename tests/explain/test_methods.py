"""Each method against an independent calculation."""

import math
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import layerwise as lw
from layerwise.explain.rescaling import rescaled_contributions
from layerwise.explain.rows import Rows
from layerwise.explain.shapley import shapley_values

pytestmark = pytest.mark.filterwarnings("ignore")


def network(kind, sizes, seed=0, **options):
    random = np.random.default_rng(seed)
    model = kind(hidden_layer_sizes=sizes[1:-1], **options)
    model.coefs_ = [random.normal(size=shape) for shape in pairwise(sizes)]
    model.intercepts_ = [random.normal(size=size) for size in sizes[1:]]
    return model


def test_sampling_approaches_the_definition_of_shapley_values():
    model = network(lw.MLPRegressor, (4, 6, 1), activation="tanh")
    row, *background = np.random.default_rng(1).normal(size=(4, 4))

    def worth(known):
        return model.predict(np.where(np.isin(range(4), known), row, background)).mean()

    exact = [
        sum(
            (worth((*known, j)) - worth(known)) / (4 * math.comb(3, size))
            for size in range(4)
            for known in combinations(set(range(4)) - {j}, size)
        )
        for j in range(4)
    ]
    told = model.explain([row], background=np.array(background), samples=3000)
    np.testing.assert_allclose(told.contributions[0], exact, atol=0.02)
    assert told.baseline[0] == pytest.approx(worth(()))


@pytest.mark.parametrize("width", [5, 100])
def test_a_linear_network_gives_weight_times_difference(width):
    model = network(lw.MLPRegressor, (width, 3, 2), activation="identity")
    rows, background = np.random.default_rng(0).normal(size=(2, 6, width))
    told = model.explain(sparse.csr_array(rows), background=background, output=1)
    slopes = (model.coefs_[0] @ model.coefs_[1])[:, 1]
    np.testing.assert_allclose(told.contributions, (rows - background.mean(0)) * slopes, atol=1e-9)


def fitted(case, random):
    X = random.normal(size=(200, 4)) * [1, 1, 50, 1]
    score = X[:, 0] + X[:, 1] * X[:, 3]
    y = {
        "two": score > 0.8,
        "three": np.digitize(score, [-0.5, 0.5]),
        "multilabel": X[:, :2] > 0,
        "values": np.column_stack([np.abs(score), 1e5 * np.maximum(X[:, 0], 0)]),
    }[case[1]]
    kind = getattr(lw, case[0] + ("Regressor" if case[1] == "values" else "Classifier"))
    if case[0] == "Tabular":
        X = pl.DataFrame(X).with_columns(shop=pl.Series(random.choice(list("abcdefg"), 200)))
        return kind("fast", random_state=0).fit(X, y), X
    return kind(hidden_layer_sizes=(8, 8), max_iter=30, random_state=0).fit(X, y), X


@pytest.mark.parametrize(
    "case",
    [
        ("MLP", "multilabel"),
        *((k, y) for k in ("MLP", "Tabular") for y in ("two", "three", "values")),
    ],
    ids=str,
)
def test_both_methods_share_out_the_whole_change_unaided(case):
    random = np.random.default_rng(0)
    estimator, X = fitted(case, random)
    model = estimator.model_
    encoded = Rows.read(model, X).encoded
    rows, reference = encoded[:20], encoded[18:23]
    estimates = model.estimates(rows)
    outputs = random.integers(estimates.shape[1], size=20)
    change = (estimates - model.estimates(reference).mean(axis=0))[np.arange(20), outputs]
    scale = np.abs(estimates).max(axis=0)[outputs]
    walked = shapley_values(model, rows, outputs, reference, 16, 0)
    rescaled = rescaled_contributions(model, rows, outputs, reference)
    for parts in (walked, rescaled):
        np.testing.assert_allclose(parts.sum(axis=1) / scale, change / scale, atol=1e-5)
    assert (
        np.corrcoef(*((parts / scale[:, None]).ravel() for parts in (walked, rescaled)))[0, 1] > 0.7
    )


def test_among_many_classes_the_predicted_one_is_explained():
    model, X = fitted(("MLP", "three"), np.random.default_rng(0))
    told = model.explain(X[:30])
    assert told.output.tolist() == model.predict(X[:30]).astype(str).tolist()
    np.testing.assert_allclose(told.prediction, model.predict_proba(X[:30]).max(axis=1))
    np.testing.assert_allclose(model.explain(X, output=2).prediction, model.predict_proba(X)[:, 2])


def test_garson_olden_and_lek_on_a_network_worked_by_hand():
    model = lw.MLPRegressor(hidden_layer_sizes=(2,), activation="identity")
    model.coefs_ = [np.array([[1.0, -2], [3, 2]]), np.array([[2.0], [-1]])]
    model.intercepts_ = [np.zeros(2), np.zeros(1)]
    assert model.garson().rows() == [("1", (3 / 4 + 2 / 4) / 2), ("0", (1 / 4 + 2 / 4) / 2)]
    assert model.olden()["importance"].to_list() == [1 * 2 + 2, 3 * 2 - 2]
    profile = model.lek_profile([[0, 10], [1, 20]], [0], quantiles=(0, 1), steps=2)
    assert profile["prediction"].to_list() == [40, 44, 80, 84]


def test_weight_importances_are_for_plain_networks():
    assert not hasattr(lw.TabularRegressor(), "garson")
    with pytest.raises(lw.InputError, match="one hidden layer"):
        network(lw.MLPRegressor, (2, 2, 2, 1)).garson()


def test_olden_changes_sign_with_the_class():
    model = network(lw.MLPClassifier, (3, 4, 1))
    assert (model.olden(output=0)["importance"] == -model.olden(output=1)["importance"]).all()


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_a_confident_linear_classifier_has_no_interactions(n_outputs):
    model = network(lw.MLPClassifier, (3, 4, n_outputs), activation="identity")
    pairs = model.interactions(20 * np.random.default_rng(0).normal(size=(50, 3)))
    assert len(pairs) == 3
    assert pairs["strength"].max() < 1e-9
