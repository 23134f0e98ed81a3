"""Scores that do not flatter, and probabilities, thresholds and intervals that hold on new rows."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics

import layerwise as lw
from layerwise.model.scores import class_scores, value_scores
from layerwise.training.ensemble.task import Problem, prepare


def rare_class(n_rows, seed):
    """About 4% of rows are positive. Also returns the true chances."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    chances = expit(2 * X[:, 0] + X[:, 1] - 5)
    return X, np.where(random.random(n_rows) < chances, "fraud", "ok"), chances


@pytest.fixture(scope="module")
def fraud(classifier):
    return classifier().fit(*rare_class(8000, 0)[:2])


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    y, weights, p = random.integers(0, 2, 80), random.random(80), random.integers(1, 9, 80) / 10
    found = class_scores(y, np.c_[1 - p, p], (p > 0.5) * 1, 1, weights)
    found |= value_scores(y[:, None] * 1.0, p[:, None], weights)
    theirs = {
        "accuracy": (metrics.accuracy_score, p > 0.5),
        "log_loss": (metrics.log_loss, p),
        "auc": (metrics.roc_auc_score, p),
        "average_precision": (metrics.average_precision_score, p),
        "recall": (metrics.recall_score, p > 0.5),
        "precision": (metrics.precision_score, p > 0.5),
        "rmse": (metrics.root_mean_squared_error, p),
        "r2": (metrics.r2_score, p),
        "mae": (metrics.mean_absolute_error, p),
    }
    assert found == pytest.approx(
        {k: f(y, x, sample_weight=weights) for k, (f, x) in theirs.items()}
    )


@pytest.mark.parametrize("copies", [1, 8])
@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_learned_from_noise(classifier, regressor, seed, copies):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(200, 8)).repeat(copies, 0), random.normal(size=200).repeat(copies)
    for model, target, loss in ((classifier(), y > 0, "log_loss"), (regressor(), y, "rmse")):
        with pytest.warns(lw.DataWarning, match="Nothing was learned"):
            summary = model.fit(X, target).summary_
        assert not summary.learned
        assert summary.scores[loss] > 0.98 * summary.baselines["constant"][loss]


def test_the_summary_foretells_new_rows_and_stands_beside_baselines(churn, customers):
    table, signal = customers(20_000, seed=1)
    left = signal + np.random.default_rng(2).logistic(size=20_000) > 1
    summary, loss = churn.summary_, metrics.log_loss(left, churn.predict_proba(table)[:, 0])
    assert summary.scores["log_loss"] == pytest.approx(loss, abs=0.04)
    assert set(summary.baselines) == {"constant", "linear"} and summary.learned
    assert (summary.rows, summary.scored_rows) == (1500, 1500)


def test_groups_are_held_out_whole(regressor):
    random = np.random.default_rng(0)
    patient = np.arange(60).repeat(20)
    X = random.normal(size=(60, 5))[patient] + random.normal(0, 0.01, (1200, 5))
    y = random.normal(size=60)[patient] + random.normal(0, 0.5, 1200)
    assert regressor().fit(X, y).summary_.scores["r2"] > 0.5  # by recognising the patient
    names = [f"{'pP'[row % 2]}{number}" for row, number in enumerate(patient)]
    with pytest.warns(lw.DataWarning, match="Nothing was learned"):
        model = regressor().fit(pl.DataFrame(X).with_columns(who=pl.Series(names)), y, groups="who")
    assert model.summary_.scores["r2"] < 0.15 and "'who'" in model.summary_.scored_on
    assert model.predict(pl.DataFrame(X)).shape == (1200,)


@pytest.mark.filterwarnings("ignore:Nothing was learned")
def test_time_order_scores_the_latest_rows_then_trains_on_all(regressor):
    random = np.random.default_rng(0)
    day, x = random.permutation(1000), random.normal(size=1000)
    table, y = pl.DataFrame({"day": day, "x": x}), x + 3 * (day >= 800)
    folds = prepare(Problem(table, y, False, time="day"), "fast", 0).split.folds
    assert all(day[fold.training].max() < day[fold.held].min() for fold in folds)
    model = regressor().fit(table, y, time="day")
    assert model.summary_.scores["rmse"] > 1.5 and model.summary_.scored_rows == 200
    assert np.mean(model.predict(table)[day > 850] - x[day > 850]) > 0.3


def test_a_validation_set_is_scored_as_it_is_and_never_trained_on(regressor, customers):
    (table, y), (other, y_other) = customers(600), customers(300, seed=1)
    with pytest.warns(lw.DataWarning, match="Nothing was learned"):
        model = regressor().fit(table, y + 20, X_val=other, y_val=-y_other - 20)
    assert model.summary_.scored_on == "your validation set"
    assert model.summary_.scores["rmse"] == pytest.approx(40, abs=2)
    assert model.predict(other).min() > 10


