"""Finding a model's columns in a new table."""

from collections.abc import Sequence

from layerwise.errors import InputError, suggestion
from layerwise.tables.text import fold


def match_names(wanted: Sequence[str], found: Sequence[str]) -> list[str]:
    """Return the table's name for each wanted column: the same, or the same but for spelling."""
    exact, needed = set(found), set(wanted)
    if exact >= needed:
        return list(wanted)
    spare: dict[str, list[str]] = {}
    for name in found:
        if name not in needed:
            spare.setdefault(fold(name), []).append(name)
    matches = [[name] if name in exact else spare.get(fold(name), []) for name in wanted]
    missing = [name for name, match in zip(wanted, matches, strict=True) if len(match) != 1]
    if missing:
        others = f" (and {len(missing) - 1} more)" * (len(missing) > 1)
        unused = [name for names in spare.values() for name in names]
        hint = suggestion(missing[0], unused) if unused else ""
        hint = f" {hint}" if hint.endswith("?") else ""
        raise InputError(f"The table has no column {missing[0]!r}{others}.{hint}")
    return [match[0] for match in matches]
