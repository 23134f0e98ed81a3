import json
import warnings

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from layerwise.cli.app import app


def table_of(n_rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 4)).round(4)
    shop = random.integers(8, size=n_rows)
    score = 2 * np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + shop % 3 - 1
    score += random.logistic(size=n_rows)
    columns = {f"x{i}": x[:, i] for i in range(4)} | {"shop": [f"shop {n}" for n in shop]}
    return pl.DataFrame(columns | {"label": np.where(score > 0, "yes", "no"), "score": score})


@pytest.fixture(scope="session")
def make_table():
    return table_of


@pytest.fixture(scope="session")
def run():
    """Runs a command, streaming unless `memory` is None. Returns its JSON, and its notes."""

    def invoke(*arguments, memory="100KB"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = CliRunner().invoke(
                app,
                [*map(str, arguments)],
                env={"LAYERWISE_MEMORY": memory},
                catch_exceptions=False,
            )
        assert result.exit_code == 0, result.output
        record = json.loads(result.stdout) if "--json" in arguments else result.stdout
        return record, [str(warning.message) for warning in caught]

    return invoke
