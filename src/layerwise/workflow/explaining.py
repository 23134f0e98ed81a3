"""Explaining a model's predictions for a file, and reporting on one."""

from pathlib import Path

import numpy as np

from layerwise.errors import InputError
from layerwise.explain.rows import Rows
from layerwise.files import PathLike, check_output
from layerwise.model import Model
from layerwise.report.findings import Excerpt, Findings, most_rows
from layerwise.report.report import Report
from layerwise.streaming.batches import joined
from layerwise.streaming.files import is_large
from layerwise.streaming.table import open_table
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.sources import LABEL, Source, expected_by, read_for, target_names


def read_rows(model: Model, data: PathLike, options: ReadOptions) -> Rows:
    source = read_for(model, data, options)
    with source.named_in_errors():
        return Rows.read(model, source.table.drop(target_names(model), strict=False))


def pick_rows(rows: Rows, numbers: list[int]) -> Rows:
    """People count rows from 1."""
    if outside := [number for number in numbers if not 1 <= number <= len(rows)]:
        raise InputError(f"There is no row {outside[0]}: the rows are 1 to {len(rows):,}.")
    return rows.take([number - 1 for number in numbers])


def report_on_file(
    model: Model,
    data: PathLike,
    labels: PathLike | None,
    options: ReadOptions,
    page: PathLike,
    *,
    targets: list[str] | None = None,
    output: str | None = None,
    trained_on: bool | None = None,
) -> None:
    check_output(page, [data, labels])
    names = [LABEL] if labels else targets or target_names(model)
    if names and not labels and is_large(data):
        source, excerpt = _read_sample(model, data, options, names)
    else:
        source, excerpt = read_for(model, data, options, labels, names), None
    names = source.find_targets(names)
    with source.named_in_errors():
        found = Findings(
            model,
            source.table.drop(names),
            source.table[names],
            output=output,
            trained_on=trained_on,
            image_shape=source.image_shape if len(source.image_shape) in (2, 3) else (),
            excerpt=excerpt,
        )
    Report(found, source=Path(source.name).name).save(page)


def _read_sample(
    model: Model, data: PathLike, options: ReadOptions, targets: list[str]
) -> tuple[Source, Excerpt]:
    """Give each row with an answer a random key, and keep those with the smallest so far."""
    random, n_read, n_answered = np.random.default_rng(0), 0, 0
    with open_table(data, options, expected_by(model, targets)) as file:
        source = Source(file.name, file.excerpt.table.clear())
        names = list(map(source.find, targets))
        kept, keys, numbers = source.table, np.zeros(0), np.arange(0)
        for table, _ in file.batches():
            rows = np.flatnonzero(np.all([table[name].is_not_null() for name in names], axis=0))
            keys = np.append(keys, random.random(len(rows)))
            best = np.sort(np.argsort(keys)[: most_rows(model)])
            kept, keys = joined([kept, table[rows]])[best], keys[best]
            numbers = np.append(numbers, n_read + rows)[best]
            n_read, n_answered = n_read + len(table), n_answered + len(rows)
    return Source(source.name, kept), Excerpt(numbers, n_answered)
