"""A Dask DataFrame as a table in parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from layerwise.errors import InputError, collecting_notes, require
from layerwise.streaming import sizing
from layerwise.streaming.batches import Batch
from layerwise.streaming.sample import Roles, Sampler
from layerwise.streaming.task import LargeProblem
from layerwise.tables.frames import as_frame
from layerwise.tables.matching import match_names
from layerwise.training.ensemble.task import Problem

NAME = "The Dask DataFrame"
BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Partition:
    frame: Any  # pandas

    def __sizeof__(self) -> int:
        """Dask runs a task where the largest of its inputs lies."""
        return int(self.frame.memory_usage().sum())

    def batches(self) -> Iterator[Batch]:
        length = max(1, BATCH_CELLS // self.frame.shape[1])
        for start in range(0, len(self.frame), length):
            table = as_frame(self.frame.iloc[start : start + length])[0]
            yield Batch(table.cast({pl.Categorical: pl.String}).fill_nan(None), [])


@dataclass(frozen=True)
class LazyPartition:
    delayed: Any

    def batches(self) -> Iterator[Batch]:
        yield from self.delayed.compute(scheduler="synchronous").batches()


def is_dask(table: Any) -> bool:
    return hasattr(table, "map_partitions") and hasattr(table, "npartitions")


def current_client() -> Any:
    """Return the client that the user's Dask code runs on, if any. None is ever started."""
    distributed = require("dask.distributed", "cluster", "Training on a Dask DataFrame")
    try:
        return distributed.default_client()
    except ValueError:
        return None


def by_partition(predict: Callable[[Any], Any], frame: Any) -> Any:
    """Return a lazy Dask array of the predictions."""
    with collecting_notes():
        example = predict(frame.head(1, npartitions=1))[:0]
    return frame.map_partitions(predict, meta=example)


def large_problem(problem: Problem, seed: int) -> LargeProblem:
    """The problem's targets, weights and groups name columns of its table, or are Dask's too."""
    dask = require("dask", "cluster", "Training on a Dask DataFrame")
    if problem.time is not None:
        raise InputError("time= needs the whole table in memory. Give the latest rows as X_val.")
    frame, targets = _with_columns(problem.table.rename(columns=str), problem.y, "y")
    extra = {}
    for role, given in (("sample_weight", problem.weights), ("groups", problem.groups)):
        if given is not None:
            frame, (extra[role],) = _with_columns(frame, given, role)
    weights, groups, names = extra.get("sample_weight"), extra.get("groups"), list(frame.columns)
    coded = [str(name) for name, kind in problem.kinds.items() if kind == "category"]
    roles = Roles(targets, weights, groups, tuple(match_names(coded, names)))
    if problem.classify and len(targets) > 1:
        raise InputError("A classifier takes one column as y.")

    def problem_of(sample: pl.DataFrame) -> Problem:
        answers = sample[targets[0]] if len(targets) == 1 else sample[list(targets)]
        rows = {"table": sample.drop(targets), "y": answers.to_numpy(), "target_names": targets}
        return replace(problem, **rows, weights=weights, groups=groups)  # type: ignore[arg-type]

    parts: Any = [LazyPartition(dask.delayed(Partition)(part)) for part in frame.to_delayed()]
    return LargeProblem(
        NAME, parts, Sampler(roles, sizing.sample_rows(len(names)), seed), problem_of
    )


def _with_columns(frame: Any, given: Any, role: str) -> tuple[Any, tuple[str, ...]]:
    """Return the frame with the given columns in it, and their names."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list) and names and all(isinstance(name, str) for name in names):
        return frame, tuple(match_names(names, list(frame.columns)))
    if not is_dask(given) or given.npartitions != frame.npartitions:
        raise InputError(
            f"With a Dask DataFrame, {role} must name a column, or be a Dask Series with the "
            "same partitions."
        )
    columns = (
        given if given.ndim == 2 else given.to_frame(role if given.name is None else given.name)
    )
    added = {str(name): columns[name] for name in columns.columns}
    return frame.assign(**added), tuple(added)
