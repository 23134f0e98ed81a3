"""From a training file and the user's choices to a problem to be solved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from layerwise.errors import InputError, note, suggestion
from layerwise.files import PathLike
from layerwise.network.parameters import Array
from layerwise.tables.columns import as_text, level_key
from layerwise.tables.profiling import kind_of
from layerwise.tables.reading import Expected, ReadOptions
from layerwise.training.ensemble.task import Problem
from layerwise.workflow.sources import LABEL, Source, read_source

TASKS = ("classification", "regression")
MOST_CODED_CLASSES = 30
_CLASS_NAME = re.compile(r"(?i)class|label|type|categor|species|digit|group")


@dataclass(frozen=True)
class Choices:
    targets: Sequence[str] = ()
    labels: PathLike | None = None
    task: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)
    weights: str | None = None
    groups: str | None = None
    time: str | None = None
    validation: PathLike | None = None
    class_weight: Any = None


def read_problem(data: PathLike, choices: Choices, options: ReadOptions) -> Problem:
    source = read_source(data, choices.labels, options)
    check_target(source, choices)
    return problem_from(source, choices, options)


def check_target(source: Source, choices: Choices) -> None:
    if not (choices.targets or choices.labels):
        hint = (
            "Give their --labels." if source.image_shape else suggestion("", source.table.columns)
        )
        raise InputError(f"Name the column of {source.name} to predict, with --target. {hint}")


def problem_from(source: Source, choices: Choices, options: ReadOptions) -> Problem:
    targets = [LABEL] if choices.labels else list(dict.fromkeys(map(source.find, choices.targets)))
    roles = filter(None, (choices.weights, choices.groups, choices.time, *choices.kinds))
    if taken := [name for name in map(source.find, roles) if name in targets]:
        raise InputError(f"{taken[0]!r} is the target, so it can have no other role. See --task.")
    table = source.labelled(targets)
    classify = _is_classification(table[targets], choices.task, coded=bool(choices.labels))
    spellings = _spellings(table[targets[0]]) if classify else {}
    validation = None
    if choices.validation:
        other = read_source(choices.validation, None, options, _expected_from(source, targets[0]))
        names = list(map(other.find, targets))
        rows = other.labelled(names)
        validation = rows.drop(names), _answers(rows[names], classify, spellings)
    weights, groups, time = (
        name and source.find(name) for name in (choices.weights, choices.groups, choices.time)
    )
    return Problem(
        table.drop(targets),
        _answers(table[targets], classify, spellings),
        classify,
        tuple(targets),
        weights,
        groups,
        time,
        validation,
        {source.find(name): kind for name, kind in choices.kinds.items()},
        choices.class_weight,
        source.conventions,
        tuple(source.table.columns),
        source.image_shape,
    )


def _expected_from(source: Source, target: str) -> Expected:
    kinds: dict[str, str] = {column.name: kind_of(column) for column in source.table}
    return Expected(kinds, target, source.conventions)


def _is_classification(targets: pl.DataFrame, task: str | None, coded: bool) -> bool:
    if task not in (None, *TASKS):
        raise InputError(f"There is no task {task!r}. {suggestion(task or '', TASKS)}")
    texts = [column for column in targets if not column.dtype.is_numeric()]
    if targets.width > 1 and task == "classification":
        raise InputError("Classification takes one --target.")
    if targets.width > 1 or task == "regression":
        if texts:
            name, example = texts[0].name, _example(texts[0])
            raise InputError(f"Regression needs numbers, but {name!r} holds {example!r}.")
        return False
    if task is None and texts:
        _check_can_be_classes(texts[0])
    return bool(task or texts) or _are_codes(targets.to_series(), coded)


def _example(column: pl.Series) -> str:
    """Return the first cell that is not a number."""
    text = as_text(column)
    return text[text.cast(pl.Float64, strict=False).is_null().arg_max() or 0]


def _check_can_be_classes(target: pl.Series) -> None:
    if target.dtype.is_temporal():
        raise InputError(
            f"The target {target.name!r} holds dates or times. Predict a number of days instead."
        )
    if target.n_unique() > max(20, 0.9 * len(target)):
        raise InputError(
            f"Nearly every row has its own {target.name!r}, such as {_example(target)!r}, "
            "so it cannot be learned as a class."
        )


def _are_codes(target: pl.Series, coded: bool) -> bool:
    """Tell numbers that stand for classes from quantities. A file of labels is `coded`."""
    values, counts = np.unique(target.to_numpy(), return_counts=True)
    whole = bool((values == np.round(values)).all())
    if len(values) <= 2 or (whole and coded):
        return True
    if not whole or len(values) > MOST_CODED_CLASSES:
        return False
    # Codes for classes count from 0 or 1. Scores and counts start anywhere, and thin out at an end.
    counting = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    thinning = len(values) > 5 and counts[-1] < 0.1 * counts.max()
    plentiful = len(target) >= 5 * len(values)
    classify = bool(_CLASS_NAME.search(target.name) or (plentiful and counting and not thinning))
    taken, other = ("classes", "regression") if classify else ("quantities", "classification")
    note(
        f"The {len(values)} whole numbers in {target.name!r} were taken as {taken}. "
        f"Otherwise, pass --task {other}."
    )
    return classify


def _spellings(labels: pl.Series) -> dict[str, str]:
    """Return the commonest spelling of each label, by its key."""
    counted = as_text(labels).alias("label").value_counts().sort("count", "label")
    return {level_key(label): label for label in counted["label"]}


def _answers(targets: pl.DataFrame, classify: bool, spellings: dict[str, str]) -> Array:
    if not classify:
        return targets.to_numpy()
    labels = targets.to_series()
    if labels.dtype == pl.Boolean:
        return labels.to_numpy()
    if labels.dtype.is_numeric() and labels.eq_missing(labels.cast(pl.Int64, strict=False)).all():
        return labels.cast(pl.Int64).to_numpy()
    text = as_text(labels)
    respelled = {cell: spellings.get(level_key(cell), cell) for cell in text.unique()}
    return text.replace(respelled).to_numpy()
