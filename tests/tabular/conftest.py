import warnings
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

import layerwise as lw

QUICK = {"preset": "fast", "random_state": 0}


def pytest_collection_modifyitems(items):
    """A note that a test does not expect is a false alarm."""
    for item in items:
        if item.path.parent.name == "tabular":
            strict = pytest.mark.filterwarnings("error::layerwise.errors.DataWarning")
            item.add_marker(strict, append=False)


@pytest.fixture(scope="session")
def classifier():
    return partial(lw.TabularClassifier, **QUICK)


@pytest.fixture(scope="session")
def regressor():
    return partial(lw.TabularRegressor, **QUICK)


@pytest.fixture(scope="session")
def customers():
    """Returns a table with every kind of column, and a signal that depends on most of them."""

    def make(n_rows, seed=0):
        random = np.random.default_rng(seed)
        table = pl.DataFrame(
            {
                "amount": random.lognormal(3, 1.5, n_rows).round(2),
                "age": random.integers(18, 80, n_rows),
                "plan": random.choice(["basic", "pro", "team"], n_rows),
                "city": [f"city {n}" for n in random.integers(0, 12, n_rows)],
                "active": random.random(n_rows) < 0.5,
                "joined": [
                    date(2020, 1, 1) + timedelta(int(n)) for n in random.integers(0, 1400, n_rows)
                ],
            }
        )
        signal = table.select(
            pl.col("amount").log()
            - 3
            + (pl.col("age") - 50) / 20
            + 2 * (pl.col("plan") == "pro")
            - pl.col("active")
        )
        gaps = (
            pl.when(pl.Series(random.random(n_rows) > 0.05)).then(name) for name in ("age", "city")
        )
        return table.with_columns(gaps), signal.to_series().to_numpy()

    return make


@pytest.fixture(scope="session")
def churn(classifier, customers):
    table, signal = customers(1500)
    left = signal + np.random.default_rng(1).logistic(size=1500) > 1
    return classifier().fit(table, np.where(left, "left", "stayed"))


@pytest.fixture
def notes():
    """A context that collects the text of the notes given within it."""

    @contextmanager
    def collecting():
        found = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", lw.DataWarning)
            yield found
        found += [str(each.message) for each in caught if each.category is lw.DataWarning]

    return collecting
