"""Test loss after tuning, against the default's, on the splits of tables.py.

python benchmarks/tuning.py FOLDER --seconds 60
"""

import argparse
import json
import time
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error
from tables import splits

import layerwise as lw


def compare(folder: Path, table: dict, seconds: float, n_splits: int) -> tuple[float, float]:
    """Return the ratio of the test losses, and the time's worst ratio to the limit."""
    classify = table["task"] == "classification"
    kind = lw.TabularClassifier if classify else lw.TabularRegressor
    losses, times, printed = [], [], []
    for X, y, X_test, y_test in islice(splits(folder, table), n_splits):
        default, began = kind(random_state=0).fit(X, y), time.perf_counter()
        tuned = kind(random_state=0).tune(X, y, seconds=seconds)
        times.append((time.perf_counter() - began) / seconds)
        printed.append(tuned.summary_.scores["log_loss" if classify else "rmse"])
        losses.append(
            [
                log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
                if classify
                else root_mean_squared_error(y_test, model.predict(X_test))
                for model in (default, tuned)
            ]
        )
    (before, after), worst = np.mean(losses, axis=0), max(times, key=lambda t: abs(t - 1))
    print(
        f"{table['name']:14} default {before:<9.5g} tuned {after:<9.5g} ratio {after / before:.3f}"
        f"  own score {np.mean(printed):<9.5g} time {worst:.2f}"
        f"  {len(tuned.model_.members)} networks",
        flush=True,
    )
    return after / before, worst


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--splits", type=int, default=3, help="of each small table, at most")
    parser.add_argument("--only", nargs="+", help="the names of some of the tables")
    args = parser.parse_args()
    warnings.simplefilter("ignore", lw.DataWarning)
    tables = json.loads((args.folder / "index.json").read_text())
    chosen = [table for table in tables if not args.only or table["name"] in args.only]
    ratios, times = zip(
        *(compare(args.folder, t, args.seconds, args.splits) for t in chosen), strict=True
    )
    print(f"tuned / default: {np.exp(np.log(ratios).mean()):.3f}")
    print(f"time / limit: {min(times):.2f} to {max(times):.2f}")
