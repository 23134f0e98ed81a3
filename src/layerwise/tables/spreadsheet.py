"""Writing an xlsx workbook a row at a time. No cell is ever a formula or a link."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from layerwise.errors import InputError

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767
MOST_DIGITS = 15  # a spreadsheet rounds a longer number, such as an id
TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


def write_workbook(frames: Iterable[pl.DataFrame], file: BinaryIO, path: Path) -> None:
    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = _Sheet(book, path)
        try:
            for frame in frames:
                sheet.append(frame)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.cells.row_data_fh.close()


class _Sheet:
    def __init__(self, book: Workbook, path: Path) -> None:
        self.cells, self._path, self._n_rows = book.add_worksheet(), path, 0
        self._plain, self._bold = book.add_format(), book.add_format({"bold": True})
        self._times = {k: book.add_format({"num_format": f}) for k, f in TIME_FORMATS.items()}

    def append(self, frame: pl.DataFrame) -> None:
        if max(self._n_rows, 1) + len(frame) > MOST_ROWS or frame.width > MOST_COLUMNS:
            raise self._refusal(f"{MOST_ROWS - 1:,} rows and {MOST_COLUMNS:,} columns")
        if self._n_rows == 0:
            self._write_header(frame)
        for row in frame.iter_rows():
            for column, value in enumerate(row):
                if value is not None and value == value:
                    self._write(column, value)
            self._n_rows += 1

    def _write_header(self, frame: pl.DataFrame) -> None:
        for place, column in enumerate(frame):
            self._write_text(place, column.name, self._bold)
            # In too narrow a column, a date shows as ####.
            least = 20 if column.dtype == pl.Datetime else 12
            self.cells.set_column(place, place, min(max(least, len(column.name) + 2), 60))
        self.cells.freeze_panes(1, 0)
        self._n_rows = 1

    def _write(self, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self.cells.write_boolean(self._n_rows, column, value)
        elif _is_number(value):
            self.cells.write_number(self._n_rows, column, value)
        elif _is_time(value):
            self.cells.write_datetime(self._n_rows, column, value, self._times[type(value)])
        else:
            self._write_text(column, str(value))

    def _write_text(self, column: int, text: str, style: Any = None) -> None:
        if len(text) > MOST_CHARACTERS:
            raise self._refusal(
                f"{MOST_CHARACTERS:,} characters in a cell, and row {self._n_rows + 1:,} of "
                f"column {column + 1} has more"
            )
        if text.startswith("<r>"):  # XlsxWriter would copy this into the file as XML
            self.cells.write_rich_string(self._n_rows, column, text[0], self._plain, text[1:])
        else:
            self.cells.write_string(self._n_rows, column, text, style)

    def _refusal(self, limit: str) -> InputError:
        return InputError(
            f"Cannot write {self._path}: a sheet holds at most {limit}. Write .csv or .parquet."
        )


def _is_number(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= MOST_DIGITS
    return isinstance(value, float) and math.isfinite(value)


def _is_time(value: Any) -> bool:
    """A spreadsheet has no time zones, and its calendar is wrong until March 1900."""
    zoned = getattr(value, "tzinfo", None) is not None
    return type(value) in TIME_FORMATS and not zoned and getattr(value, "year", 2000) > 1900
