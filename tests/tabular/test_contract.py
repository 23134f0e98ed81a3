"""scikit-learn's contract, reproducibility, and keeping a model."""

import _thread
import pickle
import threading

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import layerwise as lw
from layerwise.training.ensemble.member import Member

lenient = pytest.mark.filterwarnings("ignore::layerwise.errors.DataWarning")


@lenient
@parametrize_with_checks(
    [lw.TabularClassifier("fast"), lw.TabularRegressor("fast")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows make other batches"
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("preset", ["fast", "default"])
@pytest.mark.parametrize("way", [{}, {"time": "joined"}])
def test_the_model_is_the_same_on_any_number_of_threads(regressor, customers, preset, way):
    table, y = customers(150)
    one, two = (regressor(preset=preset, n_jobs=n).fit(table, y, **way) for n in (1, 2))
    assert_array_equal(one.predict(table), two.predict(table))
    assert one.summary_ == two.summary_


def test_another_seed_gives_another_model(regressor, customers):
    table, y = customers(150)
    first, second = (regressor(random_state=n).fit(table, y).predict(table) for n in (1, 2))
    assert (first != second).any()


def test_a_saved_or_pickled_classifier_is_the_same(churn, customers, tmp_path):
    table, _ = customers(100, seed=1)
    churn.save(tmp_path / "churn.lw")
    for copy in (lw.load(tmp_path / "churn.lw"), pickle.loads(pickle.dumps(churn))):
        assert_array_equal(copy.predict_proba(table), churn.predict_proba(table))
        assert_array_equal(copy.predict(table), churn.predict(table), strict=True)
        assert (copy.get_params(), copy.summary_) == (churn.get_params(), churn.summary_)
        assert list(copy.feature_names_in_) == table.columns


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e5, 1e200])
def test_a_target_of_any_size_is_learned_and_saved(regressor, customers, scale, tmp_path):
    table, y = customers(400)
    y = y + np.random.default_rng(0).normal(0, 0.5, 400)
    plain, scaled = (regressor().fit(table, target) for target in (y, scale * (y + 100)))
    assert scaled.summary_.scores["r2"] == pytest.approx(plain.summary_.scores["r2"], abs=0.02)
    assert scaled.summary_.scores["rmse"] / scale == pytest.approx(
        plain.summary_.scores["rmse"], rel=0.1
    )
    scaled.save(tmp_path / "model.lw")
    loaded = lw.load(tmp_path / "model.lw")
    assert_array_equal(loaded.predict_interval(table), scaled.predict_interval(table))


def test_a_saved_model_holds_no_training_rows(regressor, tmp_path):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    regressor().fit(X, np.sin(X).sum(axis=1)).save(tmp_path / "model.lw")
    content = (tmp_path / "model.lw").read_bytes()
    # A column's quantiles are values of its own, but no row can be put together from them.
    assert not any(all(value.tobytes() in content for value in row) for row in X[:1000])


def test_settings_changed_after_fitting_leave_the_model_as_fitted(churn, customers):
    table, _ = customers(50, seed=1)
    changed = pickle.loads(pickle.dumps(churn)).set_params(kinds={"plan": "ignored"}, threshold=0.9)
    assert_array_equal(changed.predict(table), churn.predict(table))


def test_a_failed_fit_leaves_no_model(churn, customers):
    model = pickle.loads(pickle.dumps(churn))
    with pytest.raises(lw.InputError, match="only one class"):
        model.fit(customers(50)[0], ["left"] * 50)
    assert not hasattr(model, "classes_")


def test_ctrl_c_stops_a_cross_validation(regressor, customers, monkeypatch):
    train_round, once = Member.train_round, threading.Lock()

    def interrupting(member):
        train_round(member)
        if once.acquire(blocking=False):
            _thread.interrupt_main()

    monkeypatch.setattr(Member, "train_round", interrupting)
    table, y = customers(300)
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(regressor(), table, y, cv=2)


@lenient
@pytest.mark.parametrize("way", [{}, {"time": "joined"}])
@pytest.mark.parametrize("seconds", [1e-6, 0.05])
def test_a_time_limit_shortens_training_and_still_gives_a_model(regressor, customers, seconds, way):
    table, y = customers(20_000)
    model = regressor(preset="best", max_time=seconds).fit(table, y, **way)
    assert np.isfinite(model.predict(table[:10])).all()
    assert sum(len(history.training) for history in model.summary_.histories) < 32


def test_a_notebook_shows_the_scores_and_users_text_stays_text():
    X = pl.DataFrame({"x": np.linspace(0, 1, 60) ** 2, "<b>shop": [*"abcdef"] * 10})
    model = lw.TabularRegressor("fast", random_state=0)
    assert "held-out" not in model._repr_mimebundle_()["text/html"]
    page = model.fit(X, X["x"] * 3, groups="<b>shop")._repr_mimebundle_()["text/html"]
    r2 = f"{model.summary_.scores['r2']:.4f}"
    assert f"<td>{r2}</td>" in page and "&lt;b&gt;shop" in page and "<b>shop" not in page
    assert r2 in repr(model.summary_) and len(repr(model.summary_) + repr(model.model_)) < 500
