"""Tuning as a way from a task to a model, in place of the race among the default recipes."""

import dataclasses
import math
from dataclasses import dataclass

from layerwise.errors import InputError, note, require
from layerwise.files import PathLike
from layerwise.model import Model
from layerwise.training.ensemble.combine import combine
from layerwise.training.ensemble.fitting import Interrupted, Wishes
from layerwise.training.ensemble.recipes import LINEAR, preset_for, recipes_for
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.team import Team
from layerwise.training.ensemble.thresholds import check_goal
from layerwise.tuning.bench import Bench
from layerwise.tuning.verdict import for_tuning, verdict


@dataclass(frozen=True)
class Tuning:
    study: PathLike | None = None

    def __post_init__(self) -> None:
        require("optuna", "tune", "Tuning")

    def __call__(self, task: Task, wishes: Wishes, team: Team, seconds: float) -> Model:
        from layerwise.tuning.search import Search
        from layerwise.tuning.study import open_study

        if not math.isfinite(seconds):
            raise InputError("Tuning needs a time limit.")
        check_goal(wishes.threshold, task.target)
        preset = preset_for(wishes.preset, task.encoding, task.n_rows)
        recipes = recipes_for(task.encoding, task.n_rows, task.classify, preset)
        cut, n_searched = for_tuning(task)
        bench = Bench(cut, team, wishes.seed, seconds)

        def best_model() -> Model:
            finalists = search.finalists()
            finished = [recipe for recipe in finalists if bench.is_usable(recipe)]
            if not any(recipe.name != LINEAR for recipe in finished):
                finished = [recipe for recipe in bench.outcomes if bench.is_usable(recipe)]
            if any(recipe.name != LINEAR for recipe in finished):
                outcomes = [outcome for recipe in finished for outcome in bench.outcomes[recipe]]
                return verdict(cut, outcomes, n_searched, wishes.threshold)
            note("Tuning ended before any trial was trained on every fold, so scores may flatter.")
            tried = [bench.outcomes[r] for r in (*finalists, *bench.outcomes) if bench.outcomes[r]]
            split = cut.split._replace(wording=task.split.wording)
            return combine(dataclasses.replace(cut, split=split), tried[0], wishes.threshold)

        with open_study(self.study, cut, wishes.seed) as study:
            search = Search(study, bench, recipes, n_searched)
            try:
                search.run()
            except KeyboardInterrupt:
                if not any(bench.outcomes.values()):
                    raise
                raise Interrupted(best_model()) from None
        return best_model()
