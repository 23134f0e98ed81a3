"""Speed and loss of a Dask DataFrame on one and on more one-thread workers, all on loopback.

python cluster.py --rows 4000000
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
from dask.distributed import Client, LocalCluster
from sklearn.metrics import log_loss
from streaming import CHUNK_ROWS, table_of

import layerwise as lw


class Rounds(logging.Handler):
    """Keeps the measures of each averaging."""

    def __init__(self) -> None:
        super().__init__()
        self.measures: list[dict[str, float]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.measures.append(record.args)


def measure(folder: Path, n_workers: int, preset: str, n_jobs: int) -> tuple[float, float]:
    test, log = table_of(100_000, 0), logging.getLogger("layerwise.cluster")
    private = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    private["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=n_workers, threads_per_worker=1, **private) as c, Client(c):
        model = lw.TabularClassifier(preset, random_state=0, n_jobs=n_jobs)
        frame = dd.read_parquet(folder, blocksize=None)
        lw.TabularClassifier("fast").fit(frame.sample(frac=1e-2), "label")  # loads the engine
        log.setLevel(logging.DEBUG)
        log.addHandler(rounds := Rounds())
        began = time.perf_counter()
        model.fit(frame, "label")
        seconds = time.perf_counter() - began
        log.removeHandler(rounds)
    loss = log_loss(test["label"], model.predict_proba(test))
    mean = {name: np.mean([m[name] for m in rounds.measures]) for name in rounds.measures[0]}
    print(
        f"{n_workers} worker(s): {seconds:.1f} s, log loss {loss:.4f}. "
        f"{len(rounds.measures)} averagings, each of {mean['steps']:.0f} steps in all, "
        f"{mean['bytes'] / 1e6:.2f} MB, {mean['working'] / mean['workers']:.3f} s of steps "
        f"on a worker, and {mean['seconds']:.3f} s from start to end",
        flush=True,
    )
    return seconds, loss


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--jobs", type=int, default=1, help="networks at a time; more will queue")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for start in range(0, args.rows, CHUNK_ROWS):
            table_of(CHUNK_ROWS, start + 1).write_parquet(Path(name, f"{start}.parquet"))
        one, more = (measure(Path(name), n, args.preset, args.jobs) for n in (1, args.workers))
    print(f"{args.workers} / 1: speed {one[0] / more[0]:.2f}, loss {more[1] / one[1]:.3f}")
