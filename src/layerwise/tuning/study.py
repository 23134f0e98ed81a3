"""Optuna's record of the trials, in memory or in a file of JSON lines."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from layerwise.checkpoint import digest_of
from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Task

NAME = "layerwise"
EARLY_TRIALS = 16  # too few for the sampler to go by


@contextmanager
def open_study(path: PathLike | None, task: Task, seed: int) -> Iterator[optuna.Study]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield _study(path, task, seed)
    finally:
        optuna.logging.set_verbosity(verbosity)


def finished_trials(study: optuna.Study) -> dict[Recipe, float]:
    """Return the loss of each recipe that was not pruned."""
    trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    return {msgspec.convert(t.user_attrs["recipe"], Recipe): float(t.values[0]) for t in trials}


def _study(path: PathLike | None, task: Task, seed: int) -> optuna.Study:
    try:
        study = optuna.create_study(
            storage=None if path is None else _journal(Path(path)),
            pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=2),
            study_name=NAME,
            load_if_exists=True,
        )
        finished_trials(study)
    except (ValueError, KeyError, TypeError, AssertionError) as error:
        raise InputError(f"{path} is not a layerwise study, or is damaged.") from error
    digest = digest_of(task)
    if study.user_attrs.get("rows", digest) != digest:
        raise InputError(
            f"{path} is a study for other rows, options or another seed. Choose another name."
        )
    study.set_user_attr("rows", digest)
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        study.tell(trial.number, state=TrialState.FAIL)  # an earlier run ended before it did
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=EARLY_TRIALS,
            multivariate=True,
            constant_liar=True,
            seed=(seed + len(study.get_trials(deepcopy=False))) % 2**32,
        )
    return study


def _journal(path: Path) -> JournalStorage:
    """Optuna would append to any file, and cannot go on from a line that a crash cut short."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if json.loads(file.readline(1000))["study_name"] != NAME:
                raise ValueError("It is another program's study.")
        os.truncate(path, path.read_bytes().rindex(b"\n") + 1)
    # The default lock is a symbolic link, which Windows and some shared drives do not allow.
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
