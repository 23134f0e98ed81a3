"""Formats that name their own columns: Parquet and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from layerwise.errors import note
from layerwise.limits import check_memory
from layerwise.tables.reading.names import from_header
from layerwise.tables.reading.options import Grid, Request, name_columns, quote
from layerwise.tables.reading.source import Content, decode, open_content, size_of
from layerwise.tables.reading.typed import to_column

PARQUET_STARTS = (b"PAR1\x15", b"PAR1\x00")
# Between records: spaces, commas, comments and code fences.
_GAP = re.compile(r"(?:[\s,]|(?:#|//|```).*)++")


def read_parquet(content: Content, request: Request) -> Grid:
    with opening_parquet(content, request) as file:
        _check_size(file.metadata.num_rows, file.metadata.num_columns, request)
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
    return _grid(plain, request)


def read_json(content: Content, request: Request) -> Grid:
    """Read one object a line, or one array of objects."""
    check_memory(10 * size_of(content), f"Reading {request.name}")
    records = [dict(_fields(record)) for record in _records(decode(content, request), request)]
    keys = dict.fromkeys(key for record in records for key in record)
    _check_size(len(records), len(keys), request)
    columns = [
        to_column(key.encode(errors="replace").decode(), [record.get(key) for record in records])
        for key in keys
    ]
    return _grid(columns, request)


def _records(text: str, request: Request) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder()
    position = 0
    while (position := _next_record(text, position)) < len(text):
        start = position
        try:
            value, position = decoder.raw_decode(text, start)
            records = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in records):
                raise json.JSONDecodeError("Expecting an object", text, start)
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, getattr(error, "pos", start)) + 1
            cause = getattr(error, "msg", "too long or too deep")
            raise request.refusal(f"line {line} is not a JSON record ({cause}).") from None
        yield from records


def _next_record(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested fields under names like "address.city"."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 20:
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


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


def _check_size(height: int, width: int, request: Request) -> None:
    request.check_width(width)
    check_memory(16 * height * width, f"Reading {request.name}")


def _grid(columns: list[pl.Series], request: Request) -> Grid:
    if not columns or not len(columns[0]):
        raise request.refusal("it has no rows of data.")
    names = from_header([column.name for column in columns], request)
    return Grid(
        pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    )
