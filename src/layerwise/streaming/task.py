"""A task that holds only a sample of its table, and the encoding of the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from layerwise.errors import InputError, collecting_notes, note
from layerwise.model import Classes, Values
from layerwise.model.evaluation import label_numbers
from layerwise.network.parameters import Array
from layerwise.streaming.batches import Notes, Part
from layerwise.streaming.sample import KEY, Sample, Sampler
from layerwise.streaming.shards import NO_FOLD, Shard
from layerwise.tables import answers
from layerwise.tables.encoding import Encoding
from layerwise.tables.reading.options import name_columns
from layerwise.training.ensemble import folds
from layerwise.training.ensemble.fitting import Wishes
from layerwise.training.ensemble.task import Problem, Task, encode_target, group_keys, prepare


@dataclass(frozen=True)
class LargeProblem:
    """A table in parts, and how the user's choices apply to some of its rows."""

    name: str
    parts: list[Part]
    sampler: Sampler
    problem_of: Callable[[pl.DataFrame], Problem]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Encoder:
    """Encodes any part as the sample was, and marks the rows that a fold must not train on."""

    sampler: Sampler
    encoding: Encoding
    target: Classes | Values
    by_twins: bool
    held: Array  # the sorted identities of held-out rows,
    holders: Array  # and their folds

    def shards(self, part: Part, number: int) -> Iterator[Shard]:
        roles = self.sampler.roles
        for table in (batch.table for batch in self.sampler.keyed(part, number) if batch.n_rows):
            with collecting_notes():  # the first pass has given them
                inputs = self.encoding.encode(table.drop(KEY, *roles.targets), notes=False)
                targets = self._targets(table[list(roles.targets)])
            weights = table[roles.weights].to_numpy() if roles.weights else np.ones(len(table))
            identities = self.identities(table, inputs)
            places = self.held.searchsorted(identities).clip(max=len(self.held) - 1)
            holders = np.where(self.held[places] == identities, self.holders[places], NO_FOLD)
            yield Shard(inputs, np.column_stack([targets, weights, holders]).astype(np.float32))

    def identities(self, table: pl.DataFrame, inputs: Array) -> Array:
        """Return a number that rows share if they must be held out together."""
        if name := self.sampler.roles.groups:
            return group_keys(table[name]).hash().to_numpy()
        return (
            folds.fingerprints(inputs) if self.by_twins else table[KEY].to_numpy().view(np.uint64)
        )

    def _targets(self, columns: pl.DataFrame) -> Array:
        if isinstance(self.target, Values):
            return encode_target(columns.to_numpy(), self.target)
        numbers = label_numbers(self.target, columns.to_series())
        if numbers.min() < 0:
            raise InputError(f"The target {columns.columns[0]!r} has too many classes to learn.")
        return numbers


@dataclass(frozen=True)
class Draft:
    """What the first pass yields: the sample as a task, and the means to encode the table."""

    task: Task
    encoder: Encoder
    class_weight: object

    @classmethod
    def of(cls, source: LargeProblem, sample: Sample, wishes: Wishes) -> Self:
        _give_notes(source, sample)
        table = sample.table.sort(KEY)
        problem = source.problem_of(table.drop(KEY))
        task = prepare(problem, wishes.preset, wishes.seed)
        used = [column.name for column in task.encoding.used if column.kind == "category"]
        if crowded := [name for name in used if name in sample.crowded]:
            note(f"There are very many levels in {name_columns(crowded)}: rare ones count as one.")

        # Rows that were kept for a rare level or an extreme value would tilt the scores.
        drawn = np.ones(len(task.samples.targets), bool)
        drawn[: len(table)] = table[KEY].to_numpy() <= source.sampler.bar(table)
        fair = [f._replace(halves=tuple(h[drawn[h]] for h in f.halves)) for f in task.split.folds]  # type: ignore[arg-type]
        task = replace(task, split=task.split._replace(folds=fair), n_rows=sample.n_rows)

        by_twins = not problem.validation and folds.twins_matter(
            sample.n_rows, task.encoding.variety
        )
        nothing = np.zeros(1, np.uint64), np.array([NO_FOLD])
        encoder = Encoder(source.sampler, task.encoding, task.target, by_twins, *nothing)
        if not problem.validation:
            identities = encoder.identities(table, task.samples.inputs)
            held = np.concatenate([identities[fold.held] for fold in fair])
            holders = np.repeat(np.arange(len(fair)), [len(fold.held) for fold in fair])
            encoder = replace(encoder, held=np.sort(held), holders=holders[held.argsort()])
        return cls(task, encoder, problem.class_weight)

    @property
    def n_bytes(self) -> int:
        inputs, targets, _ = self.task.samples
        return 4 * self.task.n_rows * (inputs.shape[1] + targets.shape[1] + 2)

    def weighed(self, totals: Array) -> tuple[Task, Array | None]:
        """Return the task with its class weights, and those, from the table's `class_totals`."""
        task = self.task
        if self.class_weight is None or not isinstance(task.target, Classes):
            return task, None if task.samples.weights is None else np.ones(1)
        labels = task.target.labels
        weighted = answers.with_class_weights(
            totals, self.class_weight, np.arange(len(labels)), labels
        )
        factors = np.maximum(np.asarray(weighted) / totals, 1e-12)
        weights = factors[task.samples.targets[:, 0].astype(np.intp)]
        weights *= 1 if task.row_weights is None else task.row_weights
        samples = task.samples._replace(weights=(weights / weights.mean()).astype(np.float32))
        return replace(task, samples=samples), factors


def class_totals(shard: Shard, target: Classes | Values) -> Array:
    if isinstance(target, Values):
        return np.zeros(0)
    return np.bincount(shard.answers[:, 0].astype(np.intp), shard.answers[:, 1], len(target.labels))


def _give_notes(source: LargeProblem, sample: Sample) -> None:
    notes, target = Notes(source.notes), source.sampler.roles.targets[0]
    for batch in sample.notes:
        notes.add(*batch)
    notes.give()
    if not sample.n_rows:
        raise InputError(f"{source.name}: no row has a weight and a value in column {target!r}.")
    if lost := sample.n_unlabelled:
        total = sum(length for length, _ in sample.notes)
        note(f"{source.name}: rows with no {target!r} were left out ({lost:,} of {total:,}).")
