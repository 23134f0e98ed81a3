"""MLPRegressor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from layerwise.errors import InputError
from layerwise.estimators import settings as rules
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

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over these rows."""
        return self._fit(X, y, sample_weight, incremental=True, batch=True)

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

    def _new_target(self, y: Array, weights: Array | None, dtype: Any, **known: Any) -> Values:
        values = numeric_target(y) if weights is None else numeric_target(y)[weights > 0]
        extents = extents_of(values.astype(dtype))
        needed = self._standardises(
            scaling.target_is_far_from_unit_scale(extents), len(y), "batch" in known
        )
        if not needed:
            return Values(values.shape[1])
        found = scaling.standardiser(values.astype(dtype), extents, centre=self.loss != "poisson")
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

    def _samples(
        self, X: Any, y: Array, weights: Array | None, target: Values, role: str
    ) -> Samples:
        values = numeric_target(y)
        if values.shape[1] != target.n_outputs:
            raise InputError(
                f"y has {values.shape[1]} columns, but the model has {target.n_outputs}."
            )
        if self.loss == "poisson" and values.min() < 0:
            row = values.min(axis=1).argmin()
            raise InputError(f"loss='poisson' needs y of 0 or more, but row {row} has {y[row]}.")
        scaled = values if target.scaling is None else target.scaling.apply(values)
        return Samples(X, scaled.astype(X.dtype), weights)

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        return r2(targets, outputs, weights)
