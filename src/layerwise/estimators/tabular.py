"""TabularClassifier and TabularRegressor: a raw table in, the best model that we can make out."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state

from layerwise import settings as rules
from layerwise.cluster import frames
from layerwise.errors import InputError
from layerwise.estimators.front import Front
from layerwise.estimators.mlp.arrays import as_target
from layerwise.files import PathLike, check_output
from layerwise.hardware import Hardware
from layerwise.model import Classes, Model, Summary
from layerwise.network.parameters import Array
from layerwise.streaming.staging import fit_large
from layerwise.training.ensemble import thresholds
from layerwise.training.ensemble.fitting import Method, Wishes, fit_table, fit_task
from layerwise.training.ensemble.recipes import PRESETS
from layerwise.training.ensemble.task import Problem
from layerwise.tuning.method import Tuning

RULES = {
    "preset": rules.one_of(*PRESETS),
    "max_time": rules.NONE | rules.POSITIVE,
    "kinds": rules.NONE | rules.Rule("a dict", lambda x: isinstance(x, dict)),
    "random_state": rules.SEED,
    "n_jobs": rules.NONE | rules.INTEGER,
    "device": rules.NONE | rules.Rule("a name such as 'cuda'", lambda x: isinstance(x, str)),
}


@dataclass(eq=False, repr=False)
class BaseTabular(Front):
    preset: str = "default"
    _: KW_ONLY
    max_time: float | None = None
    kinds: dict[str, str] | None = None
    random_state: Any = None
    n_jobs: int | None = None
    device: str | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        scheduler: Any = None,
    ) -> Self:
        """Train on a pandas, Polars, Arrow or Dask table, or an array.

        Rows are held out at random, or by whole `groups`, or the latest by `time`, or as `X_val`
        and `y_val`. `sample_weight`, `groups` and `time` each take an array or a column's name.
        `scheduler` is a Dask scheduler's address, or a client, whose workers do the training.
        """
        problem = self._problem(X, y, sample_weight, groups, time, X_val, y_val)
        return self._fit(problem, self._wishes(), scheduler, fit_task)

    def tune(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        seconds: float,
        study: PathLike | None = None,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        scheduler: Any = None,
    ) -> Self:
        """Fit an ensemble of the best recipes that a search of `seconds` finds.

        `study` names a file that keeps the trials, so that a later call goes on from them. The
        other arguments are those of `fit`.
        """
        problem = self._problem(X, y, sample_weight, groups, time, X_val, y_val)
        if not (rules.POSITIVE.accepts(seconds) and seconds <= (self.max_time or math.inf)):
            raise InputError(f"seconds must be above 0, and within any max_time, not {seconds!r}.")
        if study is not None:
            check_output(study)
        return self._fit(
            problem, replace(self._wishes(), seconds=seconds), scheduler, Tuning(study)
        )

    def _fit(self, problem: Problem, wishes: Wishes, scheduler: Any, method: Method) -> Self:
        if lazy := frames.is_dask(problem.table):
            if self.device not in (None, "cpu"):
                raise InputError("device= needs the whole table in memory, not a Dask DataFrame.")
            scheduler = frames.current_client() if scheduler is None else scheduler
        with Hardware(self.n_jobs, self.device, scheduler).open_team() as team:
            if lazy:
                model = fit_large(frames.large_problem(problem, wishes.seed), wishes, team, method)
            else:
                model = fit_table(problem, wishes, team, method)
        self._set_model(model)
        return self

    @property
    def summary_(self) -> Summary | None:
        """Scores on held-out rows, beside those of a constant and a linear model."""
        return self.model_.summary

    def predict(self, X: Any) -> Array:
        if frames.is_dask(X):
            return frames.by_partition(self.predict, X)
        estimates = self._estimates(X)
        return self._model.target.predictions(estimates)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, the scores follow scikit-learn's diagram."""
        shown: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in shown and self.__sklearn_is_fitted__() and self.summary_:
            shown["text/html"] += self.summary_._repr_html_()
        return shown

    def _estimates(self, X: Any) -> Array:
        model = self.model_
        try:
            rows = model.encode(X)
        except InputError as error:  # scikit-learn's wording names the estimator
            raise InputError(
                str(error).replace("the model is", f"{type(self).__name__} is")
            ) from None
        return model.estimates(rows, self.n_jobs)

    def _problem(
        self, X: Any, y: Any, weights: Any, groups: Any, time: Any, X_val: Any, y_val: Any
    ) -> Problem:
        self._forget()
        rules.check_settings(self, RULES)
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val must be given together.")
        given: Any = getattr(y, "columns", [getattr(y, "name", None)])
        names = tuple(given) if all(isinstance(name, str) and name for name in given) else None
        validation = None if X_val is None else (X_val, self._target(y_val))
        classify = isinstance(self, ClassifierMixin)
        answers = y if frames.is_dask(X) else self._target(y)
        return Problem(
            X, answers, classify, names, weights, groups, time, validation, self.kinds or {}
        )

    def _target(self, y: Any) -> Array:
        return as_target(y, None, self)

    def _wishes(self) -> Wishes:
        given = self.random_state
        seed = given if rules.INTEGER.accepts(given) else check_random_state(given).randint(2**31)
        return Wishes(int(seed), self.preset, self.max_time or math.inf)


