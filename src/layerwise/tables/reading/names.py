"""Giving every column one name of its own, and at prediction the name it had in training."""

import unicodedata
from collections import Counter

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading.marks import PADDING
from layerwise.tables.reading.options import Expected, Grid, Request, name_columns
from layerwise.tables.text import fold


def is_blank(name: str) -> bool:
    """A file saved twice with different separators can have the first one's left as a name."""
    return not name.strip(PADDING + ",;")


def from_header(header: list[str], request: Request) -> list[str]:
    """A blank name becomes the column's position, and a second "age" becomes "age_2"."""
    given = [
        "" if is_blank(name) else " ".join(unicodedata.normalize("NFC", name).split())
        for name in (name.strip(PADDING) for name in header)
    ]
    taken = set(given)
    seen: Counter[str] = Counter()
    names = []
    for position, name in enumerate(given):
        stem = name or str(position)
        if not name or seen[name]:
            name = stem
            while name in taken:
                seen[stem] = max(seen[stem], 1) + 1
                name = f"{stem}_{seen[stem]}"
        else:
            seen[name] = 1
        taken.add(name)
        names.append(name)
    if repeated := [name for name, count in Counter(given).items() if name and count > 1]:
        note(request.about(f"the header repeats {name_columns(repeated)}; _2, _3... were added."))
    return _as_in_training(names, request.expected) if request.expected else names


def named_grid(columns: list[pl.Series], request: Request) -> Grid:
    """For the formats whose columns come with their names."""
    if not columns or not len(columns[0]):
        raise request.refusal("it has no rows of data.")
    names = from_header([column.name for column in columns], request)
    return Grid(pl.DataFrame(list(map(pl.Series.alias, columns, names))))


def by_position(width: int, n_filled: int, request: Request) -> list[str]:
    """Name the columns of a file without a header. Those after the first `n_filled` are empty."""
    if not request.expected:
        return list(map(str, range(n_filled)))
    every = list(request.expected.kinds)
    inputs = [name for name in every if name != request.expected.target]
    fitting = [names for names in (every, inputs) if n_filled <= len(names) <= width]
    if not fitting:
        raise request.refusal(
            f"it has no header with the model's names, and {width} columns where the model "
            f"expects {len(inputs)}, or {len(every)} with the target."
        )
    if len(fitting) > 1 and every[: len(inputs)] != inputs:
        note(
            request.about(
                "it has no header and its last column is empty, so it was taken to include "
                "the target; add a header if it does not."
            )
        )
    return fitting[0]


def _as_in_training(names: list[str], expected: Expected) -> list[str]:
    """Exact matches go first, since two columns may differ in letter case alone."""
    present = set(names)
    absent = {fold(name): name for name in expected.kinds if name not in present}
    return [name if name in expected.kinds else absent.pop(fold(name), name) for name in names]
