"""How training goes, on standard error: a bar in a terminal, and a few lines in a log."""

import time
from typing import Self

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from layerwise.cli import display
from layerwise.training.ensemble.fitting import Wishes
from layerwise.training.ensemble.member import Job, Member
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Watcher

LOG_SECONDS = 10
ROOM_FOR_LOSSES = 80  # columns of the terminal


class ProgressDisplay(Watcher):
    def __init__(self) -> None:
        screen = display.console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[losses]}" if screen.width >= ROOM_FOR_LOSSES else ""),
            console=screen,
            transient=True,
            disable=not screen.is_terminal,
        )
        self._line = self._bar.add_task("Preparing", total=None, losses="")
        self._work: dict[Job, int] = {}
        self._done: dict[Job, float] = {}
        self._next_log = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def planned(self, task: Task, jobs: list[Job]) -> None:
        if not self._work:
            display.show_columns(task.encoding, stderr=True)
        self._work, self._done = {job: job.work(task) for job in jobs}, dict.fromkeys(jobs, 0.0)
        self._bar.update(
            self._line, description=f"Training {len(jobs)} networks", total=1, completed=0
        )

    def advanced(self, member: Member) -> None:
        state = member.state
        self._done[member.job] = self._work.get(member.job, 0) * (
            1 if state.ending else state.fraction
        )
        losses = f"loss {state.progress.losses[-1]:.4f}"
        losses += "".join(
            f", validation {loss:.4f}" for loss in state.progress.validation_losses[-1:]
        )
        share = sum(self._done.values()) / sum(self._work.values())
        self._bar.update(self._line, completed=share, losses=losses)
        if self._bar.disable and time.perf_counter() > self._next_log:
            self._next_log = time.perf_counter() + LOG_SECONDS
            display.say(f"Training {len(self._work)} networks: {share:.0%}, {losses}", stderr=True)


class TuningLog(Watcher):
    """Tuning trains networks a few at a time, so the clock is the measure of its progress."""

    def __init__(self, wishes: Wishes) -> None:
        self._wishes, self._next_log = wishes, 0.0
        self._recipes: set[str] = set()

    def planned(self, task: Task, jobs: list[Job]) -> None:
        if not self._recipes:
            display.show_columns(task.encoding, stderr=True)
        self._recipes |= {job.recipe.name for job in jobs}
        if (spent := time.perf_counter() - self._wishes.began) > self._next_log:
            self._next_log = spent + max(LOG_SECONDS / 2, self._wishes.seconds / 50)
            clock = f"{spent:.0f} of {self._wishes.seconds:g} s"
            display.say(f"Tuning: {clock}, {len(self._recipes)} recipes tried", stderr=True)
