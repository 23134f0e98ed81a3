"""The fitted record: everything that predicting needs, and nothing of the training rows."""

from layerwise.model.model import Model
from layerwise.model.summary import Summary
from layerwise.model.targets import Classes, Values

__all__ = ["Classes", "Model", "Summary", "Values"]
