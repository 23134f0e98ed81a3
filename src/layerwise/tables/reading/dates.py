"""How people write dates and times. A cell's shape gives its format; Polars does the parsing."""

import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from layerwise.tables.reading.marks import PADDING, without

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_CLOCK = (
    r"(?P<H>[0-9]{1,2}):(?P<M>[0-9]{2})(?::(?P<S>[0-9]{2})(?P<f>\.[0-9]{1,9})?)?(?: ?(?P<p>[ap]m))?"
)
_ZONE = r"(?: ?(?:z|utc|gmt|(?P<z>[-+][0-9]{2}(?::?[0-9]{2})?)))?"
_YEAR = r"(?:(?P<Y>[0-9]{4})|(?P<y>[0-9]{2}))"
_WEEKDAY = r"(?:(?P<A>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}),? )?"
_DAYS = [
    r"(?P<Y>[0-9]{4})(?:[-/.年년] ?)(?P<m>[0-9]{1,2})(?:[-/.月월] ?)(?P<d>[0-9]{1,2})[.日일]?",
    r"(?P<first>[0-9]{1,2})(?:[-/]|\. ?)(?P<second>[0-9]{1,2})(?:[-/]|\. ?)(?P<Y>[0-9]{4})",
    r"(?P<first>[0-9]{1,2})[-/](?P<second>[0-9]{1,2})[-/](?P<third>[0-9]{2})",
    # With points and a short year only this is a date, since 1.2.10 is a version.
    r"(?P<first>[0-9]{2})\.(?P<second>[0-9]{2})\.(?P<third>[0-9]{2})",
    rf"{_WEEKDAY}(?P<d>[0-9]{{1,2}})(?:[-/ ]|\. )?(?P<B>{_MONTH})\.?,?[-/ ]?{_YEAR}",
    rf"{_WEEKDAY}(?P<B>{_MONTH})\.?[-/ ](?P<d>[0-9]{{1,2}}),?[-/ ]{_YEAR}",
]
_MONTHS = [
    r"(?P<Y>(?:19|20)[0-9]{2})[-/](?P<m>0[1-9]|1[0-2])",
    rf"(?P<B>{_MONTH})[- ](?P<Y>[0-9]{{4}})",
]
_DATE_SHAPES = [*(rf"{day}(?:(?:t|,? ){_CLOCK}{_ZONE})?" for day in _DAYS), *_MONTHS]
_TIME_SHAPES = [_CLOCK, r"(?P<H>[0-9]{2})\.(?P<M>[0-9]{2})\.(?P<S>[0-9]{2})"]
_MOST_FORMATS = 12
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)


def date_format(cell: str, order: str = "dmy") -> str | None:
    return _format(cell, _DATE_SHAPES, order)


def time_format(cell: str) -> str | None:
    return _format(cell, _TIME_SHAPES, "")


def _format(cell: str, shapes: list[str], order: str) -> str | None:
    """Replace each field of the cell by its directive: "4 Mar 2024" gives "%d %B %Y"."""
    cell = cell.strip(PADDING)
    if not re.search(r"[0-9][-/.:, A-Za-z年년]|[- ][0-9]{4}$", cell):
        return None
    match = next(filter(None, (re.fullmatch(shape, cell, re.I) for shape in shapes)), None)
    if match is None:
        return None
    fields = {name for name, text in match.groupdict().items() if text}
    if order == "ymd" and "Y" in fields:
        order = "dmy"
    directives = dict(zip(("first", "second", "third"), order, strict=False))
    directives |= {"f": ".f", "z": "#z", "H": "I" if "p" in fields else "H"}
    for name in sorted(fields, key=match.start, reverse=True):
        cell = f"{cell[: match.start(name)]}%{directives.get(name, name)}{cell[match.end(name) :]}"
    return cell


@dataclass(frozen=True)
class Dates:
    """Dates in any of these formats. Moments with an offset become UTC."""

    formats: tuple[str, ...]
    order: str = ""

    @property
    def depends_on_order(self) -> bool:
        return any("%m" in form and not form.startswith("%Y") for form in self.formats)

    def apply(self, column: pl.Series) -> pl.Series:
        values = _parse(column, self.formats)
        return values if any("%M" in form for form in self.formats) else values.dt.date()


@dataclass(frozen=True)
class Times:
    """Times of day in any of these formats."""

    formats: tuple[str, ...]

    def apply(self, column: pl.Series) -> pl.Series:
        return _parse(column, self.formats).dt.time()


def find_formats(cells: list[str], order: str | None) -> tuple[str, ...]:
    """Return the formats of these dates, or without an order, of these times."""
    found = (date_format(cell, order) if order else time_format(cell) for cell in cells)
    return tuple(dict.fromkeys(filter(None, found)))[:_MOST_FORMATS]


def from_numbers(numbers: pl.Series) -> pl.Series:
    """Read numbers that are known to be dates: 20240304, or a spreadsheet's count of days."""
    compact = numbers.cast(pl.Int64, strict=False).cast(pl.String)
    days = without(numbers, ~numbers.is_between(10_000, 80_000)).cast(pl.Float64)
    seconds = (days * 86_400).round().cast(pl.Int64)
    counted = (seconds * 1_000_000).cast(pl.Duration("us")) + _SPREADSHEET_DAY_ZERO
    values = _parse(without(compact, compact.str.len_bytes() != 8), ("%Y%m%d",)).fill_null(counted)
    return values if (seconds % 86_400 != 0).any() else values.dt.date()


def _parse(column: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    values = pl.Series(column.name, dtype=pl.Datetime("us")).extend_constant(None, len(column))
    for form in formats:
        values = values.fill_null(_parse_as(column, form))
        if values.null_count() == column.null_count():
            return values
    stripped = column.str.strip_chars(PADDING)
    return values if stripped.equals(column) else _parse(stripped, formats)


def _parse_as(column: pl.Series, form: str) -> pl.Series:
    if "%d" not in form:
        # Polars wants a whole date, so a month is given its first day and a time any day.
        text, directives = ("1 ", "%d ") if "%Y" in form else ("2000-01-01 ", "%Y-%m-%d ")
        column, form = (text + column).alias(column.name), directives + form
    values = column.str.to_datetime(form, time_unit="us", strict=False)
    values = values.dt.replace_time_zone(None)
    # %Y also takes the short year of 03/04/25, as the year 25.
    return without(values, ~values.is_between(datetime(1000, 1, 1), datetime.max))
