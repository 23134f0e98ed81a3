"""Peak memory of streaming a large Parquet table, and its loss and speed against memory's.

python streaming.py memory --rows 20000000
python streaming.py compare --rows 2000000
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from processes import LAYERWISE, run

from layerwise.tables.writing import write_batches

CHUNK_ROWS = 100_000


def table_of(n_rows: int, seed: int) -> pl.DataFrame:
    """Return 30 columns: 27 numbers, two categories and a class."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((n_rows, 27), np.float32)
    shop, plan = random.integers(200, size=n_rows), random.integers(4, size=n_rows)
    score = 2 * np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, 3:9]).sum(axis=1) - 4.8
    score += np.sin(shop) + (plan == 1) * x[:, 9] + random.logistic(size=n_rows)
    return pl.DataFrame(x).with_columns(
        shop="shop " + pl.Series(shop).cast(pl.String),
        plan="plan " + pl.Series(plan).cast(pl.String),
        label=(score > 0).astype(int),
    )


def write_sorted(path: Path, n_rows: int) -> None:
    """Write all of one class and then all of the other, without holding the table."""
    starts = range(0, n_rows, CHUNK_ROWS)
    chunks = (
        table_of(min(CHUNK_ROWS, n_rows - start), start + 1).filter(label=label)
        for label in (0, 1)
        for start in starts
    )
    write_batches(chunks, path)


def layerwise(*arguments: object, memory: str = "") -> tuple[str, float, float]:
    """Return a command's output, its seconds and its peak memory in GB."""
    output, seconds, peak = run(
        LAYERWISE, *arguments, env=os.environ | {"LAYERWISE_MEMORY": memory}
    )
    return output, seconds, peak / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["memory", "compare"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--preset", default="default")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        data, test, model, out = (Path(name, n) for n in ("a.pq", "b.pq", "m.lw", "out.parquet"))
        write_sorted(data := data.with_suffix(".parquet"), args.rows)
        table_of(100_000, 0).write_parquet(test)
        train = "train", data, "--target", "label", "-o", model, "--preset", args.preset
        # Just too little for the table, where it would otherwise fit.
        short = "" if args.rows > 10_000_000 else str(args.rows * 30 * 31)
        if args.measure == "memory":
            for job in (train, ("predict", model, data, "-o", out), ("evaluate", model, data)):
                _, seconds, peak = layerwise(*job, memory=short)
                print(f"{job[0]:9} {seconds:7.1f} s  {peak:.2f} GB", flush=True)
        else:
            found = []
            for way, memory in (("in memory", "1TB"), ("streamed", short)):
                _, seconds, peak = layerwise(*train, memory=memory)
                printed, _, _ = layerwise("evaluate", model, test, "--json")
                loss = json.loads(printed)["scores"]["log_loss"]
                print(f"{way:9} {seconds:7.1f} s  {peak:.2f} GB  log loss {loss:.4f}", flush=True)
                found.append((loss, seconds))
            loss, seconds = np.divide(found[1], found[0])
            print(f"streamed / in memory: loss {loss:.3f}, speed {1 / seconds:.2f}")
