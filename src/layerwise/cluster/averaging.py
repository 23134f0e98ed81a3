"""One network on many workers: each steps on its own rows, and the results are averaged."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from layerwise.cluster.connection import results, submit, wait
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.solver import SolverState
from layerwise.streaming.learner import ShardLearner, Walk
from layerwise.streaming.shards import Shard

LOCAL_STEPS = 1000  # at most, on each worker between two averagings

log = logging.getLogger("layerwise.cluster")


@dataclass(frozen=True)
class Leg:
    """One worker's steps between two averagings."""

    walk: Walk
    architecture: Architecture
    numbers: Array  # the weights, then each of the optimizer's moments
    steps_before: int
    dropout_key: int
    start: int
    schedule: Array


def take_leg(leg: Leg, *blocks: list[Shard]) -> tuple[Array, float, float]:
    """Return the new numbers, the mean loss and the seconds taken."""
    began = time.perf_counter()
    parts = [Parameters(leg.architecture, leg.numbers.dtype) for _ in leg.numbers]
    for part, numbers in zip(parts, leg.numbers, strict=True):
        part.flat[:] = numbers
    state = SolverState(parts[1:], leg.steps_before, leg.dropout_key)
    shards = [shard for block in blocks for shard in block]
    loss = leg.walk.take(shards, leg.start, parts[0], state, leg.schedule)
    return np.stack([part.flat for part in parts]), loss, time.perf_counter() - began


class Blocks:
    """Encoded rows that lie on the workers, as futures of lists of shards."""

    def __init__(self, client: Any, futures: list[Any], sizes: list[int]) -> None:
        self.client = client
        self.sizes = {future: size for future, size in zip(futures, sizes, strict=True) if size}

    def by_worker(self) -> list[list[Any]]:
        """Ask anew each time: a lost worker's blocks are computed again on the others."""
        wait(self.client, [*self.sizes])
        homes = self.client.who_has([*self.sizes])
        groups: dict[str, list[Any]] = defaultdict(list)
        for future in self.sizes:
            holders = sorted(homes.get(future.key) or [""])
            groups[min(holders, key=lambda worker: len(groups.get(worker, ())))].append(future)
        return list(groups.values())


class AveragingLearner(ShardLearner):
    """A round's steps are shared among the workers, in proportion to the rows that they hold."""

    def take_steps(self, start: int, schedule: Array, keep_going: Callable[[], bool]) -> float:
        groups = self.shards.by_worker()
        rows = np.array([sum(self.shards.sizes[future] for future in group) for group in groups])
        shares = rows / rows.sum()
        losses = []
        for stretch in np.array_split(
            schedule, np.ceil(len(schedule) * shares.max() / LOCAL_STEPS)
        ):
            losses.append(self._average(groups, shares, start, stretch))
            start += len(stretch)
            if not keep_going():
                break
        return float(np.mean(losses))

    def _average(self, groups: list[list[Any]], shares: Array, start: int, stretch: Array) -> float:
        began, client, solver = time.perf_counter(), self.shards.client, self.state.solver
        parts = [self.parameters, *solver.moments]
        numbers = np.stack([part.flat for part in parts])
        futures, counts = [], []
        for index, (group, share) in enumerate(zip(groups, shares, strict=True)):
            first, last = (int(share * step) for step in (start, start + len(stretch)))
            counts.append(max(1, last - first))
            places = (np.arange(counts[-1]) + 0.5) * len(stretch) // counts[-1]
            leg = Leg(
                replace(self.walk, seed=self.walk.seed + index * 2**32),
                self.parameters.architecture,
                numbers,
                solver.steps,
                solver.dropout_key + index * 2**32,
                first,
                stretch[places.astype(np.intp)],
            )
            futures.append(submit(client, partial(take_leg, leg), *group))
        found, losses, seconds = zip(*results(client, futures), strict=True)
        for part, mean in zip(parts, np.average(found, axis=0, weights=counts), strict=True):
            part.flat[:] = mean
        solver.steps += max(counts)
        measures = {
            "workers": len(groups),
            "steps": sum(counts),
            "bytes": 2 * numbers.nbytes * len(groups),
            "working": sum(seconds),
            "seconds": time.perf_counter() - began,
        }
        log.debug("Averaged: %s", measures)
        return float(np.average(losses, weights=counts))
