"""MLPClassifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from layerwise import settings as rules
from layerwise.errors import InputError
from layerwise.estimators.mlp.arrays import Given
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
    _target_type = Classes

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one pass over these rows. The first call needs all the `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise InputError("classes must be passed on the first call to partial_fit.")
        if classes is not None and self.__sklearn_is_fitted__():
            if "classes_" not in self.__dict__:  # the network was assigned, not fitted
                self.classes_ = distinct_labels(np.asarray(classes))
            if set(np.asarray(classes).tolist()) != set(self.classes_.tolist()):
                raise InputError(
                    f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                    f"was: {self.classes_!r}"
                )
        return self._partial_fit(X, y, sample_weight, classes)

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

    def _new_target(self, given: Given, incremental: bool, classes: Any) -> Classes:
        multilabel = given.y.ndim == 2
        if classes is None:
            classes = np.arange(given.y.shape[1]) if multilabel else given.y
        return Classes(distinct_labels(np.asarray(classes)), multilabel=multilabel)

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

    def _check_warm_target(self, y: Array, target: Classes) -> None:
        if y.ndim == 1 and (found := distinct_labels(y)).tolist() != target.labels.tolist():
            raise InputError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {target.labels}, `y` has {found}"
            )

    def _samples(self, given: Given, target: Classes) -> Samples:
        if target.multilabel or given.y.ndim == 2:
            return self._multilabel_samples(given, target)
        classes = target.labels
        numbers = class_numbers(given.y, classes)
        if numbers.min() < 0:
            raise InputError(
                f"`y{given.suffix}` has classes not in `self.classes_`. `self.classes_` has "
                f"{classes}. 'y' has {distinct_labels(given.y)}."
            )
        weights = with_class_weights(given.weights, self.class_weight, numbers, classes)
        # With one class, the single column is read as that class's share, not as a class number.
        targets = numbers[:, None] + (len(classes) == 1)
        return Samples(given.X, targets.astype(given.X.dtype), weights)

    def _multilabel_samples(self, given: Given, target: Classes) -> Samples:
        y = given.y
        if not (
            target.multilabel and y.shape[1:] == target.labels.shape and np.isin(y, (0, 1)).all()
        ):
            raise InputError(
                "Multioutput target data is not supported: y must be one column of labels or, "
                "for multilabel, the same columns of 0 and 1 in every call."
            )
        if self.class_weight is not None:
            raise InputError("class_weight does not apply to multilabel y. Use sample_weight.")
        return Samples(given.X, y.astype(given.X.dtype), given.weights)

    def _score_outputs(self, outputs: Array, targets: Array, weights: Array | None) -> float:
        if targets.shape == outputs.shape:
            right = ((outputs > 0.5) == targets).all(axis=1)
        else:
            right = outputs.argmax(axis=1) == targets[:, 0]
        return float(right.mean() if weights is None else right @ weights / weights.sum())
