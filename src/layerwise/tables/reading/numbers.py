"""How people write numbers: decimal marks, grouped digits, signs, currencies and units."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from layerwise.tables.reading.marks import PADDING, without

DECIMAL_MARKS = (".", ",")

_CURRENCY = r"[A-Z]{0,2}[$€£¥₩₹₽₺₪₫₱฿]|USD|EUR|GBP|CHF|JPY|CNY|KRW|INR|CAD|AUD|Rs\.?"
# Joined to the digits, only these Latin letters are a unit: 4WD, 1st and 2B are categories.
_JOINED_UNIT = r"[km]?g|[kcm]?m|ml|lbs?|oz|ft|ms|min|cc|hp|mph|km/h|kWh?|[kMG]Hz|[KMGT]B|m2"
_DECORATED = re.compile(
    rf"(?P<sign>[-+]?) ?(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,60}[0-9])?[.,]??)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<unit> ?(?:%|{_CURRENCY}|{_JOINED_UNIT}|°[CF]?|(?![\0-\x7f])[^\W\d]{{1,3}})"
    r"| (?![AaPp][Mm]$)[^\W\d][^\s\d]{0,11}[23]?)?(?P<minus>-?)"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGNS = str.maketrans("−–‐‑’", "----'")


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    # Pairs before the last three digits are the Indian way: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?P<whole>[0-9]*|{grouped})(?:[{decimal}](?P<fraction>[0-9]*))?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}


class Amount(NamedTuple):
    value: float
    unit: str


def parse_amount(cell: str, decimal: str) -> Amount | None:
    """Read one cell, such as "($1,234.50)", "12,5 %" or "3 kg". 12% is 0.12."""
    if decimal == "." and _PLAIN.fullmatch(cell):
        return Amount(float(cell), "")
    text = unicodedata.normalize("NFKC", cell.strip(PADDING)).translate(_SIGNS)
    if bracketed := text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    parts = _DECORATED.fullmatch(text)
    if not parts or not (digits := _DIGITS[decimal].fullmatch(parts["digits"])):
        return None
    minuses = bracketed + [parts["sign"], parts["late_sign"], parts["minus"]].count("-")
    if minuses > 1:
        return None
    unit = (parts["currency"] or "") + (parts["unit"] or "").strip()
    # Shifting the exponent, unlike dividing, gives 0.7% exactly the value of 0.007.
    exponent = int((parts["exponent"] or "e0")[1:]) - 2 * (unit == "%")
    whole = re.sub("[^0-9]", "", digits["whole"])
    return Amount(float(f"{'-' * minuses}0{whole}.{digits['fraction'] or 0}e{exponent}"), unit)


def is_number(cell: str) -> bool:
    return any(parse_amount(cell, decimal) for decimal in DECIMAL_MARKS)


def is_sign(unit: str) -> bool:
    """Tell a percent or currency sign, which a cell may omit, from a word, which scales it."""
    return unit == "%" or bool(re.fullmatch(_CURRENCY, unit))


def fitting_marks(cells: list[str]) -> list[str]:
    """Return the decimal marks under which some cell is a number that under the other is not."""
    return [
        mark
        for mark, other in (DECIMAL_MARKS, DECIMAL_MARKS[::-1])
        if any(
            parse_amount(cell, mark) and not parse_amount(cell, other)
            for cell in cells
            if "." in cell or "," in cell
        )
    ]


@dataclass(frozen=True)
class Numbers:
    """Numbers with this decimal mark, each bare or with this unit."""

    decimal: str
    unit: str = ""

    def apply(self, column: pl.Series) -> pl.Series:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == column.null_count():
            return whole
        values = self._bare(column)
        others = column.filter(values.is_null()).drop_nulls().unique()
        amounts = {
            cell: amount.value
            for cell in others
            if (amount := parse_amount(cell, self.decimal)) and amount.unit in ("", self.unit)
        }
        if amounts:
            spelled = column.replace_strict(amounts, default=None, return_dtype=pl.Float64)
            values = values.fill_null(spelled)
        values = without(values, ~values.is_finite())
        if whole.null_count() == values.null_count():
            return whole
        read = column.filter(values.is_not_null())
        if self.unit == "%" or read.str.contains(f"[{self.decimal}]|[0-9][eE]").any():
            return values
        return values.cast(pl.Int64) if (values.abs() < 2**53).all() else values

    def _bare(self, column: pl.Series) -> pl.Series:
        """Read the cells that need no grammar, at Polars' speed."""
        if self.decimal == ",":
            column = column.str.replace_many([",", "."], [".", "?"])
        values = column.cast(pl.Float64, strict=False)
        if values.null_count() > column.null_count():
            return column.str.strip_chars().cast(pl.Float64, strict=False)
        return values
