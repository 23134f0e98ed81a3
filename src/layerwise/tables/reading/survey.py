"""What one column of text could mean, judged by that column alone."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from layerwise.tables.reading import dates, numbers
from layerwise.tables.reading.dates import Dates, Times
from layerwise.tables.reading.marks import PADDING, is_mark
from layerwise.tables.reading.numbers import Numbers
from layerwise.tables.text import fold

_SAMPLE_CELLS = 60
_TRUTH = {"true": True, "false": False}
# Where truth values are expected, so are other spreadsheets' words for them.
_LOOSE_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False),
}


@dataclass(frozen=True)
class Truths:
    """True and false, in any letter case."""

    loose: bool = False

    def apply(self, column: pl.Series) -> pl.Series:
        words = _LOOSE_TRUTH if self.loose else _TRUTH
        cells = column.str.strip_chars(PADDING).str.to_lowercase()
        return cells.replace_strict(words, default=None, return_dtype=pl.Boolean)


Spelling = Numbers | Dates | Times | Truths


@dataclass(frozen=True)
class Candidate:
    """A spelling, the values that it gives, and the cells that it fails on, other than marks."""

    spelling: Spelling
    values: pl.Series
    bad: pl.Series


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number, a date, a time or a truth value, as a name seldom is."""
    return cell.lower() in _TRUTH or numbers.is_number(cell) or _is_moment(cell)


def survey(column: pl.Series, kind: str | None) -> list[Candidate]:
    """Return the readings that fit best. None means text; several mean an ambiguous column."""
    sample = _sample(column)
    if kind == "number" or (kind is None and _mostly(numbers.is_number, sample)):
        return _as_numbers(column, sample, known=kind is not None)
    if kind == "boolean" or (kind is None and _mostly(lambda cell: fold(cell) in _TRUTH, sample)):
        return [_try(Truths(loose=kind is not None), column)]
    if kind in ("date", "time") or _mostly(_is_moment, sample):
        return _as_moments(column, sample, kind)
    return []


def has_few_faults(candidate: Candidate) -> bool:
    """Tell a column of values with some bad cells from one of categories, like 1, 2 and 3+."""
    n_bad, n_good = len(candidate.bad), candidate.values.count()
    if not n_bad or not n_good:
        return n_good > 0
    n_words = candidate.bad.n_unique()
    rare = n_bad <= max(1, n_good // 10) and 3 * n_bad <= n_good
    if candidate.values.n_unique() > 12:
        return rare or n_words <= 3
    return rare and (n_bad <= 2 * n_words or 100 * n_bad <= n_good)


def _as_numbers(column: pl.Series, sample: list[str], known: bool) -> list[Candidate]:
    if known and sample and all(fold(cell) in _TRUTH for cell in sample):
        truths = _try(Truths(), column)
        return [Candidate(truths.spelling, truths.values.cast(pl.Int64), truths.bad)]
    if not known and _holds_codes(column):
        return []
    marks = numbers.fitting_marks(sample) or list(numbers.DECIMAL_MARKS)
    if len(marks) > 1 and not column.str.contains("[.,]").any():
        marks = marks[:1]
    unit = _unit(sample)
    candidates = [_try(Numbers(mark, unit), column) for mark in marks]
    # Cells beyond the sample may carry a sign that none in it had.
    if not unit and numbers.is_sign(unit := _unit(_sample(candidates[0].bad))):
        candidates = [_try(Numbers(mark, unit), column) for mark in marks]
    return _best(candidates)


def _holds_codes(column: pl.Series) -> bool:
    """Leading zeros, or more digits than an integer holds, mark a code."""
    coded = column.str.contains(r"^\s*(?:0[0-9]+|[0-9]{19,})\s*$")
    if not coded.any() or column.str.contains("[0-9][.,][0-9]").any():
        return False
    codes = column.filter(coded).str.strip_chars()
    return bool(codes.str.starts_with("0").any()) or codes.cast(pl.Int64, strict=False).has_nulls()


def _unit(sample: list[str]) -> str:
    """Return the commonest unit. A word counts only if nearly every number has it."""
    amounts = (numbers.parse_amount(c, ".") or numbers.parse_amount(c, ",") for c in sample)
    units = Counter(amount.unit for amount in amounts if amount)
    for unit, count in units.most_common():
        if unit and (numbers.is_sign(unit) or count >= 0.9 * units.total()):
            return unit
    return ""


def _as_moments(column: pl.Series, sample: list[str], kind: str | None) -> list[Candidate]:
    def attempt(order: str | None, cells: list[str]) -> Candidate:
        formats = dates.find_formats(cells, order)
        return _try(Dates(formats, order) if order else Times(formats), column)

    def thorough(order: str | None) -> Candidate:
        first = attempt(order, sample)
        return attempt(order, sample + _sample(first.bad)) if len(first.bad) else first

    candidates = []
    if kind != "time":
        candidates = [thorough("dmy")]
        if isinstance(spelling := candidates[0].spelling, Dates) and spelling.depends_on_order:
            short_years = any("%y" in form for form in spelling.formats)
            candidates += map(thorough, ["mdy", "ymd"] if short_years else ["mdy"])
    if kind == "date" and not candidates[0].values.count():
        counted = dates.from_numbers(Numbers(".").apply(column))
        candidates.append(_judge(Dates(()), column, counted))
    if kind == "time" or (kind is None and any(map(dates.time_format, sample))):
        times = thorough(None)
        if not candidates or len(times.bad) < min(len(other.bad) for other in candidates):
            return [times]
    return _best(candidates)


def _try(spelling: Spelling, column: pl.Series) -> Candidate:
    return _judge(spelling, column, spelling.apply(column))


def _judge(spelling: Spelling, column: pl.Series, values: pl.Series) -> Candidate:
    if values.null_count() == column.null_count():
        return Candidate(spelling, values, column.clear())
    failed = column.filter(values.is_null()).drop_nulls()
    short = failed.filter(failed.str.strip_chars(PADDING).str.len_chars() <= 8).unique()
    marks = pl.Series([cell for cell in short if is_mark(cell)], dtype=pl.String)
    return Candidate(spelling, values, failed.filter(~failed.is_in(marks.implode())))


def _best(candidates: list[Candidate]) -> list[Candidate]:
    fewest = min(len(candidate.bad) for candidate in candidates)
    return [candidate for candidate in candidates if len(candidate.bad) == fewest]


def _sample(column: pl.Series) -> list[str]:
    """Return some filled cells from all along the column."""
    filled = column.drop_nulls()
    cells = filled.gather_every(max(1, len(filled) // _SAMPLE_CELLS)).to_list()
    marks = set(filter(is_mark, set(cells)))
    if marks == set(cells):
        cells = filled.unique(maintain_order=True).head(_SAMPLE_CELLS).to_list()
        marks = set(filter(is_mark, cells))
    return [cell for cell in dict.fromkeys(cells) if cell not in marks]


def _mostly(test: Callable[[str], bool], sample: list[str]) -> bool:
    return bool(sample) and 2 * sum(map(test, sample)) >= len(sample)


def _is_moment(cell: str) -> bool:
    return bool(dates.date_format(cell) or dates.time_format(cell))
