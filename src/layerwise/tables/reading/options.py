"""What a caller can tell the reader, and what the reader hands back."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import msgspec
import polars as pl

from layerwise.errors import InputError, some_of
from layerwise.limits import MAX_COLUMNS, check_memory

Conventions = dict[str, Any]


class _KnownConventions(TypedDict, total=False):
    separator: str
    decimal: Literal[".", ","]
    date_order: Literal["dmy", "mdy", "ymd"]
    units: dict[str, str]
    kept_marks: dict[str, list[str]]
    missing: list[str]
    unstated_codes: list[float]


def check_conventions(conventions: Conventions) -> None:
    """Raise a ValueError for conventions that no reading could have given."""
    msgspec.convert(conventions, _KnownConventions)


_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


@dataclass(frozen=True)
class ReadOptions:
    """What the user states about a file. Whatever is left out is worked out."""

    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        marks = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, marks or ())))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n\0':
                raise InputError(
                    f"--separator must be one character, 'tab' or 'space', not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")


@dataclass(frozen=True)
class Expected:
    """What a model remembers of its training file.

    `kinds` maps every column, in file order and with the target, to "number", "category",
    "boolean", "date", "time" or "ignored".
    """

    kinds: dict[str, str]
    target: str | None = None
    conventions: Conventions = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """A table, and what its file settled, as plain JSON values for a model to keep."""

    table: pl.DataFrame
    conventions: Conventions


@dataclass(frozen=True)
class Request:
    """One job of reading. Its messages all begin with the name of the file, if there is one."""

    name: str | None
    options: ReadOptions = ReadOptions()
    expected: Expected | None = None
    keeps_rows: bool = True  # with `expected`, a total or a repeated header stays as a row
    has_end: bool = True  # unlike a piece from within a file, which can have no footer

    @property
    def remembered(self) -> Conventions:
        return self.expected.conventions if self.expected else {}

    def about(self, message: str) -> str:
        return f"{self.name}: {message}" if self.name else message[0].upper() + message[1:]

    def refusal(self, message: str) -> InputError:
        return InputError(self.about(message))

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise self.refusal(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}.")

    def check_size(self, height: int, width: int) -> None:
        self.check_width(width)
        check_memory(16 * height * width, f"Reading {self.name}")


@dataclass(frozen=True)
class Grid:
    """A file's named columns, before their text is given a meaning.

    `shown` holds the conventions that the format has already seen, such as the separator.
    """

    table: pl.DataFrame
    shown: Conventions = field(default_factory=dict)


def quote(cell: str) -> str:
    """Show a cell or a name within a one-line message."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def name_columns(names: list[str]) -> str:
    """Name a few columns within a one-line message."""
    return f"column{'s' * (len(names) > 1)} {some_of(list(map(quote, names)), 4)}"
