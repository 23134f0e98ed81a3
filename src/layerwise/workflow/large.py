"""Opening a file that is too large for memory, to learn from it."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from layerwise.files import PathLike
from layerwise.streaming import sizing
from layerwise.streaming.sample import Roles, Sampler
from layerwise.streaming.table import open_table
from layerwise.streaming.task import LargeProblem
from layerwise.tables.reading import ReadOptions
from layerwise.training.ensemble.task import Problem
from layerwise.workflow.problems import Choices, check_target, problem_from
from layerwise.workflow.sources import Source, refuse_labels


@contextmanager
def open_problem(
    data: PathLike, choices: Choices, options: ReadOptions, seed: int
) -> Iterator[LargeProblem]:
    refuse_labels(data, choices.labels)
    if choices.time:
        raise sizing.refusal("--order-by", data, "Give the latest rows as --validation")
    with open_table(data, options) as table:
        conventions = table.excerpt.conventions
        excerpt = Source(table.name, table.excerpt.table)
        check_target(excerpt, choices)
        roles = Roles(
            tuple(dict.fromkeys(map(excerpt.find, choices.targets))),
            choices.weights and excerpt.find(choices.weights),
            choices.groups and excerpt.find(choices.groups),
            tuple(excerpt.find(n) for n, kind in choices.kinds.items() if kind == "category"),
        )

        def problem_of(sample: pl.DataFrame) -> Problem:
            return problem_from(Source(table.name, sample, conventions), choices, options)

        sampler = Sampler(roles, sizing.sample_rows(excerpt.table.width), seed)
        yield LargeProblem(table.name, [*table.parts], sampler, problem_of, tuple(table.notes))
