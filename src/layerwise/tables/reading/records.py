"""JSON records. Arrow parses regular files; the json module takes the nested and the untidy."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from types import NoneType
from typing import Any

import polars as pl

from layerwise.limits import check_memory
from layerwise.tables.reading.layout import HEAD_ROWS
from layerwise.tables.reading.names import named_grid
from layerwise.tables.reading.options import Grid, Request
from layerwise.tables.reading.source import Content, decode, size_of
from layerwise.tables.reading.typed import EXACT_INTEGERS, from_numbers, spell, to_column

# Between records: spaces, commas, comments and code fences.
_GAP = re.compile(r"(?:[\s,]|(?:#|//|```).*)++")
_ARROW_TYPES = {str: "string", int: "double", float: "double", bool: "bool", NoneType: None}


def read_json(content: Content, request: Request) -> Grid:
    """Read one object a line, or one array of objects."""
    check_memory(10 * size_of(content), f"Reading {request.name}")
    text = decode(content, request)
    return named_grid(_read_regular(text, request) or _read_any(text, request), request)


def _read_regular(text: str, request: Request) -> list[pl.Series] | None:
    """Read a long file whose first records show every field, each with plain values of one type."""
    import pyarrow as pa
    from pyarrow import json as arrow_json

    head = list(islice(_records(text, request), HEAD_ROWS)) if text.startswith("{") else []
    fields = dict.fromkeys(
        (key, _ARROW_TYPES.get(type(value), "")) for record in head for key, value in record.items()
    )
    types = dict.fromkeys((key for key, _ in fields), "string") | {k: t for k, t in fields if t}
    if len(head) < HEAD_ROWS or any(kind == "" for _, kind in fields):
        return None
    request.check_size(text.count("{"), len(types))
    try:
        options = arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="error")
        table = arrow_json.read_json(io.BytesIO(text.encode()), parse_options=options)
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError):
        return None
    columns = list(map(pl.Series, table.column_names, table.columns))
    if any(c.dtype.is_float() and (c.abs() >= EXACT_INTEGERS).any() for c in columns):
        return None
    return [from_numbers(c) if c.dtype.is_float() else _as_text(c) for c in columns]


def _as_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    return text.str.to_titlecase() if column.dtype == pl.Boolean else text.replace("", None)


def _read_any(text: str, request: Request) -> list[pl.Series]:
    records = list(_records(text, request))
    if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
        records = [dict(_fields(record)) for record in records]
    keys = dict.fromkeys(chain.from_iterable(records))
    request.check_size(len(records), len(keys))
    return [to_column(spell(key), [record.get(key) for record in records]) for key in keys]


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
