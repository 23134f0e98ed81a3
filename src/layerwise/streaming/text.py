"""Cutting a text file between rows, into pieces that the ordinary reader takes as small files."""

import codecs
import csv
import io
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from layerwise.errors import InputError, collecting_notes, note
from layerwise.limits import MAX_CELL_BYTES
from layerwise.streaming import sizing
from layerwise.streaming.batches import shifted
from layerwise.tables.reading.delimited import read_delimited
from layerwise.tables.reading.layout import HEAD_ROWS, find_layout
from layerwise.tables.reading.options import Grid, Request
from layerwise.tables.reading.separator import find_separator, split
from layerwise.tables.reading.source import (
    chunks_of,
    head_of,
    is_packed,
    likeliest_encoding,
    unpacking,
)

BYTES_PER_CELL = 6
LAST_BYTES = 4096  # at least, in the last piece, so that it has the whole of any footer
LONGEST_ROW = 16 * MAX_CELL_BYTES


@dataclass(frozen=True)
class Lines:
    path: Path
    start: int
    size: int
    lines_above: int
    header: bytes  # one plain row, or nothing
    separator: str
    last: bool

    def grids(self, request: Request) -> Iterator[Grid]:
        with self.path.open("rb") as file:
            file.seek(self.start)
            rows = file.read(self.size)
        settled = {"separator": self.separator, "header": bool(self.header), "skip_rows": 0}
        options = replace(request.options, encoding=None, **settled)  # type: ignore[arg-type]
        above = self.lines_above - bool(self.header)
        try:
            with collecting_notes() as notes:
                grid = read_delimited(
                    self.header + rows, replace(request, options=options, has_end=self.last)
                )
        except InputError as error:
            raise InputError(shifted(str(error), "line", above)) from None
        for message in notes:
            note(shifted(message, "line", above))
        yield grid


def text_pieces(path: Path, request: Request, scratch: Path) -> Iterator[Lines]:
    path = _as_plain_utf8(path, request, scratch).absolute()
    start, lines_above, header, separator = _find_table(path, request)
    total, length = path.stat().st_size, BYTES_PER_CELL * sizing.batch_cells()
    with path.open("rb") as file:
        while start < total:
            file.seek(start)
            last = total - start <= length + LAST_BYTES
            block = file.read(-1 if last else length)
            if size := len(block) if last else _whole_rows(block, separator):
                if re.search(rb"[^\s,;]", block[:size]):
                    yield Lines(path, start, size, lines_above, header, separator, last)
                start, lines_above = start + size, lines_above + block.count(b"\n", 0, size)
            elif (length := 2 * length) > 2 * LONGEST_ROW:
                raise request.refusal(f"line {lines_above + 1} has a quote left open.")


def _whole_rows(block: bytes, separator: str) -> int:
    """Return how many bytes the block's whole rows take. A quoted cell may hold line breaks."""
    if b'"' not in block:
        return block.rfind(b"\n") + 1
    plain = rb"[^\n" + re.escape(separator.encode()) + rb"]"
    quoted = rb'(?<!%s) *"(?:[^"]++|"")*+"' % plain
    row = rb'(?:%s|[^" \n]++| (?! *")|(?<=%s) *")*+\n' % (quoted, plain)
    return re.match(rb"(?:%s)*+" % row, block).end()  # type: ignore[union-attr]


def _find_table(path: Path, request: Request) -> tuple[int, int, bytes, str]:
    """Return the bytes and the lines above the data, the header as one row, and the separator."""
    n_rows = (request.options.skip_rows or 0) + HEAD_ROWS
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(iter(lambda: file.readline(LONGEST_ROW), ""), n_rows))
    separator = find_separator(lines, request)
    reader = split(lines, separator)
    try:
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)  # type: ignore[attr-defined]
    except csv.Error:
        raise request.refusal(f"line {ends[-1] + 1} has a quote left open.") from None
    layout = find_layout(rows, request)
    for remark in layout.remarks:
        note(request.about(remark))
    header = io.StringIO()
    if layout.header:
        csv.writer(header, delimiter=separator, lineterminator="\n").writerow(layout.header)
    above = lines[: ends[layout.first_data_row]]
    mark = len(codecs.BOM_UTF8) * (head_of(path, 3) == codecs.BOM_UTF8)
    return mark + len("".join(above).encode()), len(above), header.getvalue().encode(), separator


def _as_plain_utf8(path: Path, request: Request, scratch: Path) -> Path:
    """Return the file, or a copy of it in which any row can be found by its offset."""
    encoding, head = request.options.encoding or _encoding_of(path, request), head_of(path, 2**16)
    lone_returns = b"\r" in head and b"\n" not in head
    if encoding == "utf-8" and not (request.options.encoding or lone_returns or is_packed(path)):
        return path
    copy = scratch / f"{secrets.token_hex(8)}.csv"
    try:
        with unpacking(path) as stream, copy.open("w", encoding="utf-8", newline="") as plain:
            text = io.TextIOWrapper(stream, encoding, newline=None if lone_returns else "")
            shutil.copyfileobj(text, plain)
    except (LookupError, ValueError) as error:
        raise request.refusal(
            f"it is not a table in {encoding} ({error}); name its encoding with --encoding."
        ) from None
    return copy


def _encoding_of(path: Path, request: Request) -> str:
    """Look through the whole file, since its one accented letter may come last."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with unpacking(path) as stream:
        for number, chunk in enumerate(chunks_of(stream)):
            try:
                decoder.decode(chunk)
                if number or b"\0" not in chunk[:100]:
                    continue
            except UnicodeDecodeError:
                chunk = chunk[chunk.find(b"\n") + 1 :] if number else chunk
            wide = b"\0" in chunk[:100]
            encoding = likeliest_encoding(chunk if wide else chunk[: chunk.rfind(b"\n")])
            if not encoding.startswith("utf"):
                note(
                    request.about(f"read as {encoding}; if the text looks wrong, pass --encoding.")
                )
            return "utf-8-sig" if encoding == "utf-8" else encoding  # which is checked in copying
    return "utf-8"
