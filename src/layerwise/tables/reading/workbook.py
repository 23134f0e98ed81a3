"""Excel workbooks."""

import re
import zipfile
import zlib
from operator import itemgetter
from typing import IO, Any, BinaryIO, cast

import polars as pl

from layerwise.errors import InputError, note, suggestion
from layerwise.limits import MAX_XLSX_BYTES, check_memory, describe_size
from layerwise.tables.reading.layout import HEAD_ROWS, find_layout
from layerwise.tables.reading.options import Grid, Request, quote
from layerwise.tables.reading.source import Content, chunks_of, open_content
from layerwise.tables.reading.trimming import trim
from layerwise.tables.reading.typed import spell, to_column
from layerwise.tables.text import fold

# A cell that holds something; one that is only formatted ends in "/>".
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]{0,200}(?<!/)>""")
_BYTES_PER_CELL = 64


def read_workbook(content: Content, request: Request) -> Grid:
    from python_calamine import CalamineError

    try:
        _check_size(content, request)
        rows = _rows_of_sheet(content, request)
    except InputError:
        raise
    except (
        *(CalamineError, zipfile.BadZipFile, zlib.error, EOFError),
        *(ValueError, RuntimeError, OverflowError),
    ) as error:
        raise request.refusal(f"the workbook is damaged ({quote(str(error))}).") from None
    head = rows[: (request.options.skip_rows or 0) + HEAD_ROWS]
    layout = find_layout([list(map(spell, row)) for row in head], request)
    body = rows[layout.first_data_row :]
    columns = [
        to_column(str(position), [row[position] for row in body])
        for position in range(layout.width)
    ]
    return Grid(trim(pl.DataFrame(columns), layout, request))


def _check_size(content: Content, request: Request) -> None:
    with open_content(content) as stream, zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise request.refusal("it is a zip archive, not an xlsx workbook; unpack it first.")
        # zipfile stops at the size that an entry declares, and fails its checksum if that is false.
        unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > MAX_XLSX_BYTES:
            raise request.refusal(
                f"it unpacks to {describe_size(unpacked)}; "
                f"the limit is {describe_size(MAX_XLSX_BYTES)}."
            )
        n_cells = max(_spanned_cells(archive.open(entry)) for entry in archive.infolist())
    check_memory(unpacked + _BYTES_PER_CELL * n_cells, f"Reading {request.name}")


def _spanned_cells(part: IO[bytes]) -> int:
    """A sheet is loaded as a full rectangle, so one far-off cell can cost gigabytes."""
    height = width = 0
    overlap = b""
    for chunk in chunks_of(cast(BinaryIO, part)):
        if found := _CELL.findall(overlap + chunk):
            letters, rows = (set(map(itemgetter(part), found)) for part in (0, 1))
            height, width = max(height, *map(int, rows)), max(width, *map(_column_number, letters))
        overlap = chunk[-300:]
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _rows_of_sheet(content: Content, request: Request) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with open_content(content) as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if request.options.sheet is not None:
        name = _named_sheet([sheet.name for sheet in sheets], request)
    else:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        name = _likeliest_sheet(book, visible, request)
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    if sheet.start is None:
        return []
    # Rows keep their numbers, for messages and --skip-rows; empty columns on the left go.
    first_row, first_column = sheet.start
    rows: list[list[Any]] = [[""] * sheet.width] * first_row + sheet.to_python()
    # A cell that is merged downwards holds for each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if (
            left == right
            and 0 <= (column := left - first_column) < sheet.width
            and top >= first_row
        ):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows


def _named_sheet(names: list[str], request: Request) -> str:
    wanted = str(request.options.sheet)
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {fold(name): name for name in names}
    if fold(wanted) not in choices:
        raise request.refusal(f"there is no sheet {quote(wanted)}. {suggestion(wanted, names)}")
    return choices[fold(wanted)]


def _likeliest_sheet(book: Any, names: list[str], request: Request) -> str:
    """Take the first sheet that is not dwarfed by another, as a cover or a legend is."""
    if len(names) == 1:
        return names[0]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sizes = {sheet.name: sheet.height * sheet.width for sheet in sheets if sheet.start is not None}
    if not sizes:
        raise request.refusal("it is empty.")
    name = next(name for name in sizes if 5 * sizes[name] >= max(sizes.values()))
    if len(sizes) > 1:
        others = ", ".join(quote(other) for other in list(sizes)[:6] if other != name)
        note(request.about(f"read sheet {quote(name)}; pass --sheet for another ({others})."))
    return name
