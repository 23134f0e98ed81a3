"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading.names import named_grid
from layerwise.tables.reading.options import Grid, Request, name_columns, quote
from layerwise.tables.reading.source import Content, open_content

PARQUET_STARTS = (b"PAR1\x15", b"PAR1\x00")


def read_parquet(content: Content, request: Request) -> Grid:
    with opening_parquet(content, request) as file:
        request.check_size(file.metadata.num_rows, file.metadata.num_columns)
        if not file.metadata.num_rows:
            raise request.refusal("it has no rows of data.")
        return arrow_grid(file.read(), request)


@contextmanager
def opening_parquet(content: Content, request: Request, **settings: Any) -> Iterator[Any]:
    # Polars' own reader is not used, because a damaged file can make it abort the process.
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with open_content(content) as stream:
            yield parquet.ParquetFile(stream, page_checksum_verification=True, **settings)
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeError) as error:
        raise request.refusal(f"the Parquet file is damaged ({quote(str(error))}).") from None


def arrow_grid(stored: Any, request: Request) -> Grid:
    stored.validate(full=True)
    whole = map(pl.Series, stored.column_names, stored.columns)
    columns = [flat for column in whole for flat in _flattened(column)]
    plain = [_plain(column) for column in columns if _is_plain(column)]
    if unusable := [column.name for column in columns if not _is_plain(column)]:
        note(request.about(f"lists or bytes in {name_columns(unusable)} were left out."))
    return named_grid(plain, request)


def _flattened(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from _flattened(field.alias(f"{column.name}.{field.name}"))


def _is_plain(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Object)


def _plain(column: pl.Series) -> pl.Series:
    """Convert to the few types that a text file gives."""
    dtype = column.dtype
    if dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    if isinstance(dtype, pl.Datetime):
        # The stored count is from the epoch in UTC, whatever the zone.
        per_day = 86_400 * {"ms": 10**3, "us": 10**6, "ns": 10**9}[dtype.time_unit]
        return (
            _in_calendar(column, per_day).cast(pl.Datetime(dtype.time_unit)).dt.cast_time_unit("us")
        )
    if dtype == pl.Date:
        return _in_calendar(column, 1).cast(pl.Date)
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column if dtype in (pl.Boolean, pl.Time) else column.cast(pl.String)


def _in_calendar(column: pl.Series, per_day: int) -> pl.Series:
    """Databases store "infinity" as a date far outside the years 1 to 9999. It is missing."""
    counts = column.to_physical()
    return counts.set(
        (counts // per_day).is_between(-719_162, 2_932_896).not_().fill_null(False), None
    )
