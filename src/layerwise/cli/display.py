"""Results on the terminal. Users' text is never read as markup or as control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from layerwise.files import PathLike
from layerwise.model import Model
from layerwise.model.description import describe_columns, describe_target
from layerwise.model.summary import score_cells
from layerwise.tables.encoding import Encoding
from layerwise.tables.numeric import NumericInputs
from layerwise.tables.reading.source import name_of
from layerwise.workflow.scoring import Scored, task_of
from layerwise.workflow.training import Files

MOST_COLUMNS = 60


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 200  # a pipe should get whole lines
    return made


def plain(text: str) -> Text:
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text))


def say(text: str, stderr: bool = False) -> None:
    console(stderr).print(plain(text))


def show_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    numbers_from: int = 99,
    stderr: bool = False,
) -> None:
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for index, heading in enumerate(headings):
        table.add_column(
            plain(heading), justify="right" if index >= numbers_from else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    screen = console(stderr)
    with screen.capture() as captured:
        screen.print(table)
    # Unlike the console's own file, `sys.stderr` keeps clear of a progress bar.
    lines = (line.rstrip() for line in captured.get().splitlines())
    print(*lines, sep="\n", file=sys.stderr if stderr else sys.stdout)


def show_columns(inputs: Encoding | NumericInputs, stderr: bool = False) -> None:
    rows = describe_columns(inputs)
    if stderr and len(rows) > MOST_COLUMNS:
        rows[MOST_COLUMNS:] = [("...", "", f"{len(rows) - MOST_COLUMNS} more; see layerwise info")]
    show_table(("Column", "Read as", ""), rows, stderr=stderr)


def show_scores(heading: str, cells: list[list[str]]) -> None:
    say(heading)
    show_table(cells[0], cells[1:], numbers_from=1)


def show_summary(model: Model) -> None:
    if model.summary:
        show_scores(model.summary.heading, model.summary.cells)


def summary_record(model: Model) -> dict[str, Any]:
    record: dict[str, Any] = {"task": task_of(model), "rows": None, "scores": {}}
    fields = ("rows", "scores", "baselines", "scored_rows", "scored_on", "learned")
    return record | {name: getattr(model.summary, name) for name in fields if model.summary}


def show_json(record: dict[str, Any]) -> None:
    """JSON has no NaN or infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(record), parse_constant=lambda _: None)))


def evaluation_record(model: Model, found: Scored) -> dict[str, Any]:
    baselines = {"constant": found.constant}
    return {
        "task": task_of(model),
        "rows": found.n_rows,
        "scores": found.scores,
        "baselines": baselines,
    }


def show_evaluation(found: Scored, data: PathLike) -> None:
    cells = score_cells({"model": found.scores, "constant": found.constant})
    show_scores(f"Scores on the {found.n_rows:,} rows of {name_of(data)}:", cells)


def show_trained(model: Model, tested: Scored | None, files: Files, as_json: bool) -> None:
    if as_json:
        test = {"test": evaluation_record(model, tested)} if tested else {}
        show_json(summary_record(model) | {"model": str(files.model)} | test)
        return
    say(f"Predicts {describe_target(model)}")
    show_summary(model)
    if tested:
        print()
        show_evaluation(tested, files.test or "")
