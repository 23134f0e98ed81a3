"""Choosing between readings of 1,234 or 03/04/2025, by the rest of the file where it can."""

from collections import defaultdict

import polars as pl

from layerwise.errors import note
from layerwise.tables.reading.dates import Dates
from layerwise.tables.reading.numbers import Numbers
from layerwise.tables.reading.options import Conventions, Request, name_columns, quote
from layerwise.tables.reading.survey import Candidate

_FLAGS = {"decimal": "--decimal", "date_order": "--date-order"}


def settle(
    surveys: dict[str, list[Candidate]],
    cells: dict[str, pl.Series],
    shown: Conventions,
    request: Request,
) -> tuple[dict[str, Candidate], Conventions]:
    """Return one reading for each column, and the conventions that were shown, stated or guessed.

    A column's own cells decide first, then the user's option, then the other columns, then what
    the model remembers, and last a guess, which is noted.
    """
    chosen = {name: candidates[0] for name, candidates in surveys.items()}
    settled = dict(shown)
    for topic, flag in _FLAGS.items():
        choices = {name: _choices(found, topic, cells[name]) for name, found in surveys.items()}
        proven = {name: next(iter(found)) for name, found in choices.items() if len(found) == 1}
        witnessed = {*proven.values(), *filter(None, [shown.get(topic)])}
        stated = getattr(request.options, topic)
        if stated and (contrary := [name for name in proven if proven[name] != stated]):
            note(request.about(f"{flag} {stated} does not fit {name_columns(contrary)}."))
        agreed = stated or (witnessed.pop() if len(witnessed) == 1 else None)
        settled[topic] = agreed
        guessed = defaultdict(list)
        for name, found in choices.items():
            if not (example := _disputed_cell(found, cells[name])):
                continue
            choice, sure = (
                (agreed, True) if agreed in found else _guess(topic, example, settled, request)
            )
            choice = choice if choice in found else next(iter(found))
            chosen[name] = found[choice]
            settled[topic] = settled[topic] or choice
            if not sure:
                guessed[choice].append((name, example))
        for choice, cases in guessed.items():
            name, example = cases[0]
            value = chosen[name].values.filter(cells[name] == example)[0]
            other = next(other for other in choices[name] if other != choice)
            note(
                request.about(
                    f"{quote(example)} in {name_columns([name for name, _ in cases])} is ambiguous "
                    f"and was read as {value}; pass {flag} '{other}' if that is wrong."
                )
            )
    return chosen, {topic: value for topic, value in settled.items() if value}


def _choices(candidates: list[Candidate], topic: str, cells: pl.Series) -> dict[str, Candidate]:
    """Return the candidates by what each says on the topic. ISO dates and integers say nothing."""
    choices = {}
    for candidate in candidates:
        spelling = candidate.spelling
        if topic == "decimal" and isinstance(spelling, Numbers):
            if cells.filter(candidate.values.is_not_null()).str.contains("[0-9][.,]").any():
                choices[spelling.decimal] = candidate
        elif topic == "date_order" and isinstance(spelling, Dates) and spelling.depends_on_order:
            choices[spelling.order] = candidate
    return choices


def _disputed_cell(choices: dict[str, Candidate], cells: pl.Series) -> str | None:
    if len(choices) < 2:
        return None
    first, *others = (candidate.values for candidate in choices.values())
    disputed = (cells.filter(first.ne_missing(other)) for other in others)
    return next((found[0] for found in disputed if len(found)), None)


def _guess(topic: str, example: str, settled: Conventions, request: Request) -> tuple[str, bool]:
    """Return the likeliest choice, and whether it is safe enough to go without a note."""
    separator = settled.get("separator")
    remembered = request.remembered.get(topic)
    same_locale = separator in (None, request.remembered.get("separator")) and (
        settled.get("decimal") in (None, request.remembered.get("decimal", settled.get("decimal")))
    )
    if remembered and same_locale:
        return remembered, True
    if topic == "date_order":
        if "." in example[:3]:
            return "dmy", len(example.split()[0]) > len("01.02.03")
        european = separator == ";" or settled.get("decimal") == "," or "/" not in example
        return remembered or ("dmy" if european else "mdy"), False
    if separator == ";":
        return "," if "," in example else ".", False
    if separator == "," or not remembered:
        return ".", "," not in example
    return remembered, remembered == "." and "," not in example
