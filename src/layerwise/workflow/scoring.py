"""Evaluating a model on a file."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from layerwise.errors import InputError, collecting_notes
from layerwise.files import PathLike
from layerwise.model import Classes, Model
from layerwise.model.evaluation import Evaluation, evaluate
from layerwise.network.parameters import Array
from layerwise.streaming import sizing
from layerwise.streaming.files import is_large
from layerwise.streaming.scores import Totals, total_scores
from layerwise.streaming.table import FileTable, open_table
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.sources import (
    LABEL,
    Source,
    encode_source,
    expected_by,
    read_for,
    target_names,
)

Scored = Evaluation | Totals


class Labelled(NamedTuple):
    table: pl.DataFrame  # without the answers
    rows: Array  # encoded
    answers: pl.DataFrame


def task_of(model: Model) -> str:
    return "classification" if isinstance(model.target, Classes) else "regression"


def read_labelled(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Labelled:
    names = [LABEL] if labels else targets or target_names(model)
    source = read_for(model, data, options, labels, names)
    if source.image_shape and not labels:
        raise InputError(f"{data} holds images. Give their labels too.")
    return _labelled(model, source, names)


def _labelled(model: Model, source: Source, names: list[str]) -> Labelled:
    if not names:
        raise InputError("This model does not know its target's name. Give it with --target.")
    names = list(map(source.find, names))
    table = source.labelled(names)
    return Labelled(table.drop(names), encode_source(model, source, table, names), table[names])


def evaluate_file(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Scored:
    multilabel = isinstance(model.target, Classes) and model.target.multilabel
    if labels or multilabel or not is_large(data):
        labelled = read_labelled(model, data, options, labels, targets)
        return evaluate(model, labelled.rows, labelled.answers)
    names = targets or target_names(model)
    with (
        open_table(data, options, expected_by(model, names)) as table,
        sizing.scratch_folder() as scratch,
    ):
        return total_scores(model.target, _evaluations(model, table, names), scratch)


def _evaluations(model: Model, table: FileTable, names: list[str]) -> Iterator[Evaluation]:
    any_labelled = False
    for batch in table.batches():
        source = Source(table.name, batch.table)
        if batch.table.drop_nulls(list(map(source.find, names))).is_empty():
            batch.notes.append(f"{table.name}: rows with no {names[0]!r} were left out.")
            continue
        with collecting_notes() as notes:
            labelled = _labelled(model, source, names)
            found = evaluate(model, labelled.rows, labelled.answers)
        batch.notes.extend(notes)
        any_labelled = True
        yield found
    if not any_labelled:
        raise InputError(f"{table.name}: no row has a value in column {names[0]!r}.")
