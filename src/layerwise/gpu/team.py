"""Training members on a PyTorch device: all those of a recipe at once, within a deadline."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch

from layerwise import limits
from layerwise.errors import InputError
from layerwise.gpu.devices import ON_CPU
from layerwise.gpu.stepper import BatchedStepper, Resident
from layerwise.kernels.threads import allowed_threads
from layerwise.training.ensemble import building
from layerwise.training.ensemble.member import (
    Job,
    Member,
    Outcome,
    RoundLearner,
    fold_of,
    starting_state,
)
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Watcher, resumed


@dataclass
class TorchTeam:
    device: torch.device
    n_jobs: int | None = None  # for validation, which stays on the compiled engine
    watchers: tuple[Watcher, ...] = ()
    finished: list[Outcome] = field(default_factory=list)
    _resident: tuple[Task, Resident] | None = None
    slots = 1  # recipes take turns

    def train(self, task: Task, jobs: list[Job], seconds: float = math.inf) -> list[Outcome]:
        deadline = time.perf_counter() + seconds
        for watcher in self.watchers:
            watcher.planned(task, jobs)
        waiting = [(sum(job.work(task) for job in group), group) for group in _groups(task, jobs)]
        waiting.sort(key=lambda pair: pair[0])
        members: dict[Job, Member] = {}
        try:
            with self._using_device():
                while waiting and (
                    time.perf_counter() < deadline or not (members or self.finished)
                ):
                    total = sum(work for work, _ in waiting)
                    work, group = waiting.pop()
                    learners = self._learners(task, group)
                    stepper = BatchedStepper(learners, self._rows_of(task))
                    allowance = (deadline - time.perf_counter()) * work / total
                    batch = [Member(learner.job, learner, allowance) for learner in learners]
                    members |= zip(group, batch, strict=True)
                    self._finish(batch, stepper)
        finally:
            outcomes = [members[job].outcome() for job in jobs if job in members]
            self.finished += outcomes
        return outcomes

    def _finish(self, batch: list[Member], stepper: BatchedStepper) -> None:
        while going := {n: member for n, member in enumerate(batch) if not member.state.ending}:
            schedules = {number: member.run.open_epoch() for number, member in going.items()}
            for number, loss in stepper.run_round(schedules, batch[0].run.keep_going).items():
                going[number].close_round(loss)
            for member in going.values():
                for watcher in self.watchers:
                    watcher.advanced(member)

    def _learners(self, task: Task, group: list[Job]) -> list[RoundLearner]:
        architecture = building.architecture_for(group[0].recipe, task.encoding, task.target)
        limits.check_network(architecture.n_parameters * len(group), 4)
        threads = allowed_threads(self.n_jobs)
        states = {job: resumed(job, self.watchers) or starting_state(task, job) for job in group}
        return [RoundLearner(task, job, state, threads) for job, state in states.items()]

    def _rows_of(self, task: Task) -> Resident:
        if self._resident is None or self._resident[0] is not task:
            self._resident = task, Resident.of(task.samples, self.device)
        return self._resident[1]

    @contextmanager
    def _using_device(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        torch.set_num_threads(allowed_threads(self.n_jobs))
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The rows and the networks do not fit in the memory of {self.device}. {ON_CPU}"
            ) from error
        finally:
            torch.set_num_threads(threads)


def _groups(task: Task, jobs: list[Job]) -> list[list[Job]]:
    """Jobs train together if their steps have the same shape. A tiny fold has smaller batches."""
    groups = defaultdict(list)
    for job in jobs:
        groups[job.recipe, min(job.recipe.batch_size, len(fold_of(task, job).training))].append(job)
    return list(groups.values())
