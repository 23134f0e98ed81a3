"""From text to the codes of categories, as nearly as standard operators can follow `predict`.

The graph collapses spaces and lowers A to Z. For whatever else `predict` overlooks, the usual
spellings of each level are listed, and `predict`'s own reading says which code each one gets.
"""

import string
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from layerwise.export.graph import Graph
from layerwise.export.symbols import Symbol
from layerwise.tables.columns import UNKNOWN, Column, level_key
from layerwise.tables.encoding import Encoding
from layerwise.tables.reading.marks import IN_TEXT

FILLER = "\x1f"  # stands for the words that a short cell lacks
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def marks_of(encoding: Encoding) -> list[str]:
    """Return the cells that `predict` may read as missing. Their letter case matters."""
    return list(dict.fromkeys([*IN_TEXT, *encoding.conventions.get("missing", ())]))


def spellings_of(column: Column) -> list[str]:
    """Return the spellings that the graph is to know. Letter case from A to Z is not varied."""
    found = [""]
    for level in filter(None, column.levels):
        forms = [level, level_key(level)]
        if not level.isascii():
            cases = (str, str.lower, str.upper, str.title, str.capitalize)
            forms = [case(form) for form in forms for case in cases]
            forms += [unicodedata.normalize(n, form) for form in forms for n in ("NFC", "NFD")]
        found += forms
    for number in (key for key in column.codes if isinstance(key, float)):
        found += [repr(number), f"{number:.0f}"] if number.is_integer() else [repr(number)]
        found += [str(bool(number))] * (number in (0, 1))
    return list(dict.fromkeys(found))


def read_levels(
    graph: Graph, encoding: Encoding, columns: Sequence[Column], cells: Symbol
) -> Symbol:
    """Turn (rows, columns) of text into codes. One pair of tables serves all the columns."""
    spellings = [spellings_of(column) for column in columns]
    marks = marks_of(encoding)
    n_words = 1 + max(len(_words(text)) for texts in (marks, *spellings) for text in texts)
    part = Encoding(tuple(columns), conventions=encoding.conventions)
    marked = part.values(pl.DataFrame({column.name: marks for column in columns}), notes=False)
    exact, folded = {}, {}
    for place, (column, texts) in enumerate(zip(columns, spellings, strict=True)):
        for text, code in zip(texts, column.read(pl.Series(texts)), strict=True):
            folded[_key(place, text, n_words).translate(_LOWER)] = int(code)
        for text, code in zip(marks, marked[place], strict=True):
            key = _key(place, text, n_words)
            if not text or code != folded.get(key.translate(_LOWER), UNKNOWN):
                exact[key] = int(code)

    keys = _record_keys(graph, cells, len(columns), n_words)
    # Only the locale "C" exists on every machine, and a runtime refuses to load without its locale.
    lowered = graph.node("StringNormalizer", [keys], object, case_change_action="LOWER", locale="C")
    as_mark = _look_up(graph, keys, exact, -1)
    codes = graph.where(as_mark < 0, _look_up(graph, lowered, folded, UNKNOWN), as_mark)
    return codes[:, 1:].reshape(-1, len(columns)).astype(np.float64)


def _words(text: str) -> list[str]:
    return [word for word in text.split(" ") if word]


def _key(place: int, text: str, n_words: int) -> str:
    """Return the column's number and the first words, which are one more than any level has."""
    return " ".join([str(place), *_words(text), *[FILLER] * n_words][: n_words + 1])


def _record_keys(graph: Graph, cells: Symbol, n_columns: int, n_words: int) -> Symbol:
    """Record `_key` for every cell, after one spare key: the operators fail on no text at all."""

    def joined(*parts: Symbol | str | list[str]) -> Symbol:
        whole, *rest = (p if isinstance(p, Symbol) else np.array(p, object) for p in parts)
        for part in rest:
            whole = graph.node("StringConcat", [whole, part], object)
        return whole  # type: ignore[return-value]

    numbered = joined([f"{place} " for place in range(n_columns)], cells).reshape(-1)
    with_spare = graph.node("Concat", [np.array(["spare"], object), numbered], object, axis=0)
    filled = joined(with_spare, f" {FILLER}" * n_words)
    words = graph.node("StringSplit", [filled], object, maxsplit=n_words + 1)
    keys = words[:, 0]
    for place in range(1, n_words + 1):
        keys = joined(keys, " ", words[:, place])
    return keys


def _look_up(graph: Graph, keys: Symbol, table: dict[str, int], default: int) -> Symbol:
    return graph.node(
        "LabelEncoder",
        [keys],
        np.int64,
        keys_strings=tuple(table),
        values_int64s=tuple(table.values()),
        default_int64=default,
    )
