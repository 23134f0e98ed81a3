"""Time `read_table` beside Polars' own reader on a clean, generated CSV file.

python benchmarks/reading.py --megabytes 500
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import layerwise as lw

WORDS = np.array(["north", "south", "east", "west", "Self-emp-not-inc", "Married-civ-spouse"])
# Columns of fractions, of integers and of categories.
SHAPES = {"numbers": (15, 5, 0), "mixed": (8, 6, 6), "wide": (2000, 0, 0)}


def write_table(path: Path, shape: tuple[int, int, int], n_bytes: float) -> None:
    rng = np.random.default_rng(0)
    fractions, integers, categories = shape
    rows = 200_000 // sum(shape)
    columns = [
        *(rng.normal(size=rows).round(5) for _ in range(fractions)),
        *(rng.integers(0, 10 ** (1 + k), rows) for k in range(integers)),
        *(rng.choice(WORDS, rows) for _ in range(categories)),
    ]
    block = pl.DataFrame({f"x{position}": column for position, column in enumerate(columns)})
    body = block.write_csv(include_header=False).encode()
    with path.open("wb") as file:
        file.write(block.clear().write_csv().encode())
        while file.tell() < n_bytes:
            file.write(body)


def seconds(read: Callable[[Path], pl.DataFrame], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            path = Path(folder) / "table.csv"
            write_table(path, shape, arguments.megabytes * 1e6)
            assert lw.read_table(path).equals(pl.read_csv(path))
            times = [
                [seconds(read, path) for read in (pl.read_csv, lw.read_table)]
                for _ in range(arguments.repeats)
            ]
            polars, ours = np.min(times, axis=0)
            print(f"{name:8} Polars {polars:.3f} s  layerwise {ours:.3f} s  {ours / polars:.2f}x")


if __name__ == "__main__":
    main()
