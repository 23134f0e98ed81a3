"""Multilayer perceptrons trained by backpropagation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from layerwise.errors import DataWarning as DataWarning
    from layerwise.errors import DivergenceError as DivergenceError
    from layerwise.errors import InputError as InputError
    from layerwise.estimators.mlp import MLPClassifier as MLPClassifier
    from layerwise.estimators.mlp import MLPRegressor as MLPRegressor
    from layerwise.estimators.tabular import TabularClassifier as TabularClassifier
    from layerwise.estimators.tabular import TabularRegressor as TabularRegressor
    from layerwise.loading import load as load
    from layerwise.tables.reading import read_table as read_table
    from layerwise.textbook import Network as Network
    from layerwise.textbook import Perceptron as Perceptron
    from layerwise.textbook import plot_activations as plot_activations
    from layerwise.textbook import plot_errors as plot_errors
    from layerwise.textbook.lesson import write_lesson as write_lesson

__version__ = "0.1.0"

# Names load on first use, because importing scikit-learn takes about a second.
_HOMES = {
    "DataWarning": "errors",
    "DivergenceError": "errors",
    "InputError": "errors",
    "MLPClassifier": "estimators.mlp",
    "MLPRegressor": "estimators.mlp",
    "Network": "textbook",
    "Perceptron": "textbook",
    "TabularClassifier": "estimators.tabular",
    "TabularRegressor": "estimators.tabular",
    "load": "loading",
    "plot_activations": "textbook",
    "plot_errors": "textbook",
    "read_table": "tables.reading",
    "write_lesson": "textbook.lesson",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'layerwise' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"layerwise.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
