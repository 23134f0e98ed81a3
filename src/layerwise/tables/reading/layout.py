"""Finding the header and the first row of data among a file's first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile

from layerwise.tables.reading.marks import PADDING, is_mark
from layerwise.tables.reading.names import is_blank
from layerwise.tables.reading.options import Request
from layerwise.tables.reading.survey import is_value
from layerwise.tables.text import fold

Row = list[str]

HEAD_ROWS = 200
_JUDGED_COLUMNS = 40
_JUDGED_ROWS = 12
# The line that Markdown and SQL shells draw under the names.
_RULE = re.compile("[-=:+]{3,}")


@dataclass(frozen=True)
class Layout:
    """Where a table lies. Rows count from 0; `header` is None in a file without one."""

    header: Row | None
    first_data_row: int
    width: int
    remarks: tuple[str, ...] = ()


def find_layout(rows: list[Row], request: Request) -> Layout:
    options = request.options
    numbered = {
        number: cells
        for number, row in enumerate(rows)
        if number >= (options.skip_rows or 0) and any(cells := [c.strip(PADDING) for c in row])
    }
    if not numbered:
        raise request.refusal(
            "it has no rows after --skip-rows."
            if any(rows) and options.skip_rows
            else "it is empty."
        )
    request.check_width(max(map(len, numbered.values())))
    head = _Head(numbered)
    if uncommented := head.commented_header():
        numbered |= uncommented
        head = _Head(numbered)

    top = min(numbered) if options.skip_rows is not None else head.top()
    if options.header is not None:
        named = options.header
    elif request.expected and (known := head.row_naming(list(request.expected.kinds))) is not None:
        top, named = known, True
    elif request.expected:
        named = head.is_header(top) and head.is_foreign_header(top, request.expected.kinds)
        if not named:
            # A row that is nearly empty looks like a title, but is owed a prediction.
            top = next(n for n, row in numbered.items() if len(row) == head.width)
    else:
        named = head.is_header(top)

    remarks = []
    skipped = [n for n in numbered if n < top and not numbered[n][0].lower().startswith("sep=")]
    if skipped:
        remarks.append(
            f"the table starts in row {top + 1}, and the text above it was left out; "
            "pass --skip-rows if that is wrong."
        )
    if not named:
        if options.header is None and not request.expected:
            remarks.append(
                f"row {top + 1} looks like data, so the columns are named by position, from 0; "
                "pass --header if it holds names."
            )
        return Layout(None, top, head.width, tuple(remarks))

    if options.header is None and not request.expected and head.has_numbers_for_names(top):
        remarks.append(f"row {top + 1} was read as names; pass --no-header if it is data.")
    last = top
    while options.header is None and head.continues_header(last + 1):
        last += 1
    if last > top:
        remarks.append(
            f"rows {top + 1} to {last + 1} were read as one header; "
            f"pass --header if row {top + 2} is data."
        )
    above = [top - 1] if top - 1 in skipped and len(numbered[top - 1]) == len(numbered[top]) else []
    header = _merge(numbered[top], [numbered[n] for n in [*range(top + 1, last + 1), *above]])
    body = [row for number, row in numbered.items() if number > last]
    if {len(row) for row in body} == {len(header) + 1} and _has_row_names(body):
        header = ["", *header]
    return Layout(header, last + 1, len(header), tuple(remarks))


def _has_row_names(body: list[Row]) -> bool:
    """R writes no name over its row names, which count up from 1 or are distinct words."""
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or all(is_blank(row[-1]) for row in body):
        return False
    counting = names == [str(number + 1) for number in range(len(names))]
    return len(body) > 2 and (counting or not any(map(is_value, names)))


class _Head:
    """The first filled rows by number, and the columns in which they hold values."""

    def __init__(self, rows: dict[int, Row]) -> None:
        self.rows = rows
        later = list(rows.values())[len(rows) // 2 :]
        lengths = Counter(map(len, later))
        self.width = max(lengths, key=lambda length: (lengths[length] * (length > 1), length))
        body = [row for row in later if len(row) == self.width][-_JUDGED_ROWS:]
        half = _JUDGED_COLUMNS // 2
        judged = {*range(self.width)[:half], *range(self.width)[-half:]}
        self.valued = [
            column for column in sorted(judged) if _holds_values([row[column] for row in body])
        ]
        self.fullest = max(self._filled(number) for number in rows)

    def top(self) -> int:
        """Return the row of names, or of the first data, passing over titles and comments."""
        numbers = [number for number in self.rows if not self._is_comment(number)] or [*self.rows]
        # Details of an export can look like data, but then a gap and a header follow them.
        n_like_data = 0
        for number in numbers[1:20]:
            n_like_data += self._is_full(number) and not self._words(number)
            if n_like_data > 1:
                break
            after_gap = number - 1 not in self.rows and self.rows[number] != self.rows[numbers[0]]
            if after_gap and self._is_full(number) and self._only_words(number):
                numbers = numbers[numbers.index(number) :]
                break
        leading = []
        for number in numbers:
            if self._is_full(number) and not self._words(number):
                break
            leading.append(number)
            if self._is_full(number) and self._values(number):
                break
        first_full = numbers[min(len(leading), len(numbers) - 1)]
        titled = [n for n in leading if self._words(n) and not self._is_title(n)]
        if titled:
            best = max(titled, key=lambda n: (self._filled(n), len(set(self.rows[n]))))
            if self._is_full(best) or not self.is_header(first_full):
                return best
        if self.is_header(first_full) and self._filled(first_full) > self._filled(numbers[0]):
            return first_full if self.valued or self._is_title(numbers[0]) else numbers[0]
        return next((n for n in numbers if not self._is_title(n)), numbers[0])

    def commented_header(self) -> dict[int, Row]:
        """Return, without its "# ", a header written as NumPy does: as the last comment."""
        comments = list(takewhile(lambda n: self.rows[n][0].startswith("#"), self.rows))
        if not comments or (below := comments[-1] + 1) not in self.rows or self.is_header(below):
            return {}
        first, *others = self.rows[comments[-1]]
        names = others if first == "#" else [first.removeprefix("# "), *others]
        return {comments[-1]: names} if len(names) == self.width else {}

    def is_header(self, number: int) -> bool:
        row = self.rows[number]
        below = [other for n, other in self.rows.items() if n > number and other != row]
        if self.valued:
            return bool(self._words(number)) or (bool(below) and _counts_up(row, below[0]))
        # Among text alone, a row is data if its cells come again in their columns.
        recurring = sum(
            any(cell and other[column : column + 1] == [cell] for other in below)
            for column, cell in enumerate(row[:_JUDGED_COLUMNS])
        )
        return 2 * recurring <= len(row[:_JUDGED_COLUMNS]) - (len(row) > 2)

    def has_numbers_for_names(self, number: int) -> bool:
        return bool(self._values(number)) and (len(self._words(number)) < 2)

    def row_naming(self, names: list[str]) -> int | None:
        """Return the row that has most of these names. Data can hold names that are numbers."""
        keys = set(map(fold, names))
        wordy = {key for key in keys if not key.isdigit()}
        best, most = None, 0
        for number, row in list(self.rows.items())[:30]:
            cells = {fold(cell) for cell in row if cell}
            found = len(cells & keys)
            credible = cells & wordy or (found == len(row) > 2 and _counts_up(row, []))
            if credible and found > most and 2 * found >= min(len(cells), len(keys)):
                best, most = number, found
            if found == len(cells) > 1 and credible:
                break
        return best

    def is_foreign_header(self, number: int, kinds: dict[str, str]) -> bool:
        """Tell whether a row without the model's names is still a header, and not data."""
        row = self.rows[number]
        if any(map(is_value, row[:_JUDGED_COLUMNS])) or all(map(is_mark, row)):
            return False
        return bool(self.valued) or len(row) not in (len(kinds), len(kinds) - 1)

    def continues_header(self, number: int) -> bool:
        """Tell whether a row is a rule, or units or more names, which never come again as data."""
        if number not in self.rows:
            return False
        if all(_RULE.fullmatch(cell) for cell in self.rows[number] if cell):
            return True
        if self._values(number) or not (words := self._words(number)):
            return False
        later = {cell for n, row in self.rows.items() if n > number for cell in row}
        bracketed = words[0][0] in "[("
        return later.isdisjoint(words) and (len(words) > 1 or bracketed or not self.rows[number][0])

    def _cells(self, number: int) -> Row:
        row = self.rows[number]
        return [row[column] for column in self.valued if column < len(row)]

    def _words(self, number: int) -> Row:
        """Return the words that a row has where the others have values."""
        return [cell for cell in self._cells(number) if not is_mark(cell) and not is_value(cell)]

    def _values(self, number: int) -> Row:
        return list(filter(is_value, self._cells(number)))

    def _only_words(self, number: int) -> bool:
        return bool(self._words(number)) and not self._values(number)

    def _filled(self, number: int) -> int:
        row = self.rows[number]
        return sum(map(bool, row[: self.width])) - any(row[self.width :])

    def _is_full(self, number: int) -> bool:
        return 3 * self._filled(number) > 2 * self.fullest

    def _is_title(self, number: int) -> bool:
        first, *others = self.rows[number]
        return self.fullest > 1 and not any(others) and not is_value(first) and not is_mark(first)

    def _is_comment(self, number: int) -> bool:
        row = self.rows[number]
        return row[0].startswith("#") and len(row) != self.width


