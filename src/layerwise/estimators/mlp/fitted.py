"""The fitted attributes of scikit-learn's MLP, kept in step with the model behind them."""

import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from layerwise.errors import InputError
from layerwise.estimators.front import Front
from layerwise.estimators.mlp.arrays import as_matrix
from layerwise.estimators.mlp.coefficients import Coefficients
from layerwise.estimators.mlp.options import Options
from layerwise.model import Classes, Model, Values
from layerwise.model.raw import on_raw_values, with_raw_network
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array
from layerwise.tables.numeric import NumericInputs
from layerwise.textbook import Network
from layerwise.training.state import TrainingState

OUR_NAMES = {"logistic": "sigmoid"}
THEIR_NAMES = {"sigmoid": "logistic"}
TAKEN_OVER = ("coefs_", "intercepts_", "classes_", "out_activation_", "feature_names_in_")


class FittedNetwork(Options, Front):
    hidden_layer_sizes: Any
    activation: str
    _target_type: ClassVar[type]
    _state: TrainingState
    _coefficients: Coefficients

    @classmethod
    def from_sklearn(cls, fitted: Any) -> Self:
        """Take over a fitted scikit-learn MLP, to predict, explain, export or go on training."""
        check_is_fitted(fitted)
        if not hasattr(fitted, "coefs_") or is_classifier(fitted) != is_classifier(cls()):
            raise InputError(f"{cls.__name__} cannot take over a {type(fitted).__name__}.")
        estimator, theirs = cls(**fitted.get_params()), copy.deepcopy(fitted)
        for name in TAKEN_OVER:
            if hasattr(theirs, name):
                setattr(estimator, name, getattr(theirs, name))
        model, state = estimator.model_, estimator._state
        state.epochs_in_last_call, state.last_loss = int(theirs.n_iter_), float(theirs.loss_)
        state.progress.rows_seen = int(theirs.t_)
        state.progress.losses = list(map(float, getattr(theirs, "loss_curve_", ())))
        state.progress.best_loss = getattr(theirs, "best_loss_", None)
        state.validation_scores = list(
            map(float, getattr(theirs, "validation_scores_", None) or ())
        )
        estimator._publish(model, state)
        return estimator

    @property
    def coefs_(self) -> Any:
        """Each layer's weights, (inputs, outputs), for raw values. Assign or edit them freely."""
        return self._shown().coefs

    @coefs_.setter
    def coefs_(self, coefs: Any) -> None:
        self._assignable().coefs = coefs

    @property
    def intercepts_(self) -> Any:
        return self._shown().intercepts

    @intercepts_.setter
    def intercepts_(self, intercepts: Any) -> None:
        self._assignable().intercepts = intercepts

    @property
    def model_(self) -> Model:
        if (held := self.__dict__.get("_coefficients")) and held.edited:
            self._adopt(held)
        return super().model_

    def hidden_features(self, X: Any, layer: int = -1) -> Array:
        """Return the values of a hidden layer, by default the last, for each row."""
        model = self.model_
        n_hidden = len(model.members[0].weights) - 1
        if not -n_hidden <= layer < n_hidden:
            raise InputError(f"There is no hidden layer {layer}: the network has {n_hidden}.")
        X, columns = as_matrix(X, model.inputs, self)
        columns.refuse_non_finite(X)
        return model.hidden_values(X, layer % n_hidden, self.n_jobs)

    def to_network(self) -> Network:
        """Return a copy of the fitted layers as a `Network` that takes and gives raw values."""
        return Network.from_parameters(on_raw_values(self.model_))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__ or "_coefficients" in self.__dict__

    def _estimates(self, X: Any) -> Array:
        model = self.model_
        X, _ = as_matrix(X, model.inputs, self)
        estimates = model.estimates(X, self.n_jobs)
        return estimates.astype(X.dtype) if X.dtype.itemsize > estimates.itemsize else estimates

    def _output_and_loss(self, target: Any) -> tuple[str, str, float]:
        raise NotImplementedError

    def _target_of_assigned(self, n_outputs: int) -> Classes | Values:
        """Work out the target of a network that was assigned, not fitted."""
        raise NotImplementedError

    def _architecture(
        self, n_columns: int, hidden: tuple[int, ...], target: Classes | Values
    ) -> Architecture:
        output, loss, parameter = self._output_and_loss(target)
        activations = (*[OUR_NAMES.get(self.activation, self.activation)] * len(hidden), output)
        return Architecture((n_columns, *hidden, target.n_outputs), activations, loss, parameter)

    def _shown(self) -> Coefficients:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} has no weights yet. Call 'fit' first."
            )
        return self._assignable()

    def _assignable(self) -> Coefficients:
        held = self.__dict__.setdefault("_coefficients", Coefficients())
        if held.is_blank and "_model" in self.__dict__:
            held.show(self._model)
        return held

    def _adopt(self, held: Coefficients) -> None:
        """Make the model follow what the user wrote into `coefs_` and `intercepts_`."""
        if "_model" in self.__dict__:
            model, state = self._edited_model(held), self._state
            state.move_to(model.members[0])
        else:
            model = self._assigned_model(held)
            state = TrainingState.start(model.members[0], check_random_state(self.random_state))
        held.accept()
        self._set_attributes(model, state)

    def _edited_model(self, held: Coefficients) -> Model:
        model, sizes = self._model, held.sizes()
        architecture = model.members[0].architecture
        ends = architecture.sizes[0], architecture.sizes[-1]
        if (sizes[0], sizes[-1]) != ends:
            raise InputError(
                f"coefs_ must lead from {ends[0]} inputs to {ends[1]} outputs, as fitted, "
                f"not from {sizes[0]} to {sizes[-1]}."
            )
        if len(sizes) == len(architecture.sizes):
            architecture = replace(architecture, sizes=sizes)
        else:
            architecture = self._architecture(sizes[0], sizes[1:-1], model.target)
        return with_raw_network(model, held.network(architecture))

    def _assigned_model(self, held: Coefficients) -> Model:
        n_columns, *hidden, n_outputs = held.sizes()
        target = self._target_of_assigned(n_outputs)
        if target.n_outputs != n_outputs:
            raise InputError(
                f"classes_ needs {target.n_outputs} outputs, and coefs_ has {n_outputs}."
            )
        network = held.network(self._architecture(n_columns, tuple(hidden), target))
        single = np.asarray(held.coefs[0]).dtype == np.float32
        names = self.__dict__.get("feature_names_in_")
        inputs = NumericInputs(n_columns, None if names is None else tuple(names))
        return Model(inputs, (network.copy(np.float32 if single else np.float64),), target)

    def _extra(self) -> TrainingState:
        return self._state

    def _restore(self, model: Model, extra: TrainingState) -> None:
        plain = len(model.members) == 1 and model.members[0].architecture.knots is None
        fits = isinstance(model.inputs, NumericInputs) and isinstance(
            model.target, self._target_type
        )
        if not (plain and fits and extra is not None and extra.suits(model.members[0])):
            raise ValueError("its network, target and training state do not belong together")
        self._set_attributes(model, extra)

    def _publish(self, model: Model, state: TrainingState) -> None:
        self._set_attributes(model, state)
        if "_coefficients" in self.__dict__:
            self._coefficients.show(model)

    def _set_attributes(self, model: Model, state: TrainingState) -> None:
        self._set_model(model)
        self._state, progress = state, state.progress
        architecture = model.members[0].architecture
        self.n_layers_, self.n_outputs_ = len(architecture.sizes), architecture.sizes[-1]
        self.out_activation_ = THEIR_NAMES.get(architecture.output, architecture.output)
        self.n_iter_, self.t_ = state.epochs_in_last_call, progress.rows_seen
        self.loss_, self.loss_curve_ = state.last_loss, progress.losses
        self.best_loss_ = None if progress.best else progress.best_loss
        self.validation_loss_curve_ = progress.validation_losses or None
        self.validation_scores_ = state.validation_scores or None
        self.best_validation_score_ = max(state.validation_scores, default=None)
        if isinstance(model.target, Classes):
            self.classes_ = model.target.labels

    def _forget(self) -> None:
        super()._forget()
        for name in ("_state", "_coefficients"):
            self.__dict__.pop(name, None)
