"""Programs as people write them for scikit-learn."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_info

from layerwise import InputError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NAMES = list("abcdefgh")
QUICK = {"hidden_layer_sizes": 20, "learning_rate_init": 0.02, "max_iter": 30, "random_state": 0}
WRAPPERS = {
    "pipeline": lambda mlp: make_pipeline(StandardScaler().set_output(transform="polars"), mlp),
    "calibrated": CalibratedClassifierCV,
    "one against the rest": OneVsRestClassifier,
    "self-training": SelfTrainingClassifier,
    "bagging": lambda mlp: ensemble.BaggingClassifier(mlp, 3, random_state=0),
    "boosting": lambda mlp: ensemble.AdaBoostClassifier(mlp, n_estimators=3, random_state=0),
    "voting": lambda mlp: ensemble.VotingClassifier([("a", mlp), ("b", mlp)], voting="soft"),
    "stacking": lambda mlp: ensemble.StackingClassifier([("a", mlp)], mlp),
}


@pytest.mark.filterwarnings("ignore:y contains no unlabeled samples")
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_inside_other_estimators(classes, wrapper):
    assert WRAPPERS[wrapper](MLPClassifier(**QUICK)).fit(*classes).score(*classes) > 0.9


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_parallel_search_gives_the_scores_of_a_serial_one(kind, data, backend):
    grid = {"solver": ["adam", "lbfgs"], "hidden_layer_sizes": [(5,), (9, 4)]}
    search = model_selection.GridSearchCV(kind(**QUICK), grid, cv=2, error_score="raise")
    expected, pools = search.fit(*data).cv_results_["mean_test_score"], threadpool_info()
    with joblib.parallel_config(backend, n_jobs=2):
        assert_array_equal(search.fit(*data).cv_results_["mean_test_score"], expected)
    assert search.best_score_ > 0.85
    assert threadpool_info()[: len(pools)] == pools


def test_regression_on_a_mixed_table_with_inspection(values):
    table = pd.DataFrame(values[0], columns=NAMES).assign(town=["x", "y", "z"] * 150)
    price = np.exp(10 + table["a"] / 2 + (table["town"] == "y"))
    columns = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    network = TransformedTargetRegressor(MLPRegressor(**QUICK), func=np.log, inverse_func=np.exp)
    model = make_pipeline(columns, network).fit(table, price)
    importance = permutation_importance(model, table, price, random_state=0).importances_mean
    assert set(table.columns[importance.argsort()[-2:]]) == {"a", "town"}
    assert (np.diff(partial_dependence(model, table, ["a"], grid_resolution=9).average) > 0).all()
    assert "MLPRegressor" in network.regressor_._repr_html_()


def test_text_whole_and_as_a_stream():
    texts = [f"{word} film number {n}" for n in range(50) for word in ("good", "awful")]
    labels, hashing = ["for", "against"] * 50, HashingVectorizer(n_features=4096)
    whole = make_pipeline(TfidfVectorizer(), MLPClassifier(**QUICK)).fit(texts, labels)
    stream = MLPClassifier(**QUICK)
    for start in range(0, 100, 4):
        part = slice(start, start + 4)
        stream.partial_fit(hashing.transform(texts[part]), labels[part], classes=labels[:2])
    new = ["so good", "awful stuff"]
    assert list(whole.predict(new)) == list(stream.predict(hashing.transform(new))) == labels[:2]


def test_an_incremental_learning_curve_and_a_frozen_model(classes):
    curve = model_selection.learning_curve(
        MLPClassifier(**QUICK, batch_size=5), *classes, cv=2, exploit_incremental_learning=True
    )
    assert curve[2][-1].mean() > max(0.8, curve[2][0].mean())
    frozen = FrozenEstimator(MLPClassifier(**QUICK).fit(*classes))
    assert CalibratedClassifierCV(frozen).fit(*classes).score(*classes) > 0.9


def test_routed_row_weights(kind, data):
    weights = np.arange(450) % 4 + 1.0
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(kind(**QUICK).set_fit_request(sample_weight=True))
        routed.fit(*data, sample_weight=weights)
    assert routed[-1].loss_ == kind(**QUICK).fit(*data, weights).loss_


def test_a_subclass_with_its_own_constructor(classes):
    class Narrow(MLPClassifier):
        def __init__(self, width=3):
            super().__init__((width,), random_state=0)
            self.width = width

    assert sklearn.clone(Narrow(5)).fit(*classes).coefs_[0].shape == (8, 5)


def test_verbose_lines_can_be_parsed_as_before(kind, data, capsys):
    model = kind(**QUICK, verbose=True, early_stopping=True).fit(*data)
    printed = capsys.readouterr().out
    for pattern, curve in [
        (r"Iteration \d+, loss = (.*)", model.loss_curve_),
        (r"Validation score: (.*)", model.validation_scores_),
    ]:
        assert_allclose(np.array(re.findall(pattern, printed), float), curve, atol=1e-6)


@pytest.mark.parametrize("fitted_from", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name_in_any_kind_of_frame(kind, data, fitted_from, frame):
    (X, y), columns = data, dict(zip(NAMES, data[0].T, strict=True))
    model = kind(**QUICK).fit(fitted_from(columns), pl.Series(y))
    expected = kind(**QUICK).fit(X, y).predict(X)
    assert model.feature_names_in_.tolist() == NAMES
    shuffled = {"extra": ["text"] * 450} | dict(reversed(columns.items()))
    for given in (X, frame(columns), frame(shuffled)):
        assert_array_equal(model.predict(given), expected)
    del shuffled["c"]
    with pytest.raises(InputError, match="no column 'c'"):
        model.predict(frame(shuffled))


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        unaligned,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(object),
        lambda X: pd.DataFrame(X).astype("Int64"),
    ],
)
def test_any_layout_of_the_same_numbers_gives_the_same_model(kind, data, form):
    X, y = data[0].round(), data[1]
    expected = kind(**QUICK).fit(X, y).predict(X)
    assert_array_equal(kind(**QUICK).fit(form(X), y).predict(form(X)), expected)


@pytest.mark.parametrize(
    "labels", [[False, True], [-1, 1], [2.0, 7.0], ["no", "yes"], np.array([3, 9], np.uint8)]
)
@pytest.mark.parametrize("form", [np.array, pd.Series, pl.Series, pd.Categorical])
def test_labels_come_back_as_given(classes, labels, form):
    X, y = classes[0], form(np.array(labels)[classes[1] % 2])
    model = MLPClassifier(**QUICK).fit(X, y)
    assert model.predict(X).dtype == np.asarray(y).dtype
    assert model.classes_.tolist() == list(labels) and model.score(X, y) > 0.9


def test_the_guide_runs(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "scikit-learn.md").read_text("utf-8")
    blocks, names = re.findall(r"```python\n(.*?)```", guide, re.DOTALL), {}
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), names)
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9
    added = {*MLPClassifier().get_params(), *MLPRegressor().get_params()}
    added -= set(names["theirs"].get_params())
    assert all(f"`{name}`" in guide for name in added)
