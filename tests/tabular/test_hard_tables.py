"""Tables of awkward shapes, and awkward targets and weights."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss, recall_score

import layerwise as lw
from layerwise import limits
from layerwise.training.ensemble.member import Job, Member, RoundLearner, starting_state
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Problem, prepare

X = np.random.default_rng(0).normal(size=(600, 3))
SIGN = X[:, 0] + X[:, 1] > 0


@pytest.mark.filterwarnings("ignore:Nothing was learned")
def test_seventeen_rows(classifier, shared_data):
    table = lw.read_table(shared_data / "book" / "watermelon3.csv")
    y = table.drop_in_place(table.columns[-1])
    with pytest.warns(lw.DataWarning, match="'编号' .a row id"):
        model = classifier(preset="default").fit(table, y)
    assert model.score(table, y) > 0.75
    assert (
        log_loss(y, model.predict_proba(table)) < model.summary_.baselines["constant"]["log_loss"]
    )


@pytest.mark.parametrize("levels", [5, 100, 10**9])
def test_two_thousand_columns_of_which_five_matter(regressor, levels):
    random = np.random.default_rng(0)
    wide = random.integers(0, levels, (1500, 2000))  # of one range, yet no pixels
    y = wide[:, :5].sum(axis=1) / wide.std() + random.normal(size=1500)  # the best R² is 0.83
    assert regressor().fit(wide[:1000], y[:1000]).score(wide[1000:], y[1000:]) > 0.65


@pytest.mark.filterwarnings("ignore:New categories")
def test_a_category_of_fifty_thousand_levels(regressor):
    random = np.random.default_rng(0)
    level, x = random.integers(0, 50_000, 220_000), random.normal(size=220_000)
    y = random.normal(size=50_000)[level] + x + random.normal(0, 0.5, 220_000)
    table = pl.DataFrame({"shop": level, "x": x}).with_columns("s" + pl.col("shop").cast(str))
    model = regressor().fit(table[:200_000], y[:200_000])
    assert model.score(table[200_000:], y[200_000:]) > 0.7  # x alone gives 0.44, and the best 0.85


def test_ten_times_the_rows_take_at_most_ten_times_the_memory(regressor, customers):
    peaks = []
    for n_rows in (3000, 30_000):
        table, y = customers(n_rows)
        tracemalloc.start()
        regressor().fit(table, y + np.random.default_rng(0).normal(size=n_rows))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 10 * peaks[0]


@pytest.mark.filterwarnings("ignore::layerwise.errors.DataWarning")
@pytest.mark.parametrize("n_rows", [2, 3, 5])
def test_a_handful_of_rows(classifier, regressor, n_rows):
    labels = np.arange(n_rows) % 2
    assert classifier().fit(X[:n_rows], labels).predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert np.isfinite(regressor().fit(X[:n_rows], labels).predict_interval(X)).all()


def test_a_class_with_one_row(classifier):
    y = np.append(np.where(SIGN[1:], "a", "b"), "lone")
    model = classifier().fit(np.roll(X, -1, axis=0), y)
    assert model.predict_proba(X).shape == (600, 3) and model.summary_.scores["accuracy"] > 0.9


def test_a_constant_target(regressor):
    assert regressor().fit(X, np.full(600, 7.5)).predict(X) == pytest.approx(7.5)


@pytest.mark.parametrize(
    ("rows", "y", "more", "message"),
    [
        (X, ["a"] * 600, {}, "only one class, 'a'"),
        (X[:1], ["a"], {}, "two or more rows"),
        (X[:3], ["a", None, "b"], {}, "row 1 is missing"),
        (X[:3], [1, np.nan, 0], {}, "NaN in row 1"),
        (X, X[:, 0], {}, "Use a regressor"),
        (X, SIGN[:5], {}, "600 rows, but y has 5"),
        (X * 0, SIGN, {}, "No column is left"),
        (X, SIGN, {"sample_weight": X[:, 0]}, "cannot be negative.* row 3"),
        (X, SIGN, {"sample_weight": ["heavy"] * 600}, "must be numbers"),
        (X, SIGN, {"sample_weight": SIGN}, "only one class"),
        (X, SIGN, {"groups": [1] * 600}, "two groups"),
        (X, SIGN, {"time": [1] * 600}, "different times"),
        (X, SIGN, {"time": X[:, 0], "groups": SIGN}, "one way to validate"),
        (X, SIGN * 1, {"X_val": X[:2] + 0.1, "y_val": [0, 5]}, "label 5, which training lacks"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_its_cause(classifier, rows, y, more, message):
    with pytest.raises(lw.InputError, match=message):
        classifier().fit(rows, y, **more)


@pytest.mark.filterwarnings("ignore:Nothing was learned")
def test_rows_of_no_weight_are_as_if_absent(classifier):
    weighted = classifier().fit(X, SIGN ^ (np.arange(600) >= 20), np.arange(600) < 20)
    assert_array_equal(
        weighted.predict_proba(X), classifier().fit(X[:20], SIGN[:20]).predict_proba(X)
    )


def test_row_weights_move_the_answer_and_their_column_is_no_input(regressor):
    table = pl.DataFrame({"x": X[:, 0], "w": [9, 1] * 300})
    y = X[:, 0] + np.tile([0, 2], 300)
    model = regressor().fit(table, y, sample_weight="w")
    assert np.mean(model.predict(table.drop("w")) - X[:, 0]) == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}])
def test_class_weights_find_more_of_a_rare_class(classifier, class_weight):
    y = X[:, 0] + np.random.default_rng(1).normal(size=600) > 2
    plain, weighted = (
        classifier(class_weight=w).fit(X, y).predict(X) for w in (None, class_weight)
    )
    assert recall_score(y, weighted) > recall_score(y, plain) + 0.3


def test_limits_on_classes_and_columns(classifier):
    labels = np.arange(limits.MAX_CLASSES + 1)
    with pytest.raises(lw.InputError, match="10,001 classes, and the limit is 10,000"):
        classifier().fit(labels[:, None], labels)
    with pytest.raises(lw.InputError, match="100,001 columns; the limit is 100,000"):
        classifier().fit(np.zeros((2, limits.MAX_COLUMNS + 1), np.int8), [0, 1])


def test_the_limit_on_parameters(classifier, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARAMETERS", 100)
    with pytest.raises(lw.InputError, match="parameters, and the limit is 100"):
        classifier().fit(X, SIGN)


def test_a_job_beyond_the_memory_is_refused_with_its_size(classifier):
    labels = np.arange(5_000_000) % 10_000
    with pytest.raises(lw.InputError, match=r"5,000,000 rows needs about [\d.]+ TiB of memory"):
        classifier().fit(labels[:, None], labels)


@pytest.mark.parametrize(("latest_loss", "stops"), [(0.7, False), (1.3, True)])
def test_a_network_is_given_up_only_if_its_latest_weights_overfit_too(latest_loss, stops):
    x = np.random.default_rng(0).normal(size=(100, 2))
    task = prepare(Problem(x, x.sum(axis=1), classify=False), "fast", 0)
    job = Job(Recipe("small", (8,), steps=64, batch_size=16, rate=0.01), 0, 0)
    learner = RoundLearner(task, job, starting_state(task, job))
    of_average = iter([1.0, 1.3, 1.3, 1.3, 1.3])
    learner.validation_loss, learner.held_loss = lambda _: next(of_average), lambda: latest_loss
    member = Member(job, learner)
    for _ in range(5):
        member.close_round(0.5)
    assert (member.state.ending is not None) == stops
