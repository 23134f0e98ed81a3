"""What each column is taken for, and how it is found again."""

from datetime import datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import layerwise as lw
from layerwise.tables.features import NUMPY_FEATURES
from layerwise.tables.profiling import profile

FORMS = {
    "pandas": lambda t: t.to_pandas(),
    "pandas, nullable": lambda t: t.to_pandas().convert_dtypes(),
    "pandas, Arrow types": lambda t: t.to_pandas(use_pyarrow_extension_array=True),
    "pandas, objects": lambda t: t.to_pandas().astype(object),
    "pandas, categories": lambda t: t.to_pandas().astype({"plan": "category", "city": "category"}),
    "pandas, another index": lambda t: t.to_pandas().set_axis(range(len(t), 0, -1)),
    "Arrow": lambda t: t.to_arrow(),
    "NumPy": lambda t: np.array(t.rows(), object),
    "lists": lambda t: t.rows(),
    "records": lambda t: t.to_dicts(),
    "lazy": lambda t: t.lazy(),
    "categorical": lambda t: t.cast({"plan": pl.Categorical, "city": pl.Categorical}),
    "all text": lambda t: t.cast(pl.String),
}


def kinds_of(table, **stated):
    return {c.name: c.reason or c.kind for c in profile(table, True, stated).columns}


@pytest.mark.parametrize("form", FORMS)
def test_every_library_trains_the_same_model_and_gets_the_same_predictions(
    form, regressor, churn, customers
):
    table, y = customers(120)
    other = FORMS[form](table)
    assert_array_equal(churn.predict_proba(other), churn.predict_proba(table))
    assert_array_equal(
        regressor().fit(other, y).predict(other), regressor().fit(table, y).predict(table)
    )


def test_a_row_alone_is_predicted_as_among_others(churn, customers, notes):
    table, _ = customers(60, seed=1)
    with notes() as found:
        alone = [churn.predict_proba(table[n].to_pandas()) for n in range(60)]
    assert_array_equal(np.vstack(alone), churn.predict_proba(table))
    assert not found
    assert churn.predict_proba(table.clear()).shape == (0, 2)


def test_columns_match_by_name_and_categories_by_value(churn, customers):
    table, _ = customers(100, seed=1)
    changed = table.select(pl.lit(1).alias("extra"), *reversed(table.columns)).with_columns(
        " " + pl.col("plan").str.to_titlecase(), pl.col("active").cast(pl.Int8)
    )
    changed = changed.rename({"age": "Age "})
    assert_array_equal(churn.predict_proba(changed), churn.predict_proba(table))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename({"amount": "amuont"}), "no column 'amount'.*'amuont'"),
        (lambda t: t.with_columns(age=pl.col("joined")), "'age' was a number"),
        (lambda t: t.with_columns(joined=time(9)), "'joined' was a date"),
        (lambda t: t.with_columns(plan=pl.concat_list("plan")), "'plan' was a category"),
        (lambda t: np.zeros((3, 2)), "2 features.*expecting 6"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_name(churn, customers, change, message):
    with pytest.raises(lw.InputError, match=message):
        churn.predict(change(customers(20)[0]))


def test_ids_constants_and_free_text_are_set_aside_unless_stated():
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "n": random.permutation(200),
            "customer_id": random.choice(10**6, 200, replace=False),
            "code": [f"A{n}" for n in range(200)],
            "remark": [f"called about order {n} again" for n in range(200)],
            "same": [1e6] * 200,
            "nothing": [None] * 200,
            "salary": random.choice(10**6, 200, replace=False),
            "year": np.arange(1800, 2000),
            "paid": random.random(200),
        }
    )
    with pytest.warns(lw.DataWarning, match="Set aside: 'n' .*'nothing'"):
        found = list(kinds_of(table).values())
    assert found == [*["a row id"] * 3, "free text", "constant", "empty", *["number"] * 3]
    stated = kinds_of(table["n", "code", "paid"], n="number", code="category", paid="ignored")
    assert stated == {"n": "number", "code": "category", "paid": "as asked"}


