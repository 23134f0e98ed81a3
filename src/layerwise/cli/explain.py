"""`layerwise explain`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from layerwise.cli.options import (
    AsJson,
    Data,
    ModelFile,
    Reading,
    Seed,
    flag,
    option,
    output_option,
    with_groups,
)

if TYPE_CHECKING:
    import polars as pl

    from layerwise.explain.explanation import Explanation

Focus = Annotated[str | None, option("The class or target to explain.", "NAME", "--for")]
FIRST_ROWS, MOST_LINES = 3, 30


@with_groups
def explain(
    model_file: ModelFile,
    data: Data,
    *,
    output: Annotated[
        Path | None, output_option("Write every row's contributions; - is standard output.")
    ] = None,
    row: Annotated[list[int] | None, option("A row to explain, counted from 1.", "N")] = None,
    effect: Annotated[list[str] | None, option("Show a column's effect curve.", "COLUMN")] = None,
    interactions: Annotated[
        bool, flag("Show the pairs of columns that act together.", "--interactions")
    ] = False,
    focus: Focus = None,
    background: Annotated[Path | None, option("Rows to compare each row with.", "DATA")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Show which columns matter, and what each adds to a row's prediction.

    Example: layerwise explain churn.lw april.csv --row 12 --effect tenure
    """
    from layerwise import storage
    from layerwise.cli import display
    from layerwise.errors import InputError
    from layerwise.explain import effects, explanation
    from layerwise.explain.rows import find_column
    from layerwise.files import check_output
    from layerwise.tables.writing import check_format, write_table
    from layerwise.workflow.explaining import pick_rows, read_rows

    if output and (effect or interactions or as_json):
        raise InputError(
            "-o writes contributions only: leave out --effect, --interactions, --json."
        )
    if file := output if str(output) != "-" else None:
        check_format(file)
        check_output(file, [model_file, data, background])
    model = storage.load(model_file).model
    rows = read_rows(model, data, reading.options())
    others = read_rows(model, background, reading.options()) if background else None
    count = len(rows) if output or as_json else min(len(rows), FIRST_ROWS)
    numbers = row or list(range(1, count + 1))
    told = explanation.explain(model, pick_rows(rows, numbers), others, focus, seed=seed)
    if output:
        write_table(told.to_frame(), file)
        display.say(f"The baseline is {told.reference}.", stderr=True)
        return
    overall = explanation.overall(model, rows, focus) if len(rows) > 1 else told
    tables = {"importance": overall.importance()}
    for name in effect or ():
        curve = effects.effect(model, rows, find_column(model, name), focus)
        tables[f"effect of {name}"] = curve.to_frame()
    if interactions:
        ranked = tables["importance"]["column"].to_list()
        tables["interactions"] = effects.interactions(model, rows, ranked, focus)
    if as_json:
        _show_json(told, numbers, tables)
        return
    for title, table in tables.items():
        _show_frame(title, table)
    _show_rows(told, numbers)
    if len(rows) > len(numbers) and not row:
        display.say("For other rows, add --row N, or -o FILE for all of them.", stderr=True)


def _show_frame(title: str, table: "pl.DataFrame") -> None:
    from layerwise.cli import display
    from layerwise.explain.explanation import figure

    def cell(value: object) -> str:
        return figure(value) if isinstance(value, float) else str(value or "(missing)")

    shown = table if title.startswith("effect") else table.head(MOST_LINES)
    part = f" (the first {len(shown)} of {len(table):,})" * (len(shown) < len(table))
    display.say(f"{title[0].upper()}{title[1:]}{part}:")
    lines = (list(map(cell, line)) for line in shown.iter_rows())
    display.show_table(table.columns, lines, numbers_from=2 - (title == "importance"))
    print()


def _show_rows(told: "Explanation", numbers: list[int]) -> None:
    from layerwise.cli import display
    from layerwise.explain.explanation import figure

    for at, number in enumerate(numbers):
        display.say(f"Row {number}: {told.heading(at)}")
        lines = ((name, value, figure(part, "+")) for name, value, part in told.reasons(at, 10))
        display.show_table(("", "", ""), lines, numbers_from=2)
        print()
    display.say(f"The baseline is {told.reference}.")


def _show_json(told: "Explanation", numbers: list[int], tables: "dict[str, pl.DataFrame]") -> None:
    import json

    from layerwise.cli import display

    rows = [
        {
            "row": number,
            "output": told.output[at],
            "prediction": told.prediction[at],
            "baseline": told.baseline[at],
            "contributions": dict(zip(told.columns, told.contributions[at].tolist(), strict=True)),
        }
        for at, number in enumerate(numbers)
    ]
    plain = {title: json.loads(table.write_json()) for title, table in tables.items()}
    display.show_json({"reference": told.reference, "rows": rows} | plain)
