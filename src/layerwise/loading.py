"""Opening a saved model as the class that saved it."""

from typing import Any

import layerwise
from layerwise import storage
from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.training.state import TrainingState

EXTRAS = {"MLPClassifier": TrainingState, "MLPRegressor": TrainingState}
KINDS = (*EXTRAS, "TabularClassifier", "TabularRegressor", "Network")


def load(path: PathLike) -> Any:
    """Open a file written by `save` or by `layerwise train`. No code in it is run."""
    saved = storage.load(path, EXTRAS)
    if saved.kind not in KINDS:
        raise InputError(f"{path} holds a {saved.kind!r}, which this layerwise does not know.")
    try:
        return (
            layerwise.Network._from_saved(saved) if saved.kind == "Network" else _estimator(saved)
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a valid {saved.kind}: {error}") from error


def _estimator(saved: storage.Saved[Any]) -> Any:
    from layerwise.estimators.front import settings_from

    settings = {name: settings_from(value) for name, value in saved.settings.items()}
    estimator = getattr(layerwise, saved.kind)(**settings)
    estimator._restore(saved.model, saved.extra)
    return estimator
