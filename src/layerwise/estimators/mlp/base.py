"""Fitting and the fitted attributes, as far as they are the same for both estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state

from layerwise import limits
from layerwise.errors import DivergenceError, InputError
from layerwise.estimators.mlp.arrays import as_matrix, as_target
from layerwise.estimators.mlp.fitted import FittedNetwork
from layerwise.estimators.mlp.options import OUR_NAMES, hidden_sizes
from layerwise.estimators.mlp.verdict import warn_if_poor
from layerwise.kernels.extents import extents_of
from layerwise.kernels.stepper import Objective
from layerwise.model import Classes, Model, Values
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, glorot
from layerwise.network.samples import Samples
from layerwise.tables.answers import checked_weights
from layerwise.training import lbfgs, scaling
from layerwise.training.learner import LocalLearner, Subset
from layerwise.training.loop import Run
from layerwise.training.shuffling import RandomSnapshot, Shuffler
from layerwise.training.state import TrainingState

# With fewer rows, a first batch cannot tell a small column from a quiet stretch of a normal one.
ROWS_TO_TELL_SCALE = 20


class BaseMLP(FittedNetwork):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train from new weights or, with `warm_start`, go on from where training stopped.

        `X_val` and `y_val` are scored after each epoch. With `early_stopping` they take the place
        of rows held out from X.
        """
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val must be given together.")
        if not self.warm_start:
            self._forget()
        own = None if X_val is None else (X_val, y_val, sample_weight_val)
        return self._fit(X, y, sample_weight, own_validation=own)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_target(
        self, y: Array, weights: Array | None, dtype: Any, **known: Any
    ) -> Classes | Values:
        raise NotImplementedError

    def _samples(self, X: Any, y: Array, weights: Array | None, target: Any, role: str) -> Samples:
        """Encode y for the network. The role is "fit", "warm", "partial" or "validation"."""
        raise NotImplementedError

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        raise NotImplementedError

    def _strata(self, samples: Samples, target: Any) -> Array | None:
        """Return each row's class, if it has one."""
        return None

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        incremental: bool = False,
        own_validation: tuple[Any, Any, Any] | None = None,
        **known: Any,
    ) -> Self:
        self._check_options(incremental)
        model = self.model_ if self.__sklearn_is_fitted__() else None
        X, inputs = as_matrix(X, model.inputs if model else None, self)
        X = X.astype(model.members[0].dtype, copy=False) if model else X
        y, weights = as_target(y, X.shape[0], self), checked_weights(sample_weight, X.shape[0])
        target = model.target if model else self._new_target(y, weights, X.dtype, **known)
        role = "partial" if incremental else "warm" if model else "fit"
        samples = _weighing_something(self._samples(X, y, weights, target, role))
        extents = extents_of(samples.inputs, self.n_jobs)
        if not np.isfinite(extents.mean_square).all():
            inputs.refuse_non_finite(X)

        architecture = self._architecture(inputs.n_columns, target)
        if model:
            _refuse_changes(model.members[0].architecture, architecture)
            state, random = self._state, None
        else:
            limits.check_network(architecture.n_parameters, X.dtype.itemsize)
            random = check_random_state(self.random_state)
            gain = 2 if OUR_NAMES.get(self.activation, self.activation) == "sigmoid" else 6
            parameters = glorot(architecture, X.dtype, random, gain)
            far = scaling.inputs_are_far_from_unit_scale(extents, not isinstance(X, np.ndarray))
            needed = self._standardises(far, len(y), incremental)
            standardiser = scaling.standardiser(samples.inputs, extents) if needed else None
            model = Model(inputs, (parameters,), target, standardiser)
        if (
            model.scaling is not None
            and model.scaling.shift.any()
            and not isinstance(X, np.ndarray)
        ):
            raise InputError("This model centres its inputs, so it cannot go on with sparse ones.")

        training, validation, split = Subset(samples), None, None
        if own_validation:
            validation = Subset(self._validation_samples(model, *own_validation))
        elif self.early_stopping:
            if random is None:
                split = state.split or state.shuffler.origin
            else:
                split = RandomSnapshot.of(random)
            training, validation = self._hold_out(samples, target, random or split.generator())
        if random is not None:
            shuffler = Shuffler(RandomSnapshot.of(random))
            state = TrainingState(model.members[0], shuffler)
            state.solver.dropout_key = int(
                shuffler.origin.keys[:8].sum() + shuffler.origin.position
            )
        state.split = split or state.split
        run = self._train(model, state, training, validation, incremental)
        if not incremental:
            watched = validation if validation and self.early_stopping else training
            warn_if_poor(run, watched, state.last_loss or 0.0, self.solver == "lbfgs")
        return self

    def _standardises(self, far_from_unit_scale: bool, n_rows: int, incremental: bool) -> bool:
        if self.standardize != "auto":
            return bool(self.standardize)
        return far_from_unit_scale and not (incremental and n_rows < ROWS_TO_TELL_SCALE)

    def _architecture(self, n_columns: int, target: Classes | Values) -> Architecture:
        hidden = hidden_sizes(self.hidden_layer_sizes)
        output, loss, parameter = self._output_and_loss(target)
        activations = (*[OUR_NAMES.get(self.activation, self.activation)] * len(hidden), output)
        return Architecture((n_columns, *hidden, target.n_outputs), activations, loss, parameter)

    def _validation_samples(self, model: Model, X: Any, y: Any, sample_weight: Any) -> Samples:
        X, _ = as_matrix(X, model.inputs, self)
        model.inputs.refuse_non_finite(X, "X_val")
        y, weights = as_target(y, X.shape[0], self), checked_weights(sample_weight, X.shape[0])
        X = X.astype(model.members[0].dtype, copy=False)
        return self._samples(X, y, weights, model.target, "validation")

    def _hold_out(
        self, samples: Samples, target: Any, random: np.random.RandomState
    ) -> tuple[Subset, Subset]:
        """Split as scikit-learn does, except that no class is left without a row to train on."""
        rows, strata = np.arange(len(samples.targets)), self._strata(samples, target)
        n_held = int(np.ceil(self.validation_fraction * rows.size))
        n_held += n_held == 1 and rows.size > 3  # one row can give no R²
        if not 2 <= n_held < rows.size:
            raise InputError(
                f"The validation set is too small, or takes every row: {n_held} of "
                f"n_samples={rows.size}. Change validation_fraction, or turn early_stopping off."
            )
        counts = np.zeros(0) if strata is None else np.bincount(strata)
        stratify = counts.size == 2 and counts.min() > 1 and rows.size - n_held > 1
        kept, held = train_test_split(
            rows, test_size=n_held, random_state=random, stratify=strata if stratify else None
        )
        if strata is not None and not (unseen := ~np.isin(strata[held], strata[kept])).all():
            kept, held = np.concatenate([kept, held[unseen]]), held[~unseen]
        return Subset(samples, kept), Subset(samples, held)

    def _train(
        self,
        model: Model,
        state: TrainingState,
        training: Subset,
        validation: Subset | None,
        incremental: bool,
    ) -> Run:
        parameters, solver = state.latest, self._solver(len(state.latest.weights))
        learner = LocalLearner(
            parameters,
            training,
            solver,
            state.use(solver.optimizer),
            state.shuffler if self.shuffle else None,
            validation,
            model.scaling,
            self.n_jobs,
        )
        run = Run(learner, self._plan(incremental), state.progress)
        answers = validation and validation.answers()

        def after_epoch(run: Run) -> None:
            if answers:
                state.validation_scores.append(
                    self._score_outputs(learner.validation_outputs, *answers)
                )
            if self.verbose:
                print(f"Iteration {run.epochs}, loss = {run.progress.losses[-1]:.8f}")
                if answers:
                    print(f"Validation loss: {run.progress.validation_losses[-1]:.6f}")
                    print(f"Validation score: {state.validation_scores[-1]:f}")
                if run.ending and not incremental:
                    print(f"Stopping: {run.ending}.")

        try:
            if self.solver == "lbfgs":
                objective = Objective(
                    parameters,
                    training.samples,
                    self.alpha,
                    model.scaling,
                    self.n_jobs,
                    training.rows,
                )
                state.last_loss = lbfgs.minimise(
                    run, objective, self.tol, self.max_fun, after_epoch
                )
            else:
                run.finish(after_epoch)
                state.last_loss = run.progress.losses[-1]
        except DivergenceError:
            state.optimizer = ""  # a warm model keeps its earlier weights, but not spoilt moments
            state.solver.moments.clear()
            raise
        state.epochs_in_last_call = run.epochs
        same = run.result is model.members[0]
        self._restore(model if same else replace(model, members=(run.result,)), state)
        return run


def _weighing_something(samples: Samples) -> Samples:
    """Leave out the rows of zero weight, so that no batch is weightless."""
    if samples.weights is None or samples.weights.all():
        return samples
    kept = samples.weights > 0
    return Samples(samples.inputs[kept], samples.targets[kept], samples.weights[kept])


def _refuse_changes(fitted: Architecture, asked: Architecture) -> None:
    names = {
        "sizes": "hidden_layer_sizes",
        "activations": "activation",
        "loss": "loss",
        "loss_parameter": "loss",
    }
    for field, name in names.items():
        if getattr(fitted, field) != getattr(asked, field):
            raise InputError(
                f"{name} cannot change while training continues (warm_start or partial_fit): the "
                f"network has {field} {getattr(fitted, field)}, not {getattr(asked, field)}. "
                "Fit with warm_start=False to start again."
            )
