"""MLPClassifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from layerwise.errors import InputError
from layerwise.estimators import settings as rules
from layerwise.estimators.mlp.base import BaseMLP
from layerwise.model import Classes
from layerwise.network.parameters import Array
from layerwise.network.samples import Samples
from layerwise.tables.answers import class_numbers, distinct_labels, with_class_weights


@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, BaseMLP):
    """A multilayer perceptron for classes, with the parameters of scikit-learn's MLPClassifier.

    Beyond those, it takes `class_weight`, `dropout`, `weight_decay`, `standardize`, `max_time`
    and `n_jobs`. docs/scikit-learn.md lists every difference.
    """

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    class_weight: Any = None

    loss = "log_loss"

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one pass over these rows. The first call needs all the `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise InputError("classes must be passed on the first call to partial_fit.")
        if classes is not None and self.__sklearn_is_fitted__():
            self.__dict__.setdefault("classes_", np.unique(classes))
            if set(np.asarray(classes).tolist()) != set(self.classes_.tolist()):
                raise InputError(
                    f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                    f"was: {self.classes_!r}"
                )
        return self._fit(X, y, sample_weight, incremental=True, classes=classes)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability for each of `classes_`."""
        return self._estimates(X)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        probabilities = self._estimates(X)
        return self._model.target.predictions(probabilities)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _check_options(self, incremental: bool) -> None:
        super()._check_options(incremental)
        rules.check_settings(self, {"class_weight": rules.CLASS_WEIGHT})
        if incremental and self.class_weight == "balanced":
            raise InputError(
                "partial_fit cannot tell class_weight='balanced' from one batch. Give a dict."
            )

    def _new_target(self, y: Array, weights: Array | None, dtype: Any, **known: Any) -> Classes:
        if y.ndim == 2:
            return Classes(np.arange(y.shape[1]), multilabel=True)
        given = known.get("classes")
        return Classes(distinct_labels(y if given is None else np.asarray(given)))

    def _target_of_assigned(self, n_outputs: int) -> Classes:
        labels = np.asarray(self.__dict__.get("classes_", np.arange(max(2, n_outputs))))
        if len(labels) == 1:
            raise InputError(f"A network for the one class {labels[0]!r} cannot be taken over.")
        multilabel = n_outputs > 1 and self.__dict__.get("out_activation_") == "logistic"
        return Classes(labels, multilabel=multilabel)

    def _output_and_loss(self, target: Classes) -> tuple[str, str, float]:
        if target.multilabel or len(target.labels) == 2:
            return "sigmoid", "binary_cross_entropy", 0.0
        return "softmax", "cross_entropy", 0.0

    def _samples(
        self, X: Any, y: Array, weights: Array | None, target: Classes, role: str
    ) -> Samples:
        classes = target.labels
        if target.multilabel or y.ndim == 2:
            if not (
                target.multilabel and y.shape[1:] == classes.shape and np.isin(y, (0, 1)).all()
            ):
                raise InputError(
                    "Multioutput target data is not supported: y must be one column of labels or, "
                    "for multilabel, the same columns of 0 and 1 in every call."
                )
            if self.class_weight is not None:
                raise InputError("class_weight does not apply to multilabel y. Use sample_weight.")
            return Samples(X, y.astype(X.dtype), weights)

        numbers = class_numbers(y, classes)
        if role == "warm" and (
            numbers.min() < 0 or not np.bincount(numbers, minlength=len(classes)).all()
        ):
            raise InputError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {classes}, `y` has {distinct_labels(y)}"
            )
        if numbers.min() < 0:
            raise InputError(
                f"`{'y_val' if role == 'validation' else 'y'}` has classes not in `self.classes_`. "
                f"`self.classes_` has {classes}. 'y' has {distinct_labels(y)}."
            )
        weights = with_class_weights(weights, self.class_weight, numbers, classes)
        # With one class, the single column is read as that class's share, not as a class number.
        return Samples(X, (numbers[:, None] + (len(classes) == 1)).astype(X.dtype), weights)

    def _strata(self, samples: Samples, target: Classes) -> Array | None:
        return None if target.multilabel else samples.targets[:, 0].astype(np.intp)

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        if targets.shape == outputs.shape:
            right = ((outputs > 0.5) == targets).all(axis=1)
        else:
            right = outputs.argmax(axis=1) == targets[:, 0]
        return float(right.mean() if weights is None else right @ weights / weights.sum())
