"""Evaluating a model on a file."""

from collections.abc import Iterator

from layerwise.errors import InputError, collecting_notes
from layerwise.files import PathLike
from layerwise.model import Classes, Model
from layerwise.model.evaluation import Evaluation, evaluate
from layerwise.streaming import sizing
from layerwise.streaming.files import is_large
from layerwise.streaming.scores import Totals, total_scores
from layerwise.streaming.table import FileTable, open_table
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.sources import LABEL, Source, expected_by, read_for, target_names

Scored = Evaluation | Totals


def task_of(model: Model) -> str:
    return "classification" if isinstance(model.target, Classes) else "regression"


def evaluate_file(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Scored:
    multilabel = isinstance(model.target, Classes) and model.target.multilabel
    names = [LABEL] if labels else targets or target_names(model)
    if labels or multilabel or not is_large(data):
        return _evaluate(model, read_for(model, data, options, labels, names), names, whole=True)
    with (
        open_table(data, options, expected_by(model, names)) as table,
        sizing.scratch_folder() as scratch,
    ):
        return total_scores(model.target, _evaluations(model, table, names), scratch)


def _evaluate(model: Model, source: Source, targets: list[str], whole: bool = False) -> Evaluation:
    names = source.find_targets(targets)
    table = source.labelled(names)
    with source.named_in_errors():
        return evaluate(model, model.encode(table.drop(names)), table[names], once=whole)


def _evaluations(model: Model, table: FileTable, names: list[str]) -> Iterator[Evaluation]:
    any_labelled = False
    for batch in table.batches():
        source = Source(table.name, batch.table)
        if batch.table.drop_nulls(source.find_targets(names)).is_empty():
            batch.notes.append(f"{table.name}: rows with no {names[0]!r} were left out.")
            continue
        with collecting_notes() as notes:
            found = _evaluate(model, source, names)
        batch.notes.extend(notes)
        any_labelled = True
        yield found
    if not any_labelled:
        raise InputError(f"{table.name}: no row has a value in column {names[0]!r}.")
