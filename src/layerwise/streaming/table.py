"""A file or a folder as one table, whose cells mean the same in every batch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from layerwise.errors import collecting_notes, note
from layerwise.files import PathLike
from layerwise.streaming import sizing
from layerwise.streaming.batches import Batch, Notes, joined
from layerwise.streaming.files import Piece, files_of, pieces_of
from layerwise.tables.profiling import kind_of
from layerwise.tables.reading import Expected, Reading, ReadOptions
from layerwise.tables.reading.meaning import give_meaning
from layerwise.tables.reading.options import Grid, Request, quote
from layerwise.tables.reading.source import refusing_faults

EXCERPT_PIECES = 24


@dataclass(frozen=True)
class FilePart:
    piece: Piece
    request: Request
    schema: pl.Schema

    def batches(self) -> Iterator[Batch]:
        grids = self.piece.grids(self.request)
        while True:
            with refusing_faults(self.request), collecting_notes() as notes:
                if (grid := next(grids, None)) is None:
                    return
                table = give_meaning(grid, self.request).table
            yield Batch(self._conformed(table), notes)

    def _conformed(self, table: pl.DataFrame) -> pl.DataFrame:
        # A column with no name goes by its position, and is dropped wherever it is empty.
        if odd := sorted(n for n in set(table.columns) ^ set(self.schema) if not n.isdecimal()):
            has = "has" if odd[0] in table.columns else "lacks"
            raise self.request.refusal(f"it {has} the column {quote(odd[0])}, unlike other files.")
        empty = pl.repeat(None, len(table), eager=True)
        return pl.DataFrame(
            [
                _in_type(table.get_column(name, default=empty), dtype).alias(name)
                for name, dtype in self.schema.items()
            ]
        )


@dataclass(frozen=True)
class FileTable:
    name: str
    parts: list[FilePart]
    excerpt: Reading  # rows from across the table, which settled what its cells mean
    notes: list[str]  # from settling that

    def batches(self) -> Iterator[Batch]:
        """Yield every batch. What is added to a batch's notes is given too, once, at the end."""
        notes = Notes(self.notes)
        for part in self.parts:
            for batch in part.batches():
                yield batch
                notes.add(len(batch.table), batch.notes)
        notes.give()


@contextmanager
def open_table(
    data: PathLike, options: ReadOptions, expected: Expected | None = None
) -> Iterator[FileTable]:
    """With `expected`, read to the names and values of a model's training file."""
    whole = Request(str(data), options, expected)
    with sizing.scratch_folder() as scratch:
        pieces: list[tuple[Piece, Request]] = []
        with collecting_notes() as remarks:
            for path in files_of(data):
                request = replace(whole, name=str(path))
                pieces += [(piece, request) for piece in pieces_of(path, data, request, scratch)]
        for remark in {remark.partition(": ")[2]: remark for remark in remarks[::-1]}.values():
            note(remark)
        if not pieces:
            raise whole.refusal("it has no rows of data.")
        with collecting_notes():  # the batches will give these again
            grid = _excerpt(pieces)
        with collecting_notes() as notes:
            excerpt = give_meaning(grid, whole)
        settled = {"expected": _settled(excerpt, expected), "keeps_rows": expected is not None}
        parts = [FilePart(p, replace(r, **settled), excerpt.table.schema) for p, r in pieces]  # type: ignore[arg-type]
        yield FileTable(str(data), parts, excerpt, list(map(_about_sample, notes)))


def read_folder(data: PathLike, options: ReadOptions, expected: Expected | None) -> Reading:
    with open_table(data, options, expected) as table:
        return Reading(joined(b.table for b in table.batches()), table.excerpt.conventions)


def _excerpt(pieces: list[tuple[Piece, Request]]) -> Grid:
    chosen = np.unique(np.linspace(0, len(pieces) - 1, EXCERPT_PIECES).round().astype(int))
    tables: list[pl.DataFrame] = []
    shown: dict[str, Any] = {}
    step, most = 1, 0
    for piece, request in (pieces[number] for number in chosen):
        with refusing_faults(request):
            for grid in piece.grids(request):
                shown |= {topic: value for topic, value in grid.shown.items() if value}
                tables.append(grid.table.gather_every(step))
                most = most or sizing.sample_rows(grid.table.width)
                if sum(map(len, tables)) > most:
                    step, tables = 2 * step, [table.gather_every(2) for table in tables]
                if pl.String not in grid.table.dtypes:
                    break  # typed cells leave nothing to settle
    return Grid(joined(tables), shown)


def _settled(excerpt: Reading, expected: Expected | None) -> Expected:
    if expected:
        spelling = {k: v for k, v in excerpt.conventions.items() if k in ("decimal", "date_order")}
        separator = {"separator": excerpt.conventions.get("separator")}
        return replace(expected, conventions=expected.conventions | spelling | separator)
    # A column that is empty in the excerpt has no kind yet: each batch judges it.
    kinds: dict[str, Any] = {c.name: kind_of(c) if c.count() else None for c in excerpt.table}
    return Expected(kinds, None, excerpt.conventions)


def _in_type(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Give a column the type that it had in the excerpt, where that loses nothing."""
    if column.dtype != dtype and column.dtype.is_numeric() and dtype.is_numeric():
        cast = column.cast(dtype, strict=False)
        return cast if cast.eq_missing(column).all() else column
    return column if column.count() else pl.repeat(None, len(column), eager=True)


def _about_sample(message: str) -> str:
    counted = re.sub(r" in data row \d+", "", message)
    return counted if counted == message else f"{counted} Seen in a sample of the rows."
