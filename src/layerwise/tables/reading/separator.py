"""Finding the character between fields, by which one splits the first lines best."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from layerwise.limits import MAX_CELL_BYTES
from layerwise.tables.reading.options import Request
from layerwise.tables.reading.survey import is_value
from layerwise.tables.text import fold

# The control character meant for the job stands in where a file has a single column.
NO_SEPARATOR = "\x1f"

_CANDIDATES = "\t;,| "
_ROWS = 60
_CELLS = 200


def split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Split lines into rows. A space stands for any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: list[str], request: Request) -> str:
    if request.options.separator:
        return request.options.separator
    # Excel's own way to state it.
    if lines and (stated := re.fullmatch(r'"?sep=([^"\r\n\0])"?\W*', lines[0], re.I)):
        return stated[1]
    lines = [line for line in lines[request.options.skip_rows :] if line.strip()]
    lines = list(dropwhile(lambda line: line.startswith("#"), lines[:-1])) + lines[-1:]
    names = set(map(fold, request.expected.kinds)) if request.expected else set()
    if not lines or fold(lines[0]).strip('"') in names:
        return NO_SEPARATOR
    scores = {separator: _score(lines[:_ROWS], separator) for separator in _CANDIDATES}
    best = max(scores, key=scores.__getitem__)
    # Lines such as "1,5" or "4 Mar 2024" under a lone name are whole cells.
    whole = len(lines) > 1 and all(is_value(line.strip()) for line in lines[1:_ROWS])
    return best if scores[best] and not (whole and best not in lines[0].strip()) else NO_SEPARATOR


def _score(lines: list[str], separator: str) -> float:
    """Multiply the share of rows with the usual width by the share of cells that look whole."""
    if not any(separator in line for line in lines):
        return 0
    try:
        rows = list(split(lines, separator))
    except csv.Error:
        return 0
    table = list(dropwhile(lambda row: len(row) < 2, rows))
    widths = Counter(len(row) for row in table if len(row) > 1)
    if 2 * widths.total() <= len(table):
        return 0
    if len(table) == 1 < len(rows) and not any(map(is_value, table[0])):
        return 0
    width, count = widths.most_common(1)[0]
    regular = (row for row in reversed(table) if len(row) == width)
    cells = list(islice((cell.strip() for row in regular for cell in row), _CELLS))
    # Words also fall between spaces, so these must be wholly regular or hold many numbers.
    if separator == " " and count < len(rows) and 3 * sum(map(is_value, cells)) < len(cells):
        return 0
    # A tab or semicolon left within a cell is far more suspect than a comma, which prose has.
    doubt = sum(
        0.5 if not re.search(r'[\t;|"]|,\S|,$', cell) else 1
        for cell in cells
        if re.search(r'[\t;|,]|^"|"$', cell) and not is_value(cell)
    )
    doubt += sum(map(_is_several_values, cells))
    return (count + widths.total()) / len(rows) * (1.01 - min(doubt / len(cells), 1)) ** 2


def _is_several_values(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and all(map(is_value, words)) and not is_value(cell)