@dataclass(eq=False, repr=False)
class TabularClassifier(ClassifierMixin, BaseTabular):
    """An ensemble of networks that predicts a class from a raw table, with no setting needed.

    Args:
        preset: "fast", "default" or "best".
        max_time: Seconds. Training is shortened to fit.
        kinds: Overrides guesses: a column's name to "number", "category", "date" or "ignored".
        class_weight: "balanced", or a dict from labels to weights.
        threshold: For two classes, when to predict the rarer: a probability, "f1", or a goal
            such as "recall=0.9" or "precision=0.8".
        random_state: The same seed gives the same model, on any number of threads.
        n_jobs: Threads; by default, all that are allowed.
        device: "cuda" trains on a GPU, through PyTorch. The model predicts without either.
    """

    _: KW_ONLY
    class_weight: Any = None
    threshold: float | str | None = None

    def predict_proba(self, X: Any) -> Array:
        """Return each row's calibrated probability for each of `classes_`."""
        if frames.is_dask(X):
            return frames.by_partition(self.predict_proba, X)
        return self._estimates(X)

    def set_threshold(self, threshold: float | str) -> Self:
        """Change `threshold` on the fitted model, without training again."""
        self._set_model(thresholds.rethreshold(self.model_, threshold))
        self.threshold = threshold
        return self

    def _problem(self, *given: Any) -> Problem:
        rules.check_settings(self, {"class_weight": rules.CLASS_WEIGHT})
        return replace(super()._problem(*given), class_weight=self.class_weight)

    def _target(self, y: Any) -> Array:
        if (labels := super()._target(y)).ndim > 1:
            raise InputError(f"y has {labels.shape[1]} columns. For multilabel, use MLPClassifier.")
        return labels

    def _wishes(self) -> Wishes:
        return replace(super()._wishes(), threshold=self.threshold)

    def _set_model(self, model: Model) -> None:
        if not isinstance(model.target, Classes):
            raise InputError("The model does not predict classes.")
        super()._set_model(model)
        self.classes_, self.threshold_ = model.target.labels, model.target.threshold


@dataclass(eq=False, repr=False)
class TabularRegressor(RegressorMixin, BaseTabular):
    """An ensemble of networks that predicts one or more numbers from a raw table.

    Args:
        preset: "fast", "default" or "best".
        max_time: Seconds. Training is shortened to fit.
        kinds: Overrides guesses: a column's name to "number", "category", "date" or "ignored".
        random_state: The same seed gives the same model, on any number of threads.
        n_jobs: Threads; by default, all that are allowed.
        device: "cuda" trains on a GPU, through PyTorch. The model predicts without either.
    """

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Return bounds that hold that share of true values: (rows, 2) or (rows, targets, 2)."""
        if frames.is_dask(X):
            return frames.by_partition(partial(self.predict_interval, level=level), X)
        values = self._estimates(X)
        bounds = self._model.target.intervals(values, level)  # type: ignore[union-attr]
        return bounds[:, 0] if bounds.shape[1] == 1 else bounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
