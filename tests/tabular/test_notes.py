"""Notes on drift and leaks: given where they are due, and nowhere else."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import layerwise as lw
from layerwise.tables.profiling import profile
from layerwise.training.ensemble.task import Problem, prepare

SHAPES = {
    "normal": lambda r, n: r.normal(50, 10, n),
    "centred": lambda r, n: r.normal(0, 1, n),
    "long tail": lambda r, n: r.lognormal(3, 2, n),
    "mostly zero": lambda r, n: r.lognormal(3, 1, n) * (r.random(n) < 0.2),
    "two humps": lambda r, n: r.normal(1, 0.1, n) * np.where(r.random(n) < 0.5, 1, 1000),
    "counts": lambda r, n: r.poisson(0.5, n),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_change_of_unit_is_noted_and_chance_is_not(shape):
    random = np.random.default_rng(0)

    def draw(n_rows):
        return pl.DataFrame({"x": SHAPES[shape](random, n_rows)})

    encoding = profile(draw(3000), True, {})
    for n_rows in (1, 3, 12, 40, 500) * 20:
        encoding.values(draw(n_rows))
    # A hundredth of the upper hump falls between the two, where nothing can tell.
    for factor in (100, 1e-5 if shape == "two humps" else 0.01):
        with pytest.warns(lw.DataWarning, match="far from .* column 'x'"):
            encoding.values(draw(300) * factor)


def test_next_year_is_no_shift_but_fahrenheit_is():
    table = pl.DataFrame({"year": [2021, 2022, 2023] * 20, "heat": np.linspace(5, 30, 60)})
    encoding = profile(table, True, {})
    with pytest.warns(lw.DataWarning, match=r"in column 'heat' \(41 to 86, was 5 to 30"):
        encoding.values(table.with_columns(year=2024, heat=pl.col("heat") * 1.8 + 32))


def test_each_kind_of_change_gets_one_note_that_names_its_columns(churn, customers, notes):
    table, _ = customers(5000, seed=1)
    changed = table.with_columns(
        pl.col("amount") * 100,
        age=None,
        plan=pl.when(pl.int_range(5000) < 7).then(pl.lit("gold")).otherwise("plan"),
    )
    with notes() as found:
        churn.predict(changed)
    new, emptied, shifted = found
    assert "'plan' (7 rows, such as 'gold')" in new and "'age'" in emptied and "'amount'" in shifted


def test_new_categories_are_all_alike_and_lie_among_the_known(churn, customers):
    row = customers(1)[0].with_columns(amount=20.0)
    rows = row.drop("plan").join(
        pl.DataFrame({"plan": ["basic", "pro", "gold", "iron"]}), how="cross"
    )
    with pytest.warns(lw.DataWarning, match="New categories"):
        basic, pro, gold, iron = churn.predict_proba(rows)[:, 0]
    assert_array_equal(gold, iron)
    assert basic < gold < pro


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, r: np.where(y, "closed", "open"),
        lambda y, r: y * r.lognormal(size=len(y)),
        lambda y, r: np.where(y, r.normal(size=len(y)), np.nan),
        lambda y, r: y + r.normal(0, 0.05, len(y)),
    ],
    ids=["a status", "a refund", "a gap", "a noisy copy"],
)
@pytest.mark.parametrize("share", [0.04, 0.4])
def test_a_column_that_gives_the_class_away_is_named(customers, leak, share):
    table, signal = customers(2000)
    y = signal > np.quantile(signal, 1 - share)
    table = table.with_columns(after=pl.Series(leak(y, np.random.default_rng(0))))
    with pytest.warns(lw.DataWarning, match="^'after' alone"):
        prepare(Problem(table, y, classify=True), "fast", 0)


def test_a_column_that_gives_the_quantity_away_is_named(customers):
    table, y = customers(500)
    with pytest.warns(lw.DataWarning, match="^'after' alone"):
        prepare(Problem(table.with_columns(after=np.exp(y)), y, classify=False), "fast", 0)


def test_a_target_that_is_a_sum_of_columns_is_pointed_out(regressor):
    X = np.random.default_rng(0).random((1000, 4))
    with pytest.warns(lw.DataWarning, match="sum of other columns"):
        regressor().fit(X, X.sum(axis=1))


def test_repeated_rows_are_no_leak():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(100, 4)), (8, 1)), np.tile(random.normal(size=100), 8)
    assert len(prepare(Problem(X, y, classify=False), "fast", 0).encoding.used) == 4


@pytest.mark.filterwarnings("ignore:New categories", "ignore:.*code for a missing value")
def test_real_tables_raise_no_alarm(shared_data):
    for entry in json.loads((shared_data / "tables" / "index.json").read_text()):
        table = lw.read_table(shared_data / "tables" / entry["file"])
        table = table.sample(min(len(table), 6000), shuffle=True, seed=0)
        y, later = table.drop_in_place(entry["target"]).to_numpy(), table[-200:]
        problem = Problem(table[:-200], y[:-200], entry["task"] == "classification")
        encoding = prepare(problem, "fast", 0).encoding
        assert len(encoding.used) == table.width
        for rows in (later, later[0], *later[:120].iter_slices(15)):
            encoding.values(rows)
