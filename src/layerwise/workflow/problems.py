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
from layerwise.tables.reading import ReadOptions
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
    if not (choices.targets or choices.labels):
        hint = (
            "Give their --labels." if source.image_shape else suggestion("", source.table.columns)
        )
        raise InputError(f"Name the column of {source.name} to predict, with --target. {hint}")
    return problem_from(source, choices, options)


def problem_from(source: Source, choices: Choices, options: ReadOptions) -> Problem:
    targets = [LABEL] if choices.labels else list(dict.fromkeys(map(source.find, choices.targets)))
    table = source.labelled(targets)
    classify = _is_classification(table[targets], choices.task, coded=bool(choices.labels))
    spellings = _spellings(table[targets[0]]) if classify else {}
    validation = None
    if choices.validation:
        other = read_source(choices.validation, None, options)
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


def _is_classification(targets: pl.DataFrame, task: str | None, coded: bool) -> bool:
    if task not in (None, *TASKS):
        raise InputError(f"There is no task {task!r}. {suggestion(task or '', TASKS)}")
    target = next(
        (column for column in targets if not column.dtype.is_numeric()), targets.to_series()
    )
    if targets.width > 1 or task == "regression":
        if task == "classification":
            raise InputError("Classification takes one --target.")
        if not target.dtype.is_numeric():
            raise InputError(f"Regression needs numbers, but {target.name!r} holds {target[0]!r}.")
        return False
    if task is None and target.dtype.is_temporal():
        raise InputError(
            f"The target {target.name!r} holds dates or times. Predict a number of days instead."
        )
    if task or not target.dtype.is_numeric():
        if task is None and 20 < target.n_unique() > 0.9 * len(target):
            raise InputError(
                f"Nearly every row has its own {target.name!r}, such as {target[0]!r}, "
                "so it cannot be learned as a class."
            )
        return True
    values, counts = np.unique(target.to_numpy(), return_counts=True)
    whole = bool((values == np.round(values)).all())
    if len(values) <= 2 or not whole or coded or len(values) > MOST_CODED_CLASSES:
        return len(values) <= 2 or (whole and coded)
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
    if labels.dtype.is_numeric() and (labels == labels.cast(pl.Int64, strict=False)).all(
        ignore_nulls=False
    ):
        return labels.cast(pl.Int64).to_numpy()
    if labels.dtype == pl.Boolean:
        return labels.to_numpy()
    text = as_text(labels)
    return text.replace(
        {cell: spellings.get(level_key(cell), cell) for cell in text.unique()}
    ).to_numpy()
