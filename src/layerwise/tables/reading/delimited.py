"""Text with a separator. Polars parses regular files; the csv module takes the ragged ones."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import call
from pathlib import Path

import numpy as np
import polars as pl

from layerwise.errors import note
from layerwise.kernels.threads import run_all
from layerwise.limits import check_memory
from layerwise.tables.reading.layout import HEAD_ROWS, Layout, Row, find_layout
from layerwise.tables.reading.marks import PADDING
from layerwise.tables.reading.names import is_blank
from layerwise.tables.reading.options import Grid, Request
from layerwise.tables.reading.separator import NO_SEPARATOR, find_separator, split
from layerwise.tables.reading.source import Content, chunks_of, decode, open_content, size_of
from layerwise.tables.reading.trimming import trim

_HEAD_BYTES = 2**22
_SCAN_BYTES = 120_000  # few enough to stay in the cache, and to reuse freed memory
_BATCH_CELLS = 1_000_000
_PLAIN_MARKS = ("NA", "?", "nan", "NaN", "NULL")
_INTEGERS = re.compile(r"(?:(?:-?[1-9][0-9]{0,17}|0)?\n)*+")
_FLOATS = re.compile(r"(?:(?:-?(?:[1-9][0-9]{0,17}|0)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?\n)*+")
# A point that cannot be one between thousands.
_DECIMAL_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?:^|\n|-)0\.|[0-9]{4}\.")


def read_delimited(content: Content, request: Request) -> Grid:
    check_memory(2 * size_of(content), f"Reading {request.name}")
    if not request.options.encoding and (grid := _read_regular(content, request)):
        return grid
    check_memory(6 * size_of(content), f"Reading {request.name}")
    text = decode(content, request)
    return _read_regular(text.encode(errors="replace"), request) or _read_ragged(text, request)


def _read_regular(content: Content, request: Request) -> Grid | None:
    """Read a file that Polars can take as it is: UTF-8, with the same fields in every row."""
    if not (lines := _first_lines(content, request)):
        return None
    separator = find_separator(lines, request)
    spaced_quote = re.compile(f'(?:^|{re.escape(separator)}) +"')
    if separator == " " or not separator.isascii():
        return None
    if any(' "' in line and spaced_quote.search(line) for line in lines):
        return None
    try:
        rows = list(split(lines, separator, strict=True))
    except csv.Error:
        return None
    layout = find_layout(rows, request)
    body = rows[layout.first_data_row :]
    one_line_each = list(split(lines[: layout.first_data_row], separator)) == rows[: -len(body)]
    if not body or not one_line_each or {len(row) for row in body if row} != {layout.width}:
        return None
    columns = list(zip(*filter(None, body), strict=True))
    marks = _plain_marks(columns)
    types = _plain_types(columns, marks, layout, request)
    as_text: list[type[pl.DataType]] = [pl.String] * layout.width
    above = "".join(lines[: layout.first_data_row])

    def parsed(as_types: list[type[pl.DataType]]) -> pl.DataFrame | None:
        nulls = {f"column_{p}": marks[p] for p in marks if as_types[p] != pl.String}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                content,
                has_header=False,
                separator=separator,
                skip_lines=layout.first_data_row,
                schema={f"column_{position}": dtype for position, dtype in enumerate(as_types)},
                null_values=nulls or None,
                glob=False,
            )
        return None

    def padded() -> int:
        return _padded_numbers(content, separator, above) if pl.Int64 in types else 0

    # Polars reads 007 as 7 in silence, so the file's leading zeros are counted beside it.
    cells, n_padded = run_all(call, [partial(parsed, types), padded], pl.thread_pool_size())
    # A later cell may not be what the first rows promised.
    if types != as_text and (cells is None or _lost_zeros(cells, n_padded, separator)):
        cells = parsed(as_text)
    if cells is None or _has_short_rows(content, cells, separator, above):
        return None
    decimal = "." if pl.Float64 in cells.dtypes else None
    return _grid(trim(cells, layout, request), separator, decimal)


def _first_lines(content: Content, request: Request) -> list[str]:
    """Return whole rows from the start of the file, or none if it is not for Polars."""
    lines: list[bytes] = []
    n_bytes = n_quotes = 0
    with open_content(content) as stream:
        while line := stream.readline(_HEAD_BYTES):
            lines.append(line)
            n_bytes += len(line)
            n_quotes += line.count(b'"')
            wanted = (request.options.skip_rows or 0) + (HEAD_ROWS if n_bytes < 2**20 else 20)
            if len(line) == _HEAD_BYTES or n_bytes > 16 * _HEAD_BYTES:
                return []
            if len(lines) >= wanted and n_quotes % 2 == 0:
                break
    head = b"".join(lines)
    # Polars would take a file that starts with "x^" for zlib, and does not end lines at a lone CR.
    if b"\0" in head or head.startswith((b"x^", b"x\x01")) or re.search(b"\r(?!\n)", head):
        return []
    try:
        return list(io.StringIO(head.removeprefix(codecs.BOM_UTF8).decode(), newline=""))
    except UnicodeDecodeError:
        return []


def _plain_marks(columns: list[tuple[str, ...]]) -> dict[int, str]:
    """Return the missing mark that Polars may look for in each column, by position."""
    found = [(p, mark) for p, cells in enumerate(columns) for mark in _PLAIN_MARKS if mark in cells]
    # One column keeps its marks, which tells a row of them from an empty row.
    return {position: mark for position, mark in found if position != found[0][0]}


def _plain_types(
    columns: list[tuple[str, ...]], marks: dict[int, str], layout: Layout, request: Request
) -> list[type[pl.DataType]]:
    """Choose the columns that Polars may parse as numbers, several times faster than via text."""
    types = [
        _plain_type([cell for cell in cells if cell != marks[p]] if p in marks else cells)
        for p, cells in enumerate(columns)
    ]
    if request.expected:
        # Only here must the digits of a category, or of an unknown column, stay as typed.
        kinds = request.expected.kinds
        if layout.header is None and set(kinds.values()) == {"number"}:
            return types
        for position, name in enumerate(layout.header or [""] * layout.width):
            if kinds.get(name) != "number":
                types[position] = pl.String
    return types


def _plain_type(cells: Sequence[str]) -> type[pl.DataType]:
    joined = "\n".join(cells) + "\n"
    if _INTEGERS.fullmatch(joined):
        # Numbers of one length may well be codes, and a later 007 would cost a second pass.
        lengths = set(map(len, cells)) - {0}
        return pl.Int64 if len(lengths) > 1 or lengths & {1, 2} else pl.String
    return pl.Float64 if _FLOATS.fullmatch(joined) and _DECIMAL_POINT.search(joined) else pl.String


def _has_short_rows(content: Content, cells: pl.DataFrame, separator: str, above: str) -> bool:
    """Polars pads a short row in silence, so count the separators if a row could be one."""
    suspects = cells.filter(cells[:, -1].is_null()) if cells[:, -1].has_nulls() else cells.clear()
    if all(not column.count() for column in suspects):
        return False
    with open_content(content) as stream:
        found = sum(chunk.count(separator.encode()) for chunk in chunks_of(stream))
    text = (column for column in cells if column.dtype == pl.String)
    quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in text)
    return found - quoted - above.count(separator) != cells.height * (cells.width - 1)


def _padded_numbers(content: Content, separator: str, above: str) -> int:
    """Count the cells below the header that start with a zero and another digit."""
    whole = np.memmap(content, mode="r") if isinstance(content, Path) else memoryview(content)
    body = np.frombuffer(whole, np.uint8)[max(len(above.encode()) - 1, 0) :]
    openers = f'{separator}"\n'.encode()
    found = len(re.findall(rb"^0[0-9]", body[:5].tobytes().removeprefix(codecs.BOM_UTF8)))
    for start in range(0, body.size, _SCAN_BYTES):
        data = body[start : start + _SCAN_BYTES + 2]
        padded = data[:-2] == openers[0]
        padded |= data[:-2] == openers[1]
        padded |= data[:-2] == openers[2]
        padded &= data[1:-1] == ord("0")
        padded &= data[2:] - np.uint8(ord("0")) < 10
        found += int(np.count_nonzero(padded))
    return found


def _lost_zeros(cells: pl.DataFrame, n_padded: int, separator: str) -> bool:
    pattern = rf'(?:^|[\x{ord(separator):02x}"\n])0[0-9]'
    kept = (
        column.str.count_matches(pattern).sum() for column in cells if column.dtype == pl.String
    )
    return n_padded > 0 and n_padded > sum(kept)


def _read_ragged(text: str, request: Request) -> Grid:
    lines = list(io.StringIO(text, newline=""))
    n_head = (request.options.skip_rows or 0) + HEAD_ROWS
    if any(re.search("[\x01-\x08\x0e-\x19]", line) for line in lines[:3]):
        raise request.refusal("it is not a table: it holds binary data.")
    separator = find_separator(lines[:n_head], request)
    layout = find_layout(
        [row for _, row in islice(_rows(lines, separator, request), n_head)], request
    )
    request.check_size(len(lines), layout.width)
    body = _padded(
        islice(_rows(lines, separator, request), layout.first_data_row, None), layout, request
    )
    schema = {str(position): pl.String for position in range(layout.width)}
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(body, max(1, _BATCH_CELLS // layout.width))):
        batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    return _grid(trim(pl.concat(batches), layout, request), separator, None)


def _rows(lines: list[str], separator: str, request: Request) -> Iterator[tuple[int, Row]]:
    """Yield each row with the number of its first line."""
    reader = split(lines, separator)
    start = 0
    try:
        for row in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            # A stray quote is forgiven within a line, but must not swallow the lines after it.
            if end > start + 1 or (row and row[-1].endswith("\n")):
                list(split(lines[start:end], separator, strict=True))
            yield start + 1, row
            start = end
    except csv.Error as error:
        cause = "a cell over the size limit" if "limit" in str(error) else "a quote left open"
        raise request.refusal(f"line {start + 1} has {cause}.") from None


def _padded(rows: Iterator[tuple[int, Row]], layout: Layout, request: Request) -> Iterator[Row]:
    """Yield rows of one width. Extra fields mean shifted cells, which nothing can put right."""
    width = layout.width
    named = layout.header or ["?"] * width
    needed = max(
        (position + 1 for position, name in enumerate(named) if not is_blank(name)), default=0
    )
    short = []
    for line, row in rows:
        if len(row) > width and not all(map(is_blank, row[width:])):
            raise request.refusal(
                f"line {line} has {len(row)} fields where the table has {width}; "
                "quote cells that hold the separator, or pass --separator or --skip-rows."
            )
        if len(row) < needed and any(cell.strip(PADDING) for cell in row):
            short.append(line)
        yield row[:width] + [""] * (width - len(row))
    if short:
        others = f", as do {len(short) - 1:,} more" * (len(short) > 1)
        note(
            request.about(
                f"line {short[0]} has fewer than {needed} fields{others}; "
                "the last cells were read as missing."
            )
        )


def _grid(table: pl.DataFrame, separator: str, decimal: str | None) -> Grid:
    return Grid(table, {"separator": separator.replace(NO_SEPARATOR, ""), "decimal": decimal})
