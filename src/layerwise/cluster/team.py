"""Training each member on one worker, with the result that it would have had here."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from layerwise.cluster.connection import distributed, explaining_losses, wait, worker_threads
from layerwise.training.ensemble.member import (
    Job,
    Member,
    MemberState,
    Outcome,
    RoundLearner,
    starting_state,
)
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Watcher, allowance, resumed

SPELL_SECONDS = 3.0  # a member reports back this often, which is all that a lost worker costs


def train_for_a_spell(
    task: Task, job: Job, state: MemberState | None, seconds: float, spent: float
) -> tuple[MemberState, float]:
    """Return the member's state, and the seconds that it has had so far."""
    began = time.perf_counter()
    learner = RoundLearner(task, job, state or starting_state(task, job))
    member = Member(job, learner, seconds, spent)
    while member.state.ending is None:
        member.train_round()
        if time.perf_counter() - began > SPELL_SECONDS:
            break
    return member.state, spent + time.perf_counter() - began


@dataclass
class ClusterTeam:
    client: Any
    n_jobs: int | None = None
    watchers: tuple[Watcher, ...] = ()
    finished: list[Outcome] = field(default_factory=list)
    _sent: tuple[Task, Any] | None = None

    @property
    def slots(self) -> int:
        return sum(worker_threads(self.client).values())

    def train(self, task: Task, jobs: list[Job], seconds: float = math.inf) -> list[Outcome]:
        deadline, slots = time.perf_counter() + seconds, self.slots
        for watcher in self.watchers:
            watcher.planned(task, jobs)
        waiting = {job: job.work(task) for job in jobs}
        running: dict[Any, tuple[Job, MemberState | None, float, float]] = {}
        places: dict[Any, str] = {}
        latest: dict[Job, Outcome] = {}

        def submit(*spell: Any) -> None:
            # Left to itself, Dask queues the members on the one worker that holds the table.
            threads, shared = worker_threads(self.client), self._shared(task)
            busy = Counter(places[future.key] for future in running)
            worker = max(threads, key=lambda name: threads[name] - busy[name])
            placing = {"workers": [worker], "allow_other_workers": True}
            future = self.client.submit(train_for_a_spell, shared, *spell, pure=False, **placing)
            running[future], places[future.key] = spell, worker

        try:
            while waiting or running:
                while waiting and len(running) < slots:
                    job = max(waiting, key=waiting.__getitem__)
                    left = deadline - time.perf_counter()
                    if left > 0 or not (latest or running or self.finished):
                        share = allowance(job, waiting, left, slots)
                        submit(job, resumed(job, self.watchers), share, 0.0)
                    del waiting[job]
                wait(self.client, [*running], any if running else all)
                for future in [future for future in running if future.done()]:
                    job, state, share, spent = running.pop(future)
                    with explaining_losses():
                        try:
                            state, spent = future.result()
                        except distributed.CancelledError:  # the table died with its worker
                            submit(job, state, share, spent)
                            continue
                    if state.ending is None:
                        submit(job, state, share, spent)
                    member = Member(job, RoundLearner(task, job, state))
                    latest[job] = member.outcome()
                    for watcher in self.watchers:
                        watcher.advanced(member)
        finally:
            outcomes = [latest[job] for job in jobs if job in latest]
            self.finished += outcomes
        return outcomes

    def _shared(self, task: Task) -> Any:
        """Send the table once, and again if the workers that had it are gone."""
        if not (self._sent and self._sent[0] is task and self._sent[1].status == "finished"):
            self._sent = task, self.client.scatter([task], hash=False, direct=False)[0]
        return self._sent[1]
