"""Fitting, as far as it is the same for both estimators."""

import zlib
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from layerwise import limits
from layerwise.errors import DivergenceError, InputError
from layerwise.estimators.mlp.arrays import Given
from layerwise.estimators.mlp.fitted import FittedNetwork
from layerwise.estimators.mlp.holdout import hold_out
from layerwise.estimators.mlp.options import hidden_sizes
from layerwise.estimators.mlp.verdict import warn_if_poor
from layerwise.kernels.extents import Extents, extents_of
from layerwise.kernels.stepper import Objective
from layerwise.model import Classes, Model, Values
from layerwise.network.parameters import Array, glorot
from layerwise.network.samples import Samples
from layerwise.training import lbfgs, scaling
from layerwise.training.learner import LocalLearner, Subset
from layerwise.training.loop import Run
from layerwise.training.shuffling import RandomSnapshot, Shuffler
from layerwise.training.state import TrainingState

# The parts of an architecture, and the arguments that set them.
FIXED_ONCE_FITTED = {
    "sizes": "hidden_layer_sizes",
    "activations": "activation",
    "loss": "loss",
    "loss_parameter": "quantile or huber_delta",
}
START_AGAIN = "Fit with warm_start=False to start again."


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
        self._check_options(incremental=False)
        model, state, samples, extents = self._prepare(X, y, sample_weight, incremental=False)
        training, validation = Subset(samples), None
        if X_val is not None:
            given = Given.of(X_val, y_val, sample_weight_val, model, self, "_val")
            validation = Subset(self._checked_samples(given, model.target)[0])
        elif self.early_stopping:
            training, validation = self._hold_out(samples, model.target, state)

        state.face(self._problem(samples, extents))
        run = self._train(model, state, training, validation, incremental=False)
        watched = validation if validation and self.early_stopping else training
        warn_if_poor(run, watched, state.last_loss or 0.0, self.solver == "lbfgs")
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        self._check_options(incremental=True)
        model, state, samples, _ = self._prepare(X, y, sample_weight, True, classes)
        state.face(0)  # all batches are one problem
        self._train(model, state, Subset(samples), None, incremental=True)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_target(self, given: Given, incremental: bool, classes: Any) -> Classes | Values:
        raise NotImplementedError

    def _check_warm_target(self, y: Array, target: Any) -> None:
        """Refuse a y that `fit` cannot go on with."""

    def _samples(self, given: Given, target: Any) -> Samples:
        """Encode y for the network."""
        raise NotImplementedError

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        raise NotImplementedError

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, incremental: bool, classes: Any = None
    ) -> tuple[Model, TrainingState, Samples, Extents]:
        """Return the model to train, fitted or new, with its state and the encoded rows."""
        model = self.model_ if self.__sklearn_is_fitted__() else None
        given = Given.of(X, y, sample_weight, model, self)
        if model is None:
            return self._begin(given, incremental, classes)
        self._refuse_changes(model, given)
        if not incremental:
            self._check_warm_target(given.y, model.target)
        return model, self._state, *self._checked_samples(given, model.target)

    def _begin(
        self, given: Given, incremental: bool, classes: Any
    ) -> tuple[Model, TrainingState, Samples, Extents]:
        target = self._new_target(given, incremental, classes)
        samples, extents = self._checked_samples(given, target)
        far = scaling.inputs_are_far_from_unit_scale(extents, not isinstance(given.X, np.ndarray))
        needed = self._standardises(far, len(samples.targets), incremental)
        standardiser = scaling.standardiser(samples.inputs, extents) if needed else None

        hidden = hidden_sizes(self.hidden_layer_sizes)
        architecture = self._architecture(given.X.shape[1], hidden, target)
        limits.check_network(architecture.n_parameters, given.X.dtype.itemsize)
        random = check_random_state(self.random_state)
        gain = 2 if self.activation in ("logistic", "sigmoid") else 6
        parameters = glorot(architecture, given.X.dtype, random, gain)
        model = Model(given.columns, (parameters,), target, standardiser)
        return model, TrainingState.start(parameters, random), samples, extents

    def _refuse_changes(self, model: Model, given: Given) -> None:
        fitted, hidden = model.members[0].architecture, hidden_sizes(self.hidden_layer_sizes)
        asked = self._architecture(fitted.sizes[0], hidden, model.target)
        for part, name in FIXED_ONCE_FITTED.items():
            if getattr(fitted, part) != getattr(asked, part):
                raise InputError(
                    f"{name} cannot change while training continues: the network has {part} "
                    f"{getattr(fitted, part)}, not {getattr(asked, part)}. {START_AGAIN}"
                )
        scalings = model.scaling, getattr(model.target, "scaling", model.scaling)
        if any(self.standardize == (part is None) for part in scalings):
            raise InputError(f"standardize cannot change while training continues. {START_AGAIN}")
        if model.scaling and not isinstance(given.X, np.ndarray) and model.scaling.shift.any():
            raise InputError("This model centres its inputs, so it cannot go on with sparse ones.")

    def _checked_samples(self, given: Given, target: Any) -> tuple[Samples, Extents]:
        samples = self._samples(given, target)
        if samples.weights is not None and not samples.weights.all():
            kept = samples.weights > 0  # so that no batch is weightless
            samples = Samples(samples.inputs[kept], samples.targets[kept], samples.weights[kept])
        extents = extents_of(samples.inputs, self.n_jobs)
        if not np.isfinite(extents.mean_square).all():
            given.columns.refuse_non_finite(given.X, f"X{given.suffix}")
        return samples, extents

    def _hold_out(
        self, samples: Samples, target: Classes | Values, state: TrainingState
    ) -> tuple[Subset, Subset]:
        one_class_each = isinstance(target, Classes) and not target.multilabel
        classes = samples.targets[:, 0].astype(np.intp) if one_class_each else None
        random = state.split.generator()
        kept, held = hold_out(len(samples.targets), self.validation_fraction, classes, random)
        if state.shuffler.passes == 0:  # scikit-learn's shuffles draw after its split
            state.shuffler = Shuffler(RandomSnapshot.of(random))
        return Subset(samples, kept), Subset(samples, held)

    def _problem(self, samples: Samples, extents: Extents) -> int:
        """Return a checksum of the rows, and of the settings that decide how low the loss gets."""
        regularisation = self.alpha, self.dropout, self.weight_decay
        settings = np.array([*regularisation, self.learning_rate_init, self.early_stopping], float)
        checksum = 0
        for part in (settings, extents.mean_square, samples.targets, samples.weights):
            if part is not None:
                checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        return checksum

    def _train(
        self,
        model: Model,
        state: TrainingState,
        training: Subset,
        validation: Subset | None,
        incremental: bool,
    ) -> Run:
        solver = self._solver(len(state.latest.weights))
        learner = LocalLearner(
            state.latest,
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
                score = self._score_outputs(learner.validation_outputs, *answers)
                state.validation_scores.append(score)
            if self.verbose:
                _print_epoch(run, state.validation_scores[-1] if answers else None, incremental)

        try:
            if self.solver == "lbfgs":
                samples, rows = training
                objective = Objective(
                    state.latest, samples, self.alpha, model.scaling, self.n_jobs, rows
                )
                loss = lbfgs.minimise(run, objective, self.tol, self.max_fun, after_epoch)
            else:
                run.finish(after_epoch)
                loss = run.progress.losses[-1]
        except BaseException as error:
            if isinstance(error, DivergenceError):  # the weights are back where they started
                state.forget_moments()
            if self.__sklearn_is_fitted__():  # the attributes must follow what has changed
                self._publish(model, state)
            raise
        state.last_loss, state.epochs_in_last_call = loss, run.epochs
        same = run.result is model.members[0]
        self._publish(model if same else replace(model, members=(run.result,)), state)
        return run


def _print_epoch(run: Run, validation_score: float | None, incremental: bool) -> None:
    print(f"Iteration {run.epochs}, loss = {run.progress.losses[-1]:.8f}")
    if validation_score is not None:
        print(f"Validation loss: {run.progress.validation_losses[-1]:.6f}")
        print(f"Validation score: {validation_score:f}")
    if run.ending and not incremental:
        print(f"Stopping: {run.ending}.")
