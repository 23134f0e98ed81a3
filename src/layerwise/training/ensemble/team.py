"""Training members side by side on this machine's cores, within a deadline."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Protocol

from layerwise import limits
from layerwise.kernels.threads import allowed_threads, run_all
from layerwise.training.ensemble import building
from layerwise.training.ensemble.member import (
    Job,
    Member,
    MemberState,
    Outcome,
    RoundLearner,
    starting_state,
)
from layerwise.training.ensemble.task import Task


class Team(Protocol):
    finished: list[Outcome]  # of all calls so far, with the best of those that Ctrl-C cut short

    @property
    def slots(self) -> int:
        """How many networks of different recipes train at once."""

    def train(self, task: Task, jobs: list[Job], seconds: float) -> list[Outcome]:
        """Return the jobs' outcomes, in order. Short of time, later jobs may be left out."""


class Watcher:
    """Told how training goes, from any thread. This one does nothing with it."""

    def planned(self, task: Task, jobs: list[Job]) -> None:
        """These jobs are about to be trained."""

    def resume(self, job: Job) -> MemberState | None:
        """Return the state that the job reached in an earlier run, if any."""
        return None

    def advanced(self, member: Member) -> None:
        """The member has finished a round."""


def resumed(job: Job, watchers: tuple[Watcher, ...]) -> MemberState | None:
    return next(filter(None, (watcher.resume(job) for watcher in watchers)), None)


def allowance(job: Job, waiting: dict[Job, int], seconds: float, slots: int) -> float:
    """Share the time that is left among the waiting jobs, by their work."""
    return seconds * min(1, slots * waiting[job] / sum(waiting.values()))


@dataclass
class LocalTeam:
    n_jobs: int | None = None
    watchers: tuple[Watcher, ...] = ()
    make_learner: Callable[[Task, Job, MemberState, int], RoundLearner] = RoundLearner
    finished: list[Outcome] = field(default_factory=list)

    @property
    def slots(self) -> int:
        return allowed_threads(self.n_jobs)

    def train(self, task: Task, jobs: list[Job], seconds: float = math.inf) -> list[Outcome]:
        threads, deadline = self.slots, time.perf_counter() + seconds
        sizes = [
            building.architecture_for(j.recipe, task.encoding, task.target).n_parameters
            for j in jobs
        ]
        limits.check_network(max(sizes, default=0) * min(threads, len(jobs)), 4)
        for watcher in self.watchers:
            watcher.planned(task, jobs)
        waiting = {job: job.work(task) for job in jobs}
        running: dict[Job, tuple[Member, Lock]] = {}
        done: dict[Job, Outcome] = {}
        stop: list[bool] = []

        def train_member(job: Job) -> None:
            left = deadline - time.perf_counter()
            share = allowance(job, waiting.copy(), left, threads)
            del waiting[job]
            if stop or (left <= 0 and (done or running or self.finished)):
                return
            state = resumed(job, self.watchers) or starting_state(task, job)
            # Spare cores help within a network only where that cannot change its result.
            inner = max(1, threads // len(jobs)) if job.recipe.learned_inputs else 1
            member = Member(job, self.make_learner(task, job, state, inner), share)
            running[job] = member, (busy := Lock())
            with busy:
                while state.ending is None and not stop:
                    member.train_round()
                    for watcher in () if stop else self.watchers:
                        watcher.advanced(member)
                done[job] = member.outcome()
                del running[job]

        try:
            run_all(train_member, sorted(jobs, key=lambda job: -waiting[job]), threads)
        except BaseException:
            stop.append(True)
            cut_short = running.copy()
            for member, _ in cut_short.values():
                member.run.interrupted = True
            for job, (member, busy) in cut_short.items():
                with busy:
                    done[job] = member.outcome()
            raise
        finally:
            outcomes = [done[job] for job in jobs if job in done]
            self.finished += outcomes
        return outcomes
