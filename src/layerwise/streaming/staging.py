"""The two passes that make a large table ready for training on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from layerwise.model import Model
from layerwise.streaming import sizing
from layerwise.streaming.learner import Rows, ShardLearner
from layerwise.streaming.shards import Shard, write_shards
from layerwise.streaming.task import Draft, LargeProblem, class_totals
from layerwise.training.ensemble.fitting import Method, Wishes
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import LocalTeam, Team


def fit_large(problem: LargeProblem, wishes: Wishes, team: Any, method: Method) -> Model:
    if isinstance(team, LocalTeam):
        stage: Any = _staged
    else:
        from layerwise.cluster.staging import staged as stage
    with stage(problem, wishes, team) as (task, whole_team):
        return method(task, wishes, whole_team, wishes.seconds_left)


@contextmanager
def _staged(problem: LargeProblem, wishes: Wishes, team: LocalTeam) -> Iterator[tuple[Task, Team]]:
    """Yield the task, and a team that trains on all the rows. They are on disk until the end."""
    sampler, numbered = problem.sampler, list(enumerate(problem.parts))
    batches = (batch for number, part in numbered for batch in sampler.keyed(part, number))
    draft = Draft.of(problem, sampler.merged(batches), wishes)
    totals = []

    def encoded() -> Iterator[Shard]:
        for number, part in numbered:
            for shard in draft.encoder.shards(part, number):
                totals.append(class_totals(shard, draft.task.target))
                yield shard

    with sizing.scratch_folder() as folder:
        shards = write_shards(encoded(), draft.n_bytes, folder, wishes.seed)
        task, class_weights = draft.weighed(np.sum(totals, axis=0))
        rows = Rows(shards, class_weights, len(task.split.folds))
        yield task, replace(team, make_learner=partial(ShardLearner, rows))
