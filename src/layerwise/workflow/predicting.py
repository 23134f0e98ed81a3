"""Predicting from a file to a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from layerwise import storage
from layerwise.errors import InputError
from layerwise.files import check_output
from layerwise.model import Classes, Model, Values
from layerwise.network.parameters import Array
from layerwise.tables.reading import ReadOptions
from layerwise.tables.writing import check_format, write_table
from layerwise.training.ensemble.thresholds import rethreshold
from layerwise.workflow.sources import encode_source, read_for, target_names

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
        check_output(output, [model_file, data])
    model = storage.load(model_file).model
    if extras.threshold is not None:
        model = rethreshold(model, extras.threshold)
    source = read_for(model, data, options)
    kept = {name: source.table[name] for name in map(source.find, extras.keep)}
    estimates = model.estimates(encode_source(model, source, source.table, target_names(model)))
    results = result_columns(model, estimates, extras)
    if clashes := [column.name for column in results if column.name in kept]:
        raise InputError(
            f"Cannot keep the column {clashes[0]!r}: the results have one of that name."
        )
    write_table(pl.DataFrame([*kept.values(), *results]), output)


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
