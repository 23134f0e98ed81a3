"""Writing results as CSV, Parquet or xlsx. Text stays text, even in a spreadsheet."""

import json
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from layerwise.errors import InputError, note
from layerwise.files import is_stream, replacing

FORMATS = (".csv", ".parquet", ".xlsx", "")

_FORMULA = r"^\s*[=+\-@＝＋－＠]"
# Signs alone, and signed numbers, hold nothing that a spreadsheet could run.
_HARMLESS = r"^\s*(?:[+\-/]+|[=@]|[+\-][$€£]?[0-9.,]+(?:[eE][+\-]?[0-9]+)?%?)\s*$"
_CONTROL = r"[\p{Cc}&&[^\n\t]]"


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: its name should end in .csv, .parquet or .xlsx.")


def write_table(table: pl.DataFrame, path: Path | None) -> None:
    """Write in the format that the name ends in. Without a path, write CSV to standard output."""
    write_batches([table], path)


def write_batches(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write frames with the same columns as one table, holding only one of them at a time.

    If producing a frame fails, an earlier file at `path` is left as it was.
    """
    if path is None:
        _write_csv(frames, sys.stdout.buffer, _without_controls if sys.stdout.isatty() else None)
        sys.stdout.buffer.flush()
        return
    check_format(path)
    suffix, escaped = path.suffix.lower(), 0
    with replacing(path) as file:
        if suffix == ".parquet":
            _write_parquet(frames, file)
        elif suffix == ".xlsx":
            from layerwise.tables.spreadsheet import write_workbook

            write_workbook(map(_flattened, frames), file, path)
        else:
            escaped = _write_csv(frames, file, None if is_stream(path) else _without_formulas)
    if escaped:
        note(
            f"{escaped:,} cell(s) in {path} begin like a formula, so each was escaped with a "
            "leading '. For the exact text, write .xlsx or .parquet, or use standard output."
        )


def _write_csv(
    frames: Iterable[pl.DataFrame], file: BinaryIO, escape: Callable[[pl.Series], pl.Series] | None
) -> int:
    """Return how many cells `escape` changed."""
    changed = 0
    for frame in _under_header(map(_flattened, frames)):
        if escape:
            text = frame.select(pl.selectors.string())
            safe = [escape(column) for column in text]
            changed += sum(int((a != b).sum()) for a, b in zip(text, safe, strict=True))
            frame = frame.with_columns(safe)
        for part in frame.iter_slices(100_000):
            file.write(part.write_csv(include_header=False).encode())
    return changed


def _under_header(frames: Iterable[pl.DataFrame]) -> Iterable[pl.DataFrame]:
    """Yield the names as a row of their own, so that they are escaped like any other text."""
    for number, frame in enumerate(frames):
        if number == 0:
            yield pl.DataFrame({str(place): [name] for place, name in enumerate(frame.columns)})
        yield frame


def _without_formulas(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def _without_controls(text: pl.Series) -> pl.Series:
    return text.str.replace_all(_CONTROL, "\ufffd")


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out, as text, the columns whose values do not fit in a cell."""
    return frame.with_columns(
        spelled(column)
        for column in frame
        if column.dtype.is_nested()
        or column.dtype in (pl.Categorical, pl.Enum, pl.Duration, pl.Binary)
    )


def spelled(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if not column.dtype.is_nested():
        return column.cast(pl.String)
    cells = [
        None if cell is None else json.dumps(cell, default=str, ensure_ascii=False)
        for cell in column.to_list()
    ]
    return pl.Series(column.name, cells, pl.String)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables, pl.DataFrame().to_arrow())
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
