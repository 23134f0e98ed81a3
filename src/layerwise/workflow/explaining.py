"""Explaining a model's predictions for a file, and reporting on one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from layerwise.errors import InputError
from layerwise.explain.rows import Rows
from layerwise.files import PathLike, check_output
from layerwise.model import Model
from layerwise.report.findings import Findings
from layerwise.report.report import Report
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.sources import LABEL, Source, read_for, target_names


def read_rows(model: Model, data: PathLike, options: ReadOptions) -> Rows:
    source = read_for(model, data, options)
    with _naming(source):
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
    source = read_for(model, data, options, labels, names)
    if source.image_shape and not labels:
        raise InputError(f"{data} holds images. Give their --labels too.")
    if not names:
        raise InputError("This model does not know its target's name. Give it with --target.")
    names = list(map(source.find, names))
    with _naming(source):
        found = Findings(
            model,
            source.table.drop(names),
            source.table[names],
            output=output,
            trained_on=trained_on,
            image_shape=source.image_shape if len(source.image_shape) in (2, 3) else (),
        )
    Report(found, source=Path(source.name).name).save(page)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