def test_validation_rows_that_are_training_rows_are_pointed_out(regressor, customers):
    table, y = customers(300)
    with pytest.warns(lw.DataWarning, match="100 of the 100 validation rows are also training"):
        regressor().fit(table, y, X_val=table[:100], y_val=y[:100])


def test_a_rare_class_is_ranked_well_and_its_chances_are_calibrated(fraud):
    X, y, chances = rare_class(40_000, 1)
    found, scores = fraud.predict_proba(X)[:, 0], fraud.summary_.scores
    best = metrics.roc_auc_score(y == "fraud", chances)
    assert min(scores["auc"], metrics.roc_auc_score(y == "fraud", found)) > best - 0.02
    assert 0.3 < scores["average_precision"] < 0.7  # of the rare class, not the common one
    for low, high in ((0, 0.02), (0.02, 0.1), (0.1, 0.4), (0.4, 1)):
        band = (low < found) & (found <= high)
        assert found[band].mean() == pytest.approx(chances[band].mean(), rel=0.2, abs=0.003)


@pytest.mark.parametrize("goal", ["recall=0.9", "precision=0.5"])
def test_a_goal_for_the_threshold_is_met_on_new_rows(classifier, fraud, goal):
    X, y, _ = rare_class(40_000, 1)
    moved = pickle.loads(pickle.dumps(fraud)).set_threshold(goal)
    measure, level = goal.split("=")
    found = getattr(metrics, f"{measure}_score")(y, moved.predict(X), pos_label="fraud")
    assert found == pytest.approx(float(level), abs=0.07)
    assert "recall" not in moved.summary_.scores
    trained = classifier(threshold=goal).fit(*rare_class(8000, 0)[:2])
    assert trained.threshold_ == moved.threshold_ and trained.summary_.scores[measure] >= float(
        level
    )


def test_thresholds_by_f1_and_by_number(fraud):
    X, y, _ = rare_class(40_000, 1)
    model = pickle.loads(pickle.dumps(fraud))
    plain, tuned = model.predict(X), model.set_threshold("f1").predict(X)
    assert metrics.f1_score(y, tuned, pos_label="fraud") > metrics.f1_score(
        y, plain, pos_label="fraud"
    )
    flagged = model.set_threshold(0.1).predict(X) == "fraud"
    assert (flagged == (model.predict_proba(X)[:, 0] > 0.1)).all()
    for goal in (0, 1.5, "recal=0.9", "recall=90"):
        with pytest.raises(lw.InputError, match="threshold must be"):
            model.set_threshold(goal)


def test_a_goal_out_of_reach_does_not_cost_the_training(classifier):
    x = np.arange(600) % 2
    y = (x == 1) & (np.random.default_rng(0).random(600) < 0.5)
    with pytest.warns(lw.DataWarning, match="No threshold gives precision=0.99"):
        assert classifier(threshold="precision=0.99").fit(x[:, None], y).threshold_ == 0.5


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_share_and_widen_with_the_noise(regressor, level):
    random = np.random.default_rng(0)
    X = random.random((14_000, 3))
    mean = 1 + 5 * X[:, :2].mean(axis=1)
    Y = np.c_[
        mean * (1 + random.normal(0, 0.2, 14_000)),
        1e4 * (X[:, 2] + random.exponential(size=14_000)),
    ]
    model = regressor().fit(X[:4000], Y[:4000])
    lower, upper = np.moveaxis(model.predict_interval(X[4000:], level), 2, 0)
    inside = (lower <= Y[4000:]) & (Y[4000:] <= upper)
    assert inside.mean(axis=0) == pytest.approx([level] * 2, abs=0.03)
    for part in (mean[4000:] < 2.5, mean[4000:] > 4.5):
        assert inside[part, 0].mean() == pytest.approx(level, abs=0.06)
    with pytest.raises(lw.InputError, match="between 0 and 1"):
        model.predict_interval(X, 90)


@pytest.mark.filterwarnings("ignore:New categories")
@pytest.mark.parametrize("name", ["california", "bikeshare", "abalone", "wine_quality"])
def test_intervals_cover_real_tables(shared_data, regressor, name):
    index = pl.read_json(shared_data / "tables" / "index.json").filter(name=name)
    table = lw.read_table(shared_data / "tables" / index["file"].item())
    table, n_test = table.sample(fraction=1, shuffle=True, seed=0), len(table) // 4
    y = table.drop_in_place(index["target"].item()).to_numpy()
    lower, upper = regressor().fit(table[n_test:], y[n_test:]).predict_interval(table[:n_test]).T
    assert 0.87 <= np.mean((lower <= y[:n_test]) & (y[:n_test] <= upper)) <= 0.93
