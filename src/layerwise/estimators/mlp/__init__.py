"""One plain network, with the parameters and attributes of scikit-learn's MLP."""

from layerwise.estimators.mlp.classifier import MLPClassifier
from layerwise.estimators.mlp.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
