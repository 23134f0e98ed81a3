"""The fitted attributes of scikit-learn's MLP, kept in step with the model behind them."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from layerwise.errors import InputError
from layerwise.estimators.front import Front
from layerwise.estimators.mlp.arrays import as_matrix
from layerwise.estimators.mlp.coefficients import Coefficients
from layerwise.estimators.mlp.options import OUR_NAMES, THEIR_NAMES, Options
from layerwise.model import Classes, Model, Values
from layerwise.model.raw import with_raw_network
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array
from layerwise.tables.numeric import NumericInputs
from layerwise.training.shuffling import RandomSnapshot, Shuffler
from layerwise.training.state import TrainingState


class FittedNetwork(Options, Front):
    hidden_layer_sizes: Any
    activation: str
    _state: TrainingState
    _coefficients: Coefficients

    @classmethod
    def from_sklearn(cls, fitted: Any) -> Self:
        """Take over a fitted scikit-learn MLP, to predict, explain, export or go on training."""
        check_is_fitted(fitted)
        if type(fitted).__name__ != cls.__name__ and hasattr(fitted, "classes_") != hasattr(
            cls, "predict_proba"
        ):
            raise InputError(f"{cls.__name__} cannot take over a {type(fitted).__name__}.")
        estimator = cls(**fitted.get_params())
        public = {
            name: getattr(fitted, name)
            for name in dir(fitted)
            if name[0] != "_" and name[-1] == "_"
        }
        for name, value in copy.deepcopy(public).items():
            setattr(estimator, name, value)
        estimator.model_  # noqa: B018 (builds it)
        return estimator

    @property
    def coefs_(self) -> Any:
        """Each layer's weights, (inputs, outputs), for raw values. Assign or edit them freely."""
        return self._shown().coefs

    @coefs_.setter
    def coefs_(self, coefs: Any) -> None:
        self._shown(assigning=True).coefs = coefs

    @property
    def intercepts_(self) -> Any:
        return self._shown().intercepts

    @intercepts_.setter
    def intercepts_(self, intercepts: Any) -> None:
        self._shown(assigning=True).intercepts = intercepts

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
        X, _ = as_matrix(X, model.inputs, self)
        model.inputs.refuse_non_finite(X)
        return model.hidden_values(X, layer % n_hidden, self.n_jobs)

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

    def _shown(self, assigning: bool = False) -> Coefficients:
        if "_coefficients" not in self.__dict__ and (assigning or "_model" in self.__dict__):
            self._coefficients = Coefficients()
        if "_coefficients" not in self.__dict__:
            super().model_  # noqa: B018 (raises)
        if "_model" in self.__dict__ and self._coefficients.is_blank:
            self._coefficients.show(self._model)
        return self._coefficients

    def _adopt(self, held: Coefficients) -> None:
        """Make the model follow what the user wrote into `coefs_` and `intercepts_`."""
        if "_model" in self.__dict__:
            raw = held.network(self._model.members[0].architecture)
            model, state = with_raw_network(self._model, raw), self._state
        else:
            sizes = held.sizes()
            target = self._target_of_assigned(sizes[-1])
            output, *loss = self._output_and_loss(target)
            activations = OUR_NAMES.get(self.activation, self.activation), output
            raw = held.network(Architecture((1, 1, 1), activations, *loss))  # type: ignore[arg-type]
            single = np.asarray(held.coefs[0]).dtype == np.float32
            names = self.__dict__.get("feature_names_in_")
            inputs = NumericInputs(sizes[0], None if names is None else tuple(names))
            model = Model(inputs, (raw.copy(np.float32 if single else np.float64),), target)
            state = TrainingState(
                raw, Shuffler(RandomSnapshot.of(check_random_state(self.random_state)))
            )
            state.progress.losses = list(self.__dict__.get("loss_curve_", ()))
            state.progress.rows_seen = self.__dict__.get("t_", 0)
            state.epochs_in_last_call, state.last_loss = (
                self.__dict__.get("n_iter_", 0),
                self.__dict__.get("loss_"),
            )
        if raw.architecture != state.latest.architecture:
            state.optimizer = ""
        state.latest = model.members[0]
        state.progress.best = state.progress.best and state.latest.copy()
        held.accept()
        self._restore(model, state, show=False)

    def _extra(self) -> TrainingState:
        return self._state

    def _restore(self, model: Model, extra: TrainingState, show: bool = True) -> None:
        self._set_model(model)
        self._state, progress = extra, extra.progress
        architecture = model.members[0].architecture
        self.n_layers_, self.n_outputs_ = len(architecture.sizes), architecture.sizes[-1]
        self.out_activation_ = THEIR_NAMES.get(architecture.output, architecture.output)
        self.n_iter_, self.t_ = extra.epochs_in_last_call, progress.rows_seen
        self.loss_, self.loss_curve_ = extra.last_loss, progress.losses
        self.best_loss_ = None if progress.best else progress.best_loss
        self.validation_loss_curve_ = progress.validation_losses or None
        self.validation_scores_ = extra.validation_scores or None
        self.best_validation_score_ = max(extra.validation_scores, default=None)
        if isinstance(model.target, Classes):
            self.classes_ = model.target.labels
        if show and "_coefficients" in self.__dict__:
            self._coefficients.show(model)

    def _forget(self) -> None:
        super()._forget()
        for name in ("_state", "_coefficients"):
            self.__dict__.pop(name, None)
