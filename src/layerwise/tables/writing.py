"""Writing results as CSV or Parquet."""

import sys
from pathlib import Path

import polars as pl

from layerwise.errors import InputError
from layerwise.files import replacing

FORMATS = (".csv", ".parquet", "")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: its name should end in .csv or .parquet.")


def write_table(table: pl.DataFrame, path: Path | None) -> None:
    if path is None:
        sys.stdout.buffer.write(table.write_csv().encode())
        return
    with replacing(path) as file:
        (table.write_parquet if path.suffix.lower() == ".parquet" else table.write_csv)(file)
