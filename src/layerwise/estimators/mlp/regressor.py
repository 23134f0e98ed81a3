"""MLPRegressor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from layerwise import settings as rules
from layerwise.errors import InputError
from layerwise.estimators.mlp.arrays import Given
from layerwise.estimators.mlp.base import BaseMLP
from layerwise.kernels.extents import extents_of
from layerwise.model import Values
from layerwise.model.scores import r2
from layerwise.network.parameters import Array
from layerwise.network.samples import Samples, Scaling
from layerwise.tables.answers import numeric_target
from layerwise.training import scaling

RULES = {
    "loss": rules.one_of("squared_error", "poisson", "absolute_error", "huber", "quantile"),
    "quantile": rules.PROPORTION,
    "huber_delta": rules.NONE | rules.POSITIVE,
}


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, BaseMLP):
    """A multilayer perceptron for numbers, with the parameters of scikit-learn's MLPRegressor.

    Beyond those, `loss` may be "absolute_error", "huber" or "quantile", and it takes `dropout`,
    `weight_decay`, `standardize`, `max_time` and `n_jobs`. docs/scikit-learn.md lists every
    difference.
    """

    loss: str = "squared_error"
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    quantile: float = 0.5
    huber_delta: float | None = None

    _target_type = Values

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over these rows."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        values = self._estimates(X)
        return self._model.target.predictions(values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _check_options(self, incremental: bool) -> None:
        super()._check_options(incremental)
        rules.check_settings(self, RULES)

    def _new_target(self, given: Given, incremental: bool, classes: None) -> Values:
        values, dtype = numeric_target(given.y), given.X.dtype
        values = values if given.weights is None else values[given.weights > 0]
        if np.abs(values).max() > np.finfo(dtype).max:
            raise InputError(f"y has values too large for a {dtype} network. Give X as float64.")
        values = values.astype(dtype)
        extents = extents_of(values, self.n_jobs)
        far = scaling.target_is_far_from_unit_scale(extents)
        if not self._standardises(far, len(values), incremental):
            return Values(values.shape[1])
        found = scaling.standardiser(values, extents, centre=self.loss != "poisson")
        if self.loss == "huber" and self.huber_delta is not None:  # one delta must suit all outputs
            found = Scaling(found.shift, np.full_like(found.spread, found.spread.mean()))
        return Values(values.shape[1], scaling=found)

    def _target_of_assigned(self, n_outputs: int) -> Values:
        return Values(n_outputs)

    def _output_and_loss(self, target: Values) -> tuple[str, str, float]:
        parameter = self.quantile if self.loss == "quantile" else 0.0
        if self.loss == "huber":
            spread = 1 if target.scaling is None else target.scaling.spread[0]
            parameter = 1.0 if self.huber_delta is None else self.huber_delta / spread
        return "exp" if self.loss == "poisson" else "identity", self.loss, float(parameter)

    def _samples(self, given: Given, target: Values) -> Samples:
        name, values = f"y{given.suffix}", numeric_target(given.y)
        if values.shape[1] != target.n_outputs:
            raise InputError(
                f"{name} has {values.shape[1]} columns, but the model has {target.n_outputs}."
            )
        if self.loss == "poisson" and values.min() < 0:
            row = values.min(axis=1).argmin()
            raise InputError(
                f"loss='poisson' needs {name} of 0 or more, but row {row} has {given.y[row]}."
            )
        scaled = values if target.scaling is None else target.scaling.apply(values)
        return Samples(given.X, scaled.astype(given.X.dtype), given.weights)

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        return r2(targets, outputs, weights)
