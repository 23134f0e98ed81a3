"""Setting up one step from whatever a student gives. The rest is drawn, in numbers fit for hand."""

import json
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from layerwise import storage
from layerwise.errors import InputError
from layerwise.model.raw import on_raw_values
from layerwise.settings import SEED
from layerwise.textbook.checks import as_numbers, require
from layerwise.textbook.network import Network
from layerwise.textbook.trace import Trace

PLAIN_KINDS = ("Network", "MLPClassifier", "MLPRegressor")
TENTHS = [tenth / 10 for tenth in range(-9, 10) if tenth]


class Exercise(msgspec.Struct, forbid_unknown_fields=True):
    """None stands for what was not given. Weights without thresholds mean that there are none."""

    sizes: list[int] | None = None
    weights: list[Any] | None = None
    thresholds: list[Any] | None = None
    x: Any = None
    y: Any = None
    learning_rate: float = 0.5
    activation: str | list[str] = "sigmoid"
    output: str | None = None
    loss: str | None = None
    loss_parameter: float | None = None

    def replacing(self, **changes: Any) -> "Exercise":
        given = {name: value for name, value in changes.items() if value is not None}
        return msgspec.structs.replace(self, **given)

    def trace(self, seed: int = 0) -> Trace:
        require(SEED, seed=seed)
        random = np.random.RandomState(seed)
        network = Network(
            self.sizes or self._sizes_of_the_rest(),
            self.activation,
            self.output,
            self.loss,
            thresholds=self.weights is None if self.thresholds is None else bool(self.thresholds),
            loss_parameter=self.loss_parameter,
        )
        network.weights = self.weights or [random.choice(TENTHS, w.shape) for w in network.weights]
        network.thresholds = self.thresholds or [
            random.choice(TENTHS, thresholds.shape) for thresholds in network.thresholds
        ]
        x = random.randint(1, 11, network.sizes[0]) / 10 if self.x is None else self.x
        y = np.eye(1, network.sizes[-1])[0] if self.y is None else self.y
        return network.trace(x, y, self.learning_rate)

    def _sizes_of_the_rest(self) -> list[int]:
        if not self.weights:
            return [_count(self.x, "x"), 3, _count(self.y, "y")]
        shapes = [
            np.atleast_2d(as_numbers(matrix, float, f"The weights of layer {layer}")).shape
            for layer, matrix in enumerate(self.weights, 1)
        ]
        return [shapes[0][0], *(shape[1] for shape in shapes)]


def _count(values: Any, name: str) -> int:
    return 2 if values is None else as_numbers(values, float, f"The values of {name}").size


def read_exercise(path: Path) -> Exercise:
    """Open a saved plain network, or JSON with the fields of `Exercise` or the method's letters."""
    if zipfile.is_zipfile(path):
        return _of_model(path)
    try:
        fields = json.loads(path.read_bytes())
        fields = dict(fields.get("given", fields))
        for name, letters in (("weights", ("v", "w")), ("thresholds", ("gamma", "theta"))):
            if layers := [fields.pop(letter) for letter in letters if letter in fields]:
                fields[name] = layers
        if "eta" in fields:
            fields["learning_rate"] = fields.pop("eta")
        return msgspec.convert(fields, Exercise)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        reason = "it is not an object" if isinstance(error, AttributeError) else error
        raise InputError(
            f"{path} is neither a saved network nor a step in JSON: {reason}"
        ) from error


def _of_model(path: Path) -> Exercise:
    saved = storage.load(path)
    if saved.kind not in PLAIN_KINDS:
        raise InputError(f"{path} holds a {saved.kind}, and only a plain network can be traced.")
    parameters = on_raw_values(saved.model)
    network, architecture = Network.from_parameters(parameters), parameters.architecture
    return Exercise(
        weights=network.weights,
        thresholds=network.thresholds,
        activation=list(architecture.activations[:-1]),
        output=architecture.output,
        loss=architecture.loss,
        loss_parameter=architecture.loss_parameter or None,
    )


def parse_vector(text: str | None, option: str) -> list[float] | None:
    """Read "1, 0.5" or "1 0.5"."""
    if text is None:
        return None
    try:
        return [float(word) for word in re.findall(r"[^\s,\[\]]+", text.replace("−", "-"))]
    except ValueError:
        raise InputError(f"{option} takes numbers such as 1,0.5, not {text!r}.") from None


def parse_sizes(text: str | None) -> list[int] | None:
    """Read "2,3,1" or "2-3-1"."""
    if text is not None and not re.fullmatch(r"\d{1,10}([-, ]+\d{1,10})+", text.strip()):
        raise InputError(f"--sizes takes two or more counts such as 2,3,1, not {text!r}.")
    return None if text is None else list(map(int, re.findall(r"\d+", text)))


def parse_weights(layers: Sequence[str] | None) -> list[Any] | None:
    """Read a matrix for each layer, with semicolons between its rows."""
    return [
        [parse_vector(row, "--weights") for row in re.split(r";|\]\s*,?\s*\[", text.strip("; "))]
        for text in layers or ()
    ] or None


def parse_thresholds(layers: Sequence[str] | None, none: bool) -> list[Any] | None:
    if none and layers:
        raise InputError("Give --thresholds or --no-thresholds, not both.")
    return [] if none else [parse_vector(text, "--thresholds") for text in layers or ()] or None
