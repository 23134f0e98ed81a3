"""Saved models keep opening, with the same predictions.

`python tests/storage/test_released_models.py` adds the files that the current format lacks.
Files that exist are never rewritten.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import layerwise as lw
from layerwise.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
STEP = np.arange(120)
TABLE = pl.DataFrame(
    {
        "amount": [None if n % 11 == 0 else 100 + 50 * np.sin(n) for n in range(120)],
        "plan": [("basic", "plus", "pro")[n % 3] for n in range(120)],
        "shop": [f"s{n * 5 % 8}" for n in range(120)],
        "member": STEP % 4 == 0,
        "day": [date(2024, 1, 1) + timedelta(n * 7 % 30) for n in range(120)],
    },
    strict=False,
)
MATRIX = np.column_stack([1000 + 50 * np.sin(STEP), np.cos(2 * STEP)])
VALUES = 500 + 100 * np.sin(STEP) + 20 * (STEP % 3)
LABELS = np.where(VALUES > 520, "high", "low")


def answers(model):
    rows = TABLE if type(model).__name__.startswith("Tabular") else MATRIX
    if isinstance(model, lw.Network):
        return {"forward": model.forward(rows[:6] / 1000).tolist()}
    methods = [name for name in ("predict_proba", "predict_interval") if hasattr(model, name)]
    return {name: getattr(model, name)(rows[:6]).tolist() for name in ("predict", *methods)}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.lw")), ids=lambda path: path.stem)
def test_a_saved_model_predicts_as_it_did(path):
    found = answers(lw.load(path))
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if isinstance(expected[0], str):
            assert found[name] == expected
        else:
            np.testing.assert_allclose(found[name], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("MLPRegressor*.lw")), ids=lambda path: path.stem
)
def test_a_saved_network_goes_on_training(path):
    model = lw.load(path)
    before = model.loss_curve_[-1]
    assert model.partial_fit(MATRIX, VALUES).loss_ < before


def test_every_kind_is_kept_in_the_current_format():
    assert len(list(FOLDER.glob(f"*-{FORMAT_VERSION}.lw"))) == 5


if __name__ == "__main__":
    small = {"hidden_layer_sizes": (5,), "max_iter": 20, "learning_rate_init": 0.02}
    for model in (
        lw.TabularClassifier("fast", threshold="f1", random_state=0).fit(TABLE, LABELS),
        lw.TabularRegressor("fast", random_state=0).fit(TABLE, VALUES),
        lw.MLPClassifier(**small, random_state=0).fit(MATRIX, LABELS),
        lw.MLPRegressor(**small, random_state=0).fit(MATRIX, VALUES),
        lw.Network([2, 3, 2], random_state=0),
    ):
        path = FOLDER / f"{type(model).__name__}-{FORMAT_VERSION}.lw"
        if not path.exists():
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
