"""When two spellings are the same name or category."""

import unicodedata


def fold(text: str) -> str:
    """Return the key under which names and categories match, whatever their case and spacing."""
    # Case folding can undo a normal form, and normalising can yield capitals (℃ is °C).
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())
