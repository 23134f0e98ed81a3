"""Finding the files of a table, weighing them, and cutting them into pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

import polars as pl

from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.streaming import sizing
from layerwise.streaming.text import BYTES_PER_CELL, text_pieces
from layerwise.tables.reading.options import Grid, Request
from layerwise.tables.reading.parquet import PARQUET_STARTS, arrow_grid, opening_parquet
from layerwise.tables.reading.source import head_of, is_packed, refusing_faults, unpacking

GZIP_RATIO = 4
_TABLE = re.compile(r"(?i)\.(parquet|parq|pq|(csv|tsv)(\.gz)?)$")
_OTHER_TEXT = re.compile(r"(?i)\.(txt|tab|dat|data|psv)(\.gz)?$")


class Piece(Protocol):
    def grids(self, request: Request) -> Iterator[Grid]: ...


@dataclass(frozen=True)
class RowGroups:
    path: Path
    groups: list[int]
    batch_rows: int

    def grids(self, request: Request) -> Iterator[Grid]:
        # With a buffer, even a huge row group is read a page at a time.
        with opening_parquet(self.path, request, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(self.batch_rows, self.groups, use_threads=False):
                yield arrow_grid(batch, request)


@dataclass(frozen=True)
class Partitioned:
    """A piece under folders such as year=2024, which stand for columns that its file lacks."""

    piece: Piece
    cells: dict[str, str | None]

    def grids(self, request: Request) -> Iterator[Grid]:
        for grid in self.piece.grids(request):
            absent = [name for name in self.cells if name not in grid.table.columns]
            columns = (pl.lit(self.cells[name], pl.String).alias(name) for name in absent)
            yield replace(grid, table=grid.table.with_columns(columns))


def files_of(data: PathLike) -> list[Path]:
    """Return the file itself, or a folder's tables in the order of their names and numbers."""
    if not (folder := Path(data)).is_dir():
        return [folder]
    found = [
        path
        for path in folder.rglob("*")
        if _TABLE.search(path.name)
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(f"{data} is a folder with no CSV or Parquet file in it.")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def is_large(data: PathLike) -> bool:
    """Tell whether this is a table that can be streamed, and that should be."""
    return not sizing.fits(sum(map(_cells_in, files_of(data))))


def pieces_of(path: Path, data: PathLike, request: Request, scratch: Path) -> list[Piece]:
    with refusing_faults(request):
        pieces = _row_groups(path, request) if _is_parquet(path) else None
        pieces = [*text_pieces(path, request, scratch)] if pieces is None else pieces
    pairs = (name.partition("=") for name in path.relative_to(data).parts[:-1])
    cells = {
        name: None if cell == "__HIVE_DEFAULT_PARTITION__" else unquote(cell)
        for name, equals, cell in pairs
        if equals
    }
    return [Partitioned(piece, cells) for piece in pieces] if cells else pieces


def _is_parquet(path: Path) -> bool:
    return head_of(path, 5) in PARQUET_STARTS


def _cells_in(path: Path) -> int:
    if not path.is_file():
        return 0
    request = Request(str(path))
    with refusing_faults(request):
        if _is_parquet(path):
            with opening_parquet(path, request) as file:
                return int(file.metadata.num_rows * file.metadata.num_columns)
        if not (_TABLE.search(path.name) or _OTHER_TEXT.search(path.name)):
            return 0
        with unpacking(path) as stream:
            if stream.read(64).lstrip().startswith((b"{", b"[{", b"PK\x03\x04", b"PAR1")):
                return 0
        return path.stat().st_size * (GZIP_RATIO if is_packed(path) else 1) // BYTES_PER_CELL


def _row_groups(path: Path, request: Request) -> list[Piece]:
    """Small row groups are read together."""
    with opening_parquet(path, request) as file:
        metadata = file.metadata
    request.check_width(metadata.num_columns)
    batch_rows = max(1, sizing.batch_cells() // max(1, metadata.num_columns))
    runs: list[list[int]] = []
    room = 0
    for group in range(metadata.num_row_groups):
        if n_rows := metadata.row_group(group).num_rows:
            if n_rows > room:
                runs.append([])
                room = batch_rows
            runs[-1].append(group)
            room -= n_rows
    return [RowGroups(path.absolute(), run, batch_rows) for run in runs]
