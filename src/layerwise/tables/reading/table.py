"""The one reader behind every command."""

import re

import polars as pl

from layerwise.files import PathLike
from layerwise.limits import MAX_CELL_BYTES, describe_size
from layerwise.tables.reading.delimited import read_delimited
from layerwise.tables.reading.idx import starts_as_idx
from layerwise.tables.reading.meaning import give_meaning
from layerwise.tables.reading.options import Expected, Grid, Reading, ReadOptions, Request, quote
from layerwise.tables.reading.parquet import PARQUET_STARTS, read_parquet
from layerwise.tables.reading.records import read_json
from layerwise.tables.reading.source import Content, head_of, load, name_of, refusing_faults

# A first record, perhaps after a byte order mark and a comment or a code fence.
_JSON = re.compile(rb'[\xbb-\xff]{0,3}\s*(?:(?:#|//|```).*\s+)*(?:\[\s*)?\{\s*["}]')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file; save it as xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it first",
    b"\xfd7zXZ": "packed with xz; unpack it first",
    b"BZh91AY": "packed with bzip2; unpack it first",
    b"\x1f\x8b": "packed with gzip twice; unpack it first",
    b"%PDF-": "a PDF document, not a table",
    b"<!DOCTYPE": "a web page, not a table",
    b"<html": "a web page, not a table",
    b"<?xml": "XML; save it as xlsx or CSV",
    b"version https://git-lfs": "a Git LFS pointer; fetch the file itself with `git lfs pull`",
}


def read_table(
    source: PathLike,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: tuple[str, ...] = (),
) -> pl.DataFrame:
    """Read CSV and its kin, xlsx, Parquet or JSON Lines, gzipped or not; "-" is standard input.

    Whatever is left out is worked out from the file. A guess that could be wrong gives a
    `DataWarning`, and a file that cannot be read raises `InputError`.

    Args:
        encoding: The text's encoding, such as "cp1251".
        sheet: A workbook's sheet, by name or by number from 1.
        separator: One character, or "tab" or "space".
        header: Whether the table has one row of names. Without, they are "0", "1", ...
        skip_rows: The number of rows above the table.
        decimal: "." or ",", for numbers like 1,234.
        date_order: "dmy", "mdy" or "ymd", for dates like 03/04/25.
        missing: More marks or codes for a missing value, such as "-200".
    """
    options = ReadOptions(
        encoding, sheet, separator, header, skip_rows, decimal, date_order, missing
    )
    return read_file(source, options).table


def read_file(source: PathLike, options: ReadOptions, expected: Expected | None = None) -> Reading:
    """Read a table. With `expected`, read it to the names and values of a model's training file."""
    request = Request(name_of(source), options, expected)
    with refusing_faults(request):
        grid = _read_grid(load(source, request), request)
        _check_cells(grid.table, request)
        return give_meaning(grid, request)


def _read_grid(content: Content, request: Request) -> Grid:
    """Go by the first bytes, since names mislead and standard input has none."""
    head = head_of(content, 256)
    if not head:
        raise request.refusal("it is empty.")
    if head.startswith(b"PK\x03\x04"):
        from layerwise.tables.reading.workbook import read_workbook

        return read_workbook(content, request)
    if head.startswith(PARQUET_STARTS):
        return read_parquet(content, request)
    if starts_as_idx(head):
        raise request.refusal("it is an IDX file, not a table.")
    for magic, description in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise request.refusal(f"it is {description}.")
    if _JSON.match(head.replace(b"\0", b"")):
        return read_json(content, request)
    return read_delimited(content, request)


def _check_cells(table: pl.DataFrame, request: Request) -> None:
    for column in table.select(pl.selectors.string().str.len_bytes().max()):
        if (column.item() or 0) > MAX_CELL_BYTES:
            row = table[column.name].str.len_bytes().arg_max() or 0
            raise request.refusal(
                f"column {quote(column.name)} has a cell in data row {row + 1} that is "
                f"over the limit of {describe_size(MAX_CELL_BYTES)}."
            )
