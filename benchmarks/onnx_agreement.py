"""Compare ONNX Runtime with `predict` on a folder of tables that has an index.json.

    python benchmarks/onnx_agreement.py FOLDER

The test rows are given missing values, unseen categories and other letter case. A difference is
in probability, or relative to the target's standard deviation.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import polars as pl

import layerwise as lw

LIMIT = 1e-4


def spoilt(table: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    def some(column: pl.Series, other: Any) -> pl.Expr:
        chosen = pl.Series(random.random(len(column)) < 0.03)
        return pl.when(chosen).then(other).otherwise(pl.col(column.name)).alias(column.name)

    text = table.select(pl.selectors.string())
    table = table.with_columns(some(column, column.str.to_uppercase()) for column in text)
    table = table.with_columns(some(column, pl.lit("never seen")) for column in text)
    return table.with_columns(some(column, None) for column in table)


def compare(folder: Path, entry: dict[str, Any], path: Path) -> float:
    table = lw.read_table(folder / entry["file"]).sample(fraction=1, shuffle=True, seed=0)
    y, cut = table.drop_in_place(entry["target"]), len(table) * 4 // 5
    classify = entry["task"] == "classification"
    kind = lw.TabularClassifier if classify else lw.TabularRegressor
    model = kind("fast", random_state=0).fit(table[:cut], y[:cut])
    model.to_onnx(path)
    test = spoilt(table[cut:], np.random.default_rng(0))
    found = onnxruntime.InferenceSession(path).run(None, model.onnx_inputs(test))
    if classify:
        difference = np.abs(found[1] - model.predict_proba(test)).max()
        labels = f"{(found[0] != model.predict(test)).sum()} labels differ"
    else:
        difference, labels = np.abs(found[0] - model.predict(test)).max() / y.to_numpy().std(), ""
    size = f"{len(onnx.load(path).graph.node):4} nodes {path.stat().st_size / 1e3:6.0f} kB"
    print(f"{entry['name']:14} {len(test):6} rows  {difference:.1e}  {size}  {labels}", flush=True)
    return float(difference)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", lw.DataWarning)
    with tempfile.TemporaryDirectory() as scratch:
        entries = json.loads((folder / "index.json").read_text())
        worst = np.max([compare(folder, entry, Path(scratch, "m.onnx")) for entry in entries])
    print(f"largest difference {worst:.1e}; the limit is {LIMIT:g}")
    raise SystemExit(not worst <= LIMIT)
