"""What all four estimators offer beyond fitting and predicting."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from layerwise import storage
from layerwise.estimators.explaining import Explaining
from layerwise.estimators.shipping import Shipping
from layerwise.files import PathLike
from layerwise.model import Model


class Front(Explaining, Shipping, BaseEstimator):
    _model: Model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    @property
    def model_(self) -> Model:
        """The fitted record: the preparation of the inputs, the networks and the target."""
        if "_model" not in self.__dict__:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._model

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `layerwise.load` and the command can open."""
        ours = next(c for c in type(self).__mro__ if c.__module__.startswith("layerwise."))
        settings = {name: _plain(getattr(self, name)) for name in ours().get_params()}
        storage.save(storage.Saved(ours.__name__, self.model_, settings, self._extra()), path)

    def _extra(self) -> Any:
        """What is saved beside the model, and handed back to `_restore`."""

    def _restore(self, model: Model, extra: Any) -> None:
        self._set_model(model)

    def _set_model(self, model: Model) -> None:
        self._model = model
        self.n_features_in_ = model.inputs.n_given
        if model.inputs.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(model.inputs.names, object)

    def _forget(self) -> None:
        """Leave nothing of an earlier fit, so that a failed one cannot pass for a model."""
        for name in [name for name in self.__dict__ if name.endswith("_") or name == "_model"]:
            del self.__dict__[name]


def _plain(setting: Any) -> Any:
    """JSON has no infinity, no tuples and only text as keys, so mark those for `settings_from`."""
    if isinstance(setting, np.random.RandomState):
        return None
    if isinstance(setting, dict):
        return {"items": [[_plain(key), _plain(value)] for key, value in setting.items()]}
    if isinstance(setting, list | tuple | range | np.ndarray):
        items = [_plain(item) for item in setting]
        return items if isinstance(setting, list) else {"tuple": items}
    return {"float": "inf"} if setting == np.inf else setting


def settings_from(plain: Any) -> Any:
    match plain:
        case {"items": items}:
            return {settings_from(key): settings_from(value) for key, value in items}
        case {"tuple": items}:
            return tuple(map(settings_from, items))
        case {"float": str(text)}:
            return float(text)
    return plain
