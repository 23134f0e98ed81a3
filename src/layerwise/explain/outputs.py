"""Which of a model's estimates is explained, and what it is called."""

from typing import Any

import numpy as np

from layerwise.errors import InputError, suggestion
from layerwise.model import Classes, Model
from layerwise.network.parameters import Array


def output_names(model: Model) -> list[str]:
    """A name for each column of `model.estimates`."""
    target = model.target
    if isinstance(target, Classes):
        return list(map(str, target.labels.tolist()))
    if target.names:
        return list(target.names)
    return ["target"] if target.n_outputs == 1 else list(map(str, range(target.n_outputs)))


def find_output(model: Model, output: Any = None) -> int | None:
    """By default, the label looked for or the first target. Among many labels there is none."""
    target, names = model.target, output_names(model)
    if output is None:
        if not isinstance(target, Classes):
            return 0
        return target.positive if len(names) == 2 and not target.multilabel else None
    if str(output) in names:
        return names.index(str(output))
    if isinstance(target, Classes) and output in target.labels.tolist():
        return int(target.labels.tolist().index(output))
    if not isinstance(target, Classes) and output in range(len(names)):
        return int(output)
    raise InputError(f"The model has no output {output!r}. {suggestion(str(output), names)}")


def chosen_outputs(model: Model, estimates: Array, output: Any = None) -> Array:
    """Return the output to explain in each row: among many labels, its likeliest."""
    fixed = find_output(model, output)
    return estimates.argmax(axis=1) if fixed is None else np.full(len(estimates), fixed)


def quantity(model: Model, name: str | None) -> str:
    """Say what an output's numbers are."""
    if not isinstance(model.target, Classes):
        return name or "target"
    if name is None:
        return "probability of the predicted class"
    return f"probability of {model.target.name + ' = ' if model.target.name else ''}{name}"
