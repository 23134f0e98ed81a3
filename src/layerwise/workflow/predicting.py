"""Predicting from a file to a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from layerwise import storage
from layerwise.errors import InputError, collecting_notes
from layerwise.files import check_output
from layerwise.model import Classes, Model, Values
from layerwise.network.parameters import Array
from layerwise.streaming.files import files_of, is_large
from layerwise.streaming.table import FileTable, open_table
from layerwise.tables.reading import ReadOptions
from layerwise.tables.writing import check_format, write_batches, write_table
from layerwise.training.ensemble.thresholds import rethreshold
from layerwise.workflow.sources import Source, expected_by, read_for, target_names

PREDICTION = "prediction"


@dataclass(frozen=True)
class Extras:
    keep: Sequence[str] = ()
    probabilities: bool = False
    interval: float | None = None
    threshold: float | str | None = None


def predict_file(
    model_file: Path, data: Path, output: Path | None, extras: Extras, options: ReadOptions
) -> None:
    if output:
        check_format(output)
        check_output(output, [model_file, *files_of(data)])
    model = storage.load(model_file).model
    if extras.threshold is not None:
        model = rethreshold(model, extras.threshold)
    if not is_large(data):
        write_table(_results(model, read_for(model, data, options), extras, whole=True), output)
        return
    with open_table(data, options, expected_by(model, target_names(model))) as table:
        write_batches(_batch_results(model, table, extras), output)


def _batch_results(model: Model, table: FileTable, extras: Extras) -> Iterator[pl.DataFrame]:
    schema = table.excerpt.table.schema
    for batch in table.batches():
        empty = [name for name in schema if batch.table[name].dtype == pl.Null]
        typed = batch.table.cast({name: schema[name] for name in empty})
        with collecting_notes() as notes:
            results = _results(model, Source(table.name, typed), extras)
        batch.notes.extend(notes)
        yield results


def _results(model: Model, source: Source, extras: Extras, whole: bool = False) -> pl.DataFrame:
    kept = {name: source.table[name] for name in map(source.find, extras.keep)}
    with source.named_in_errors():
        rows = model.encode(source.table.drop(target_names(model), strict=False))
        estimates = model.estimates(rows, once=whole)
    results = result_columns(model, estimates, extras)
    if clashes := [column.name for column in results if column.name in kept]:
        raise InputError(
            f"Cannot keep the column {clashes[0]!r}: the results have one of that name."
        )
    return pl.DataFrame([*kept.values(), *results])


def result_columns(model: Model, estimates: Array, extras: Extras) -> list[pl.Series]:
    if isinstance(model.target, Classes):
        if extras.interval is not None:
            raise InputError(
                "--interval is for a model that predicts numbers. Try --probabilities."
            )
        return _class_columns(model.target, estimates, extras.probabilities)
    if extras.probabilities:
        raise InputError(
            "--probabilities is for a model that predicts classes. Try --interval 0.9."
        )
    return _value_columns(model.target, estimates, extras.interval)


def _class_columns(target: Classes, estimates: Array, probabilities: bool) -> list[pl.Series]:
    labels = target.labels.tolist()
    if target.multilabel:
        columns = _named(PREDICTION, labels, target.predictions(estimates))
    else:
        columns = [pl.Series(PREDICTION, labels).gather(target.choices(estimates))]
    return columns + (_named("probability", labels, estimates) if probabilities else [])


def _value_columns(target: Values, estimates: Array, level: float | None) -> list[pl.Series]:
    parts = {PREDICTION: estimates}
    if level is not None:
        bounds = target.intervals(estimates, level)
        parts |= {"lower": bounds[..., 0], "upper": bounds[..., 1]}
    if target.n_outputs == 1:
        return [pl.Series(name, values[:, 0]) for name, values in parts.items()]
    names = target.names or range(target.n_outputs)
    return [column for name, values in parts.items() for column in _named(name, names, values)]


def _named(prefix: str, names: Sequence[object], values: Array) -> list[pl.Series]:
    return [
        pl.Series(f"{prefix}_{name}", column) for name, column in zip(names, values.T, strict=True)
    ]
