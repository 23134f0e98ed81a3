"""When two spellings are the same name or category, and when a cell has none."""

import unicodedata


def fold(text: str) -> str:
    """Return the key under which names and categories match, whatever their case and spacing."""
    # Case folding can undo a normal form, and normalising can yield capitals (℃ is °C).
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())


def is_missing(cell: object) -> bool:
    """Tell the objects that Python, NumPy and pandas put in an empty cell."""
    return not isinstance(cell, str) and str(cell) in {"None", "nan", "<NA>", "NaT"}
