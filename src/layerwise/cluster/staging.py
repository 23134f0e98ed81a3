"""The two passes that make a large table ready for training, run where its parts lie."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from layerwise.cluster.averaging import AveragingLearner, Blocks
from layerwise.cluster.connection import results, submit, worker_threads
from layerwise.cluster.frames import LazyPartition
from layerwise.cluster.team import ClusterTeam
from layerwise.model import Classes, Values
from layerwise.network.parameters import Array
from layerwise.streaming.batches import Part
from layerwise.streaming.learner import Rows
from layerwise.streaming.sample import Sample, Sampler
from layerwise.streaming.shards import Shard
from layerwise.streaming.task import Draft, Encoder, LargeProblem, class_totals
from layerwise.training.ensemble.fitting import Wishes
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import LocalTeam, Team

FAN_IN = 4  # samples that are merged at a time
BLOCKS_PER_WORKER = 4
SHARD_ROWS = 65_536
UNEVEN = 7  # standard errors, by which no mean strays in a table that is in random order


class Census(NamedTuple):
    """Of one shard."""

    size: int
    means: Array
    squares: Array
    class_totals: Array


@contextmanager
def staged(problem: LargeProblem, wishes: Wishes, team: ClusterTeam) -> Iterator[tuple[Task, Team]]:
    """Yield the task, and a team that trains on all the rows. Only a sample of them comes here."""
    client, sampler = team.client, problem.sampler
    workers = [*worker_threads(client)]
    samples = _on_parts(client, partial(_sample, sampler), problem.parts)
    while len(samples) > 1:
        groups = (samples[start : start + FAN_IN] for start in range(0, len(samples), FAN_IN))
        samples = [submit(client, partial(_merge, sampler), *group) for group in groups]
    draft = Draft.of(problem, results(client, [samples.pop()])[0], wishes)

    def count(blocks: list[Any]) -> list[list[Census]]:
        return results(client, [submit(client, partial(_count, target), b) for b in blocks])

    target = draft.task.target
    blocks = _on_parts(client, partial(_encode, draft.encoder), problem.parts)
    censuses = count(blocks)
    shards = [census for block in censuses for census in block]
    if _is_ordered(shards):
        blocks = _shuffled(client, blocks, workers, wishes.seed)
        censuses = count(blocks)
    task, class_weights = draft.weighed(np.sum([shard.class_totals for shard in shards], axis=0))
    sizes = [sum(shard.size for shard in block) for block in censuses]
    rows = Rows(Blocks(client, blocks, sizes), class_weights, len(task.split.folds))
    try:
        # Members train side by side, so that workers are busy while one of them is averaged.
        yield task, LocalTeam(team.n_jobs, team.watchers, partial(AveragingLearner, rows))
    finally:
        if client.status == "running":
            client.cancel(blocks)


def _on_parts(client: Any, function: Callable[..., Any], parts: list[Part]) -> list[Any]:
    """A partition is computed where Dask puts it, and freed once the function is done with it."""
    lazy = [part.delayed for part in parts if isinstance(part, LazyPartition)]
    given = client.compute(lazy) if lazy else parts
    return [submit(client, partial(function, number), part) for number, part in enumerate(given)]


def _sample(sampler: Sampler, number: int, part: Part) -> Sample:
    return sampler.merged(sampler.keyed(part, number))


def _merge(sampler: Sampler, *samples: Sample) -> Sample:
    return sampler.merged(samples)


def _encode(encoder: Encoder, number: int, part: Part) -> list[Shard]:
    return list(encoder.shards(part, number))


def _count(target: Classes | Values, block: list[Shard]) -> list[Census]:
    censuses = []
    for shard in block:
        columns = shard.inputs, shard.answers[:, :-2]
        means = np.concatenate([x.mean(axis=0, dtype=float) for x in columns])
        squares = np.concatenate([np.einsum("rc,rc->c", x, x) / shard.size for x in columns])
        censuses.append(Census(shard.size, means, squares, class_totals(shard, target)))
    return censuses


def _is_ordered(shards: list[Census]) -> bool:
    """Averaging fails if workers hold different kinds of row, as in a table sorted by target."""
    sizes, means, squares, _ = map(np.array, zip(*shards, strict=True))
    mean = np.average(means, axis=0, weights=sizes)
    variance = np.maximum(np.average(squares, axis=0, weights=sizes) - mean**2, 1e-6)
    return bool((sizes[:, None] * (means - mean) ** 2 > UNEVEN**2 * variance).any())


def _shuffled(client: Any, blocks: list[Any], workers: list[str], seed: int) -> list[Any]:
    """Deal each block's rows among all the workers, which exchange them directly."""
    count = BLOCKS_PER_WORKER * len(workers)
    dealt = [submit(client, partial(_deal, count, [seed, 4, n]), b) for n, b in enumerate(blocks)]
    return [
        submit(
            client,
            partial(_join, [seed, 5, hand]),
            *(submit(client, itemgetter(hand), hands) for hands in dealt),
            workers=workers[hand % len(workers)],
            allow_other_workers=True,
        )
        for hand in range(count)
    ]


def _deal(count: int, seed: list[int], block: list[Shard]) -> list[list[Shard]]:
    hands: list[list[Shard]] = [[] for _ in range(count)]
    random = np.random.default_rng(seed)
    for shard in block:
        for hand, share in zip(hands, shard.dealt(count, random), strict=True):
            hand.append(share)
    return hands


def _join(seed: list[int], *hands: list[Shard]) -> list[Shard]:
    whole = Shard.joined([shard for hand in hands for shard in hand])
    return (
        list(whole.dealt(-(-whole.size // SHARD_ROWS), np.random.default_rng(seed)))
        if whole.size
        else []
    )
