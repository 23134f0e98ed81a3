"""A model in words, for the terminal, a page or a notebook."""

from collections import Counter
from datetime import datetime, timedelta

from layerwise.model.model import Model
from layerwise.model.targets import Classes
from layerwise.tables.columns import Column
from layerwise.tables.encoding import Encoding
from layerwise.tables.numeric import NumericInputs


def describe_columns(inputs: Encoding | NumericInputs) -> list[tuple[str, str, str]]:
    """Return each column's name, kind and details."""
    if isinstance(inputs, NumericInputs):
        names = inputs.names or [f"{inputs.n_columns} columns, by position"]
        return [(name, "number", "") for name in names]
    if inputs.is_pixels and len(inputs.columns) > 1:
        shape = " × ".join(map(str, inputs.image_shape or [len(inputs.columns)]))
        constant = len(inputs.columns) - len(inputs.used)
        return [(f"{shape} values", "pixels", f"scaled alike; {constant} set aside")]
    return [(column.name, column.kind, _details(column)) for column in inputs.columns]


def describe_target(model: Model) -> str:
    target = model.target
    if not isinstance(target, Classes):
        return ", ".join(target.names or ()) or f"{target.n_outputs} number(s)"
    words = f"{target.name or 'a class'}: {_some(list(map(str, target.labels.tolist())), 12)}"
    if len(target.labels) == 2 and not target.multilabel:
        words += f" ({target.labels[target.positive]} above probability {target.threshold:.3g})"
    return words


def describe_networks(model: Model) -> str:
    shapes = Counter("-".join(map(str, member.architecture.sizes)) for member in model.members)
    n_parameters = sum(member.architecture.n_parameters for member in model.members)
    listed = ", ".join(f"{count} × {shape}" for shape, count in shapes.items())
    return f"{listed} ({n_parameters:,} parameters)"


def _details(column: Column) -> str:
    if column.kind == "ignored":
        return column.reason
    if column.kind == "category":
        levels = [level for level in column.levels if level is not None]
        details = f"{len(levels):,} levels: {_some(levels, 3)}"
    elif column.kind == "boolean":
        details = "true or false"
    else:
        details = " to ".join(spelled(column.quantiles[end], column.kind) for end in (0, -1))
    return details + (f"; {column.missing_share:.1%} missing" if column.missing_share else "")


def spelled(value: float, kind: str) -> str:
    if kind == "number" or not -6e10 < value < 2.5e11:
        return f"{value:.6g}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=value)
    return f"{moment:%Y-%m-%d}" if kind == "date" else f"{moment:%H:%M:%S}"


def _some(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + ", ..." * (len(items) > most)