def _holds_values(cells: Row) -> bool:
    filled = [cell for cell in cells if not is_mark(cell)]
    return 3 * sum(map(is_value, filled)) >= 2 * len(filled) > 0


def _counts_up(row: Row, next_row: Row) -> bool:
    """Tell names that are numbers (0, 1, 2; years; wavelengths) from a row of data."""

    def rising(cells: Row) -> list[float]:
        numbers = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
        return numbers if all(a < b for a, b in pairwise(numbers)) else []

    def like_names(cells: Row) -> bool:
        numbers = rising(cells)
        if len(numbers) < max(2, len(cells) // 2):
            return False
        years = all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)
        positions = [cell for cell in cells if cell[:1].isdigit()] == list(
            map(str, range(len(numbers)))
        )
        fractions_below = bool(next_row) and all("." in cell for cell in next_row)
        return years or len(numbers) >= 10 or (positions and (len(numbers) > 2 or fractions_below))

    return like_names(row) and not like_names(next_row)


def _merge(names: Row, other_rows: list[Row]) -> Row:
    """Tell blank or repeated names apart by the other rows of their header."""
    for row in other_rows:
        counts = Counter(names)
        extras = row + [""] * len(names)
        names = [
            f"{name} {extra}".strip() if not name or counts[name] > 1 else name
            for name, extra in zip(names, extras, strict=False)
        ]
    return names
