"""Reading a table, or images with their labels, for training or for a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from layerwise.errors import InputError, note, suggestion
from layerwise.files import PathLike
from layerwise.model import Classes, Model
from layerwise.streaming.table import read_folder
from layerwise.tables.encoding import Encoding
from layerwise.tables.reading import Expected, ReadOptions, is_idx, read_file, read_idx
from layerwise.tables.reading.source import name_of
from layerwise.tables.text import fold

LABEL = "label"  # the target's name where it comes from a file of labels


@dataclass(frozen=True)
class Source:
    name: str
    table: pl.DataFrame  # with the target, if the file has it
    conventions: dict[str, Any] = field(default_factory=dict)
    image_shape: tuple[int, ...] = ()

    def find(self, column: str) -> str:
        """Return the table's own spelling of a name that the user typed."""
        names = self.table.columns
        matches = [column] if column in names else [n for n in names if fold(n) == fold(column)]
        if len(matches) != 1:
            raise InputError(f"{self.name} has no column {column!r}. {suggestion(column, names)}")
        return matches[0]

    def labelled(self, targets: list[str]) -> pl.DataFrame:
        """Return the rows that have a target."""
        table = self.table.drop_nulls(targets)
        if table.is_empty():
            raise InputError(f"{self.name}: no row has a value in column {targets[0]!r}.")
        if lost := len(self.table) - len(table):
            note(
                f"{self.name}: rows with no {targets[0]!r} were left out "
                f"({lost:,} of {len(self.table):,})."
            )
        return table

    def find_targets(self, targets: list[str]) -> list[str]:
        if self.image_shape and LABEL not in self.table.columns:
            raise InputError(f"{self.name} holds images. Give their --labels too.")
        if not targets:
            raise InputError("This model does not know its target's name. Give it with --target.")
        return list(map(self.find, targets))

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error


def read_source(
    data: PathLike, labels: PathLike | None, options: ReadOptions, expected: Expected | None = None
) -> Source:
    is_folder = Path(data).is_dir()
    if str(data) == "-" or is_folder or not is_idx(data):
        refuse_labels(data, labels)
        reading = (read_folder if is_folder else read_file)(data, options, expected)
        return Source(name_of(data), reading.table, reading.conventions)
    images = read_idx(data)
    if images.ndim < 2 or not images.size:
        raise InputError(f"{data} holds no images. Are the images and the labels swapped?")
    pixels = images.reshape(len(images), -1)
    table = pl.from_numpy(pixels, [str(at) for at in range(pixels.shape[1])], orient="row")
    if labels is not None:
        answers = read_idx(labels)
        if answers.shape != (len(images),):
            raise InputError(
                f"{data} has {len(images):,} images, but {labels} has shape {answers.shape}."
            )
        table = table.with_columns(pl.Series(LABEL, answers))
    return Source(str(data), table, image_shape=images.shape[1:])


def refuse_labels(table: PathLike, labels: PathLike | None) -> None:
    if labels is not None:
        raise InputError(f"--labels goes with IDX images. {table} is a table: name its --target.")


def target_names(model: Model) -> list[str]:
    if isinstance(model.target, Classes):
        return [model.target.name] if model.target.name else []
    return list(model.target.names or ())


def read_for(
    model: Model,
    data: PathLike,
    options: ReadOptions,
    labels: PathLike | None = None,
    targets: list[str] | None = None,
) -> Source:
    """Read a file as the model's training file was read."""
    source = read_source(data, labels, options, expected_by(model, targets or target_names(model)))
    if source.image_shape and np.prod(source.image_shape) != model.inputs.n_given:
        shape = " × ".join(map(str, source.image_shape))
        raise InputError(
            f"{data} has images of {shape}, but the model takes {model.inputs.n_given} values."
        )
    return source


def expected_by(model: Model, targets: list[str]) -> Expected | None:
    inputs = model.inputs
    if isinstance(inputs, Encoding):
        known = inputs.expected()
    else:
        known = Expected(dict.fromkeys(inputs.names or map(str, range(inputs.n_given)), "number"))
    if inputs.names is None and not targets:
        return None  # the columns go by position, whatever a header calls them
    one_class = isinstance(model.target, Classes) and not model.target.multilabel
    kind = "category" if one_class else "number"
    return Expected(
        known.kinds | dict.fromkeys(targets, kind), next(iter(targets), None), known.conventions
    )
