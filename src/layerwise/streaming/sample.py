"""A random sample of a table, drawn in one pass, that misses no class, level or extreme."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import polars as pl

from layerwise import limits
from layerwise.errors import InputError
from layerwise.streaming.batches import Part, joined

KEY = "\0key"  # a random number for each row, which is the same in every pass
WITNESSES = 2  # rows of each level: one seen only once is not learned


@dataclass(frozen=True)
class Roles:
    """The columns that are not plain inputs."""

    targets: tuple[str, ...]
    weights: str | None = None
    groups: str | None = None
    categories: tuple[str, ...] = ()  # as stated, though they may hold numbers


@dataclass(frozen=True)
class Sample:
    """The rows with the lowest keys, of the table and of each level. Two samples add up to one."""

    table: pl.DataFrame
    n_rows: int  # that can be learned from
    n_unlabelled: int
    crowded: frozenset[str] = frozenset()  # columns with too many levels to keep a row of each
    notes: list[tuple[int, list[str]]] = field(default_factory=list)  # by batch, with its length


@dataclass(frozen=True)
class Sampler:
    roles: Roles
    size: int
    seed: int

    def keyed(self, part: Part, number: int) -> Iterator[Sample]:
        """Yield each batch's usable rows, with their keys."""
        random = np.random.default_rng([self.seed, 2, number])
        for table, notes in part.batches():
            labelled = table.drop_nulls(self.roles.targets)
            rows = labelled.with_columns(pl.Series(KEY, random.random(len(labelled))))
            if name := self.roles.weights:
                weights = rows[name].cast(pl.Float64, strict=False)
                if len(bad := rows[name].filter(~(weights >= 0).fill_null(False))):
                    raise InputError(f"Row weights must be from 0 up, but {name!r} has {bad[0]!r}.")
                rows = rows.filter(weights > 0)
            yield Sample(rows, len(rows), len(table) - len(labelled), notes=[(len(table), notes)])

    def merged(self, samples: Iterable[Sample]) -> Sample:
        return reduce(self._add, samples, Sample(pl.DataFrame(), 0, 0))

    def bar(self, table: pl.DataFrame) -> float:
        """Return the highest key among the rows that were drawn by chance alone."""
        keys = table[KEY].to_numpy()
        return float(np.partition(keys, self.size)[self.size]) if len(keys) > self.size else 1.0

    def _add(self, first: Sample, second: Sample) -> Sample:
        both = Sample(
            first.table,
            first.n_rows + second.n_rows,
            first.n_unlabelled + second.n_unlabelled,
            first.crowded | second.crowded,
            first.notes + second.notes,
        )
        if second.table.is_empty():
            return both
        if first.table.is_empty():
            return self._thinned(replace(both, table=second.table), self.bar(second.table))
        new = self._thinned(replace(both, table=second.table), self.bar(first.table))
        table = joined([first.table, new.table])
        return self._thinned(replace(new, table=table), self.bar(table))

    def _thinned(self, sample: Sample, bar: float) -> Sample:
        table, roles = sample.table, self.roles
        coded = [
            name
            for name, dtype in table.schema.items()
            if name not in sample.crowded
            and (dtype == pl.String or name in (*roles.targets, *roles.categories))
        ]
        lowest = pl.col(KEY).bottom_k(WITNESSES)
        levels = {name: table.group_by(name).agg(lowest)[KEY] for name in coded}
        room, kept = self.size, []
        for name in sorted(levels, key=lambda name: len(levels[name])):
            is_target = name in roles.targets
            if len(levels[name]) <= (limits.MAX_CLASSES if is_target else room):
                room -= 0 if is_target else len(levels[name])
                kept.append(levels.pop(name).explode().to_numpy())
        keys = table[KEY].to_numpy()
        wanted = (keys <= bar) | np.isin(keys, np.concatenate([[], *kept]))
        for column in table.drop(KEY):
            if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime):
                gap = column.is_null().arg_max() if column.has_nulls() else None
                ends = column.arg_min(), column.arg_max(), gap
                wanted[[row for row in ends if row is not None]] = True
        return replace(sample, table=table.filter(wanted), crowded=sample.crowded | set(levels))
