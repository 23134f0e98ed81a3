"""Keeping the members' states in a file, so that a long run can resume to the same result."""

import copy
import hashlib
import time
from pathlib import Path
from threading import Lock

import msgspec
import numpy as np

from layerwise import storage
from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.training.ensemble.member import Job, Member, MemberState
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Watcher

KIND = "checkpoint"
FIRST_SAVE = 2.0  # seconds
WORK_PER_SAVE = 30  # saving takes at most one part in this many of the time


class _Record(msgspec.Struct):
    kind: str
    version: int
    rows_digest: str = ""
    states: list[tuple[Job, MemberState]] = []


def digest_of(task: Task, options: bytes = b"") -> str:
    """Identify a task's rows and folds, so that work on another is not taken up by mistake."""
    digest = hashlib.sha256(options)
    for array in (*task.samples, *(fold.held for fold in task.split.folds)):
        digest.update(np.ascontiguousarray(0 if array is None else array).data)
    return digest.hexdigest()


class Checkpoint(Watcher):
    def __init__(self, path: PathLike) -> None:
        self.path, self._record = Path(path), _Record(KIND, storage.FORMAT_VERSION)
        if self.path.exists():
            self._record = storage.read_record(path, lambda _: _Record)
            if self._record.kind != KIND:
                raise InputError(f"{path} is a model, not a checkpoint. Choose another name.")
        self._states, self._identified = dict(self._record.states), False
        self._lock, self._due = Lock(), time.perf_counter() + FIRST_SAVE

    def planned(self, task: Task, jobs: list[Job]) -> None:
        """The rows and the first jobs identify a run. Later jobs follow from them."""
        if self._identified:
            return
        digest = digest_of(task, msgspec.json.encode(jobs))
        if self._record.rows_digest not in ("", digest):
            raise InputError(
                f"{self.path} is a checkpoint for other rows or options. Remove it to start again."
            )
        self._record.rows_digest, self._identified = digest, True

    def resume(self, job: Job) -> MemberState | None:
        return copy.deepcopy(self._states.get(job))

    def advanced(self, member: Member) -> None:
        self._states[member.job] = member.snapshot()
        if time.perf_counter() > self._due:
            self.save()

    def save(self) -> None:
        with self._lock:
            began = time.perf_counter()
            self._record.states = list(self._states.copy().items())
            storage.write_record(self._record, self.path)
            self._due = began + max(FIRST_SAVE, WORK_PER_SAVE * (time.perf_counter() - began))