def test_a_stated_kind_is_read_alike_in_training_and_prediction(regressor):
    random = np.random.default_rng(0)
    month, region = random.integers(1, 13, 300), random.choice(["NA", "EU", "AS"], 300)
    table = pl.DataFrame({"day": 20240001 + 100 * month, "zip": month % 3 * 501, "region": region})
    y = month**2 / 50 + 3 * (region == "NA") + random.normal(0, 0.5, 300)
    kinds = {"day": "date", "zip": "category", "region": "category"}
    with pytest.warns(lw.DataWarning, match="'NA' in column 'region'"):
        model = regressor(kinds=kinds).fit(table, y)
    assert model.summary_.scores["rmse"] < 0.6
    respelled = table.with_columns(
        day=pl.date(2024, pl.Series(month), 1), zip=pl.col("zip").cast(str).str.zfill(5)
    )
    assert_array_equal(model.predict(respelled), model.predict(table))


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"agee": "number"}, "no column 'agee'"),
        ({"age": "numbr"}, "Did you mean 'number'"),
        ({"joined": "number"}, "'joined' holds Date"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(regressor, customers, kinds, message):
    with pytest.raises(lw.InputError, match=message):
        regressor(kinds=kinds).fit(*customers(50))


def test_dates_give_a_trend_and_cycles(regressor):
    random = np.random.default_rng(0)
    hours = random.integers(0, 3 * 365 * 24, 4000)
    moments = pl.Series("at", [datetime(2021, 1, 4) + timedelta(hours=int(n)) for n in hours])
    cycles = np.sin(hours * np.pi / 12) + (hours // 24 % 7 > 4) + np.cos(hours * np.pi / 4383)
    truth, table = hours / 10_000 + cycles, moments.to_frame()
    model = regressor().fit(table[:3000], truth[:3000] + random.normal(0, 0.3, 3000))
    assert model.score(table[3000:], truth[3000:]) > 0.95


def test_that_a_value_is_missing_is_learned(classifier):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    X[:, 0] = np.where(X[:, 0] > 0, np.nan, X[:, 2] ** 3)
    assert classifier().fit(X, y).summary_.scores["accuracy"] > 0.95


@pytest.mark.filterwarnings("ignore:Set aside")
def test_unscaled_columns_cost_nothing(classifier):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X.sum(axis=1) > 0
    awkward = np.c_[X * [1e-30, 1e30, 1] + [0, 0, 1e9], np.full(600, 1e6)]
    awkward[:2, 1] = np.inf, 1e300
    plain, other = (classifier().fit(x, y).summary_.scores["accuracy"] for x in (X, awkward))
    assert other > plain - 0.02 > 0.9


def test_less_usual_types_are_learned(regressor):
    n = np.random.default_rng(0).integers(0, 20, (300, 5))
    table = pd.DataFrame(
        {
            "wait": pd.to_timedelta(n[:, 0], "s"),
            "price": [Decimal(int(x)) / 4 for x in n[:, 1]],
            "clock": [time(x) for x in n[:, 2]],
            "zoned": pd.to_datetime(n[:, 3], unit="h", utc=True).tz_convert("Asia/Seoul"),
            "band": pd.cut(n[:, 4], 10),
        }
    )
    model = regressor().fit(table, n.sum(axis=1) + np.random.default_rng(1).normal(size=300))
    kinds = [column.kind for column in model.model_.inputs.columns]
    assert kinds == ["number", "number", "time", "date", "category"]
    assert model.summary_.scores["r2"] > 0.95


@pytest.mark.parametrize("size", [1e-310, 1e-5, 1, 1e200, 1e307])
@pytest.mark.parametrize("n_edges", [2, 49, 128, 256])
def test_many_values_follow_a_curve_as_numpy_says(n_edges, size):
    random = np.random.default_rng(n_edges)
    edges = np.unique(random.normal(size=n_edges)) * size
    x, heights = np.append(edges, 2 * size * random.normal(size=2000)), np.arange(float(n_edges))
    found = NUMPY_FEATURES.interpolate(x, edges, heights)
    np.testing.assert_allclose(found, np.interp(x, edges, heights), rtol=1e-13)
