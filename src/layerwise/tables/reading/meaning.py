"""From columns of text to numbers, dates, truth values and categories."""

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading.ambiguity import settle
from layerwise.tables.reading.codes import screen, without_stated
from layerwise.tables.reading.dates import Dates, Times
from layerwise.tables.reading.marks import Text, already_tidy, real_categories
from layerwise.tables.reading.numbers import Numbers, is_sign
from layerwise.tables.reading.options import Conventions, Expected, Grid, Reading, Request, quote
from layerwise.tables.reading.survey import Candidate, Truths, has_few_faults, survey

GUESSED = "guessed"  # among expected kinds, one that is left to the reader
_NOUNS = {Numbers: "a number", Dates: "a date", Times: "a time", Truths: "true or false"}
_TEXT_KINDS = ("category", "ignored")


def interpret(
    column: pl.Series, kind: str | None = None, conventions: Conventions | None = None
) -> pl.Series:
    """Read one column of text as a file's column would be read. Other types pass unchanged."""
    if column.dtype != pl.String:
        return column
    expected = Expected({column.name: kind} if kind else {}, None, conventions or {})
    return _read_text({column.name: column}, {}, Request(None, expected=expected))[0][column.name]


def interpret_table(table: pl.DataFrame, expected: Expected | None = None) -> Reading:
    """Read a frame's text columns together, and return the conventions that they settle."""
    text = {column.name: column for column in table if column.dtype == pl.String}
    read, conventions = _read_text(text, {}, Request(None, expected=expected))
    return Reading(table.with_columns(read.values()), conventions)


def as_kind(column: pl.Series, kind: str) -> pl.Series:
    """Spell out what must be read as text to become this kind, such as the date 20240304."""
    counted = kind == "date" and column.dtype.is_numeric()
    if counted or column.dtype in (pl.Categorical, pl.Enum):
        return spelled(column.fill_nan(None) if column.dtype.is_float() else column)
    return column


def give_meaning(grid: Grid, request: Request) -> Reading:
    """Read all the columns of a file."""
    columns = {column.name: _as_expected(column, request) for column in grid.table}
    text = {name: column for name, column in columns.items() if column.dtype == pl.String}
    read, conventions = _read_text(text, grid.shown, request)
    missing = _stated_marks(request)
    whole = [
        read[name] if name in read else without_stated(column, missing)
        for name, column in columns.items()
    ]
    for name in columns:
        if name not in text:
            _note_unit(name, "", request)
    screened, conventions["unstated_codes"] = screen(whole, request)
    return Reading(pl.DataFrame(screened), conventions)


def _read_text(
    text: dict[str, pl.Series], shown: Conventions, request: Request
) -> tuple[dict[str, pl.Series], Conventions]:
    missing = _stated_marks(request)
    text = {name: without_stated(column, missing) for name, column in text.items()}
    surveys = {name: found for name in text if (found := _candidates(text[name], request))}
    chosen, conventions = settle(surveys, text, shown, request)
    tidy = already_tidy([column for name, column in text.items() if name not in chosen])
    read, units, kept = {}, {}, {}
    for name, column in text.items():
        if candidate := chosen.get(name):
            read[name] = without_stated(candidate.values, missing)
            if len(candidate.bad):
                note(request.about(f"{_faults(candidate, column)}; read as missing."))
            if isinstance(candidate.spelling, Numbers) and candidate.values.count():
                units[name] = candidate.spelling.unit
                _note_unit(name, units[name], request)
                if units[name] == "%":
                    _note_bare_percentages(read[name], column, request)
        elif name in tidy:
            read[name] = column
        else:
            read[name], kept[name] = _as_text(column, request)
    conventions["units"] = {name: unit for name, unit in units.items() if unit}
    conventions["kept_marks"] = {name: list(marks) for name, marks in kept.items() if marks}
    conventions["missing"] = missing
    return read, conventions


def _kind(name: str, request: Request) -> str | None:
    """A column that the model does not know is left as typed."""
    kinds = request.expected.kinds if request.expected else {}
    kind = kinds.get(name, "ignored") if kinds else GUESSED
    return None if kind == GUESSED else kind


def _stated_marks(request: Request) -> list[str]:
    return list(dict.fromkeys([*request.remembered.get("missing", ()), *request.options.missing]))


def _candidates(column: pl.Series, request: Request) -> list[Candidate]:
    kind = _kind(column.name, request)
    found = [] if kind in _TEXT_KINDS else survey(column, kind)
    if kind or not found or has_few_faults(found[0]):
        return found
    if found[0].values.count() > len(found[0].bad):
        note(request.about(f"{_faults(found[0], column)}, so the column was read as text."))
    return []


def _as_text(column: pl.Series, request: Request) -> tuple[pl.Series, tuple[str, ...]]:
    """Return the tidied text, and the missing marks that are categories in it."""
    if "kept_marks" in request.remembered:
        kept = tuple(request.remembered["kept_marks"].get(column.name, ()))
        return Text(kept).apply(column), kept
    tidy = Text().apply(column)
    if tidy.null_count() == column.null_count() or not (kept := real_categories(column)):
        return tidy, ()
    if "NA" in kept:
        note(
            request.about(
                f"'NA' in column {quote(column.name)} was read as a code like the others; "
                "pass --missing NA if it means missing."
            )
        )
    return Text(kept).apply(column), kept


def _as_expected(column: pl.Series, request: Request) -> pl.Series:
    """Spell out a typed column whose type is not the one that the model knows."""
    dtype = column.dtype
    fits = {
        "category": dtype == pl.String,
        "number": dtype.is_numeric(),
        "boolean": dtype == pl.Boolean,
        "date": dtype in (pl.Date, pl.Datetime),
        "time": dtype == pl.Time,
    }
    return column if fits.get(_kind(column.name, request) or "", True) else spelled(column)


def spelled(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    # A spreadsheet holds the category 1 as the number 1.0.
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _faults(candidate: Candidate, cells: pl.Series) -> str:
    first = candidate.bad[0]
    count = (
        "1 cell that is" if len(candidate.bad) == 1 else f"{len(candidate.bad):,} cells that are"
    )
    return (
        f"column {quote(cells.name)} has {count} not {_NOUNS[type(candidate.spelling)]} "
        f"({quote(first)} in data row {(cells == first).arg_true()[0] + 1})"
    )


def _note_unit(name: str, unit: str, request: Request) -> None:
    """Say when a word was left off the numbers, or when their scale may differ from training's."""
    if _kind(name, request) != "number":
        if unit and not is_sign(unit):
            note(request.about(f"column {quote(name)} was read as numbers of {quote(unit)}."))
        return
    known = request.remembered.get("units", {}).get(name, "")
    if unit != known and ("%" in (unit, known) or (unit and known)):
        now, then = (f"in {quote(each)}" if each else "plain numbers" for each in (unit, known))
        percent = " (12% is read as 0.12)" * ("%" in (unit, known))
        note(request.about(f"column {quote(name)} is {now}, but in training was {then}{percent}."))


def _note_bare_percentages(values: pl.Series, cells: pl.Series, request: Request) -> None:
    """Beside 12%, a bare 0.15 is plain enough, but a bare 15 may have lost its sign."""
    bare = cells.filter((values.abs() > 1) & ~cells.str.contains("[%％]"))
    if len(bare):
        note(
            request.about(
                f"column {quote(cells.name)} has percentages, read as fractions (12% is 0.12), "
                f"beside plain numbers such as {quote(bare[0])}, read as they stand."
            )
        )
