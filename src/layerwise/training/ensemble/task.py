"""A table, checked, encoded and split: what every network of an ensemble is trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from layerwise import limits
from layerwise.errors import InputError, note
from layerwise.model import Classes, Values
from layerwise.network.parameters import Array
from layerwise.network.samples import Samples, Scaling
from layerwise.tables import answers
from layerwise.tables.columns import as_text, level_key
from layerwise.tables.encoding import Encoding
from layerwise.tables.frames import as_column, as_frame
from layerwise.tables.leaks import note_leaks
from layerwise.tables.matching import match_names
from layerwise.tables.profiling import profile
from layerwise.tables.reading import interpret
from layerwise.training.ensemble import folds
from layerwise.training.ensemble.folds import Split
from layerwise.training.ensemble.recipes import preset_for

BYTES_PER_OUTPUT = 48  # for each row: the recipes' held-out outputs, and the sums that weigh them


@dataclass(frozen=True)
class Problem:
    """What the user hands over. Weights, groups and times are arrays, or names of columns."""

    table: Any
    y: Array  # (rows,) labels, or (rows,) or (rows, targets) numbers
    classify: bool
    target_names: tuple[str, ...] | None = None
    weights: Any = None
    groups: Any = None
    time: Any = None
    validation: tuple[Any, Array] | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    class_weight: Any = None
    conventions: dict[str, Any] | None = None  # from the file that the table was read from
    file_columns: tuple[str, ...] = ()
    image_shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Task:
    encoding: Encoding
    target: Classes | Values
    samples: Samples  # class numbers or standardised values, with class weights applied
    row_weights: Array | None  # without them, for scores
    split: Split
    n_rows: int  # less any validation set; of a streamed table, `samples` holds only some

    @property
    def classify(self) -> bool:
        return isinstance(self.target, Classes)


def prepare(problem: Problem, preset_name: str, seed: int) -> Task:
    frame, named = as_frame(problem.table)
    _check(problem, len(frame))
    given = problem.weights
    given = _per_row(given, frame, "weights") if isinstance(given, str) else given
    weights = answers.checked_weights(given, len(frame))
    groups, time = _per_row(problem.groups, frame, "groups"), _per_row(problem.time, frame, "time")
    y, target = problem.y, (_classes if problem.classify else _values)(problem, weights)
    if weights is not None and not (kept := weights > 0).all():
        frame, y, weights = frame.filter(kept), y[kept], weights[kept]
        groups, time = (None if each is None else each.filter(kept) for each in (groups, time))
    n_rows = len(frame)
    limits.check_memory(
        BYTES_PER_OUTPUT * n_rows * target.n_outputs, f"Training on {n_rows:,} rows"
    )

    no_inputs = {n: "ignored" for n in (problem.weights, problem.groups) if isinstance(n, str)}
    kinds = no_inputs | dict(problem.kinds)
    encoding = _with_file(profile(frame, named, kinds, problem.conventions), problem)
    values = encoding.values(frame, notes=False)
    rows, targets = encoding.encode_values(values), encode_target(y, target)
    twins = folds.duplicate_groups(rows, encoding.variety)
    if not encoding.is_pixels:
        n_classes = len(target.labels) if isinstance(target, Classes) else 0
        note_leaks(encoding.used, values, targets, n_classes, twins)
    del values

    if problem.validation:
        more_rows, more_targets = _validation_set(encoding, target, *problem.validation)
        _note_overlap(twins, more_rows)
        rows, targets = np.vstack([rows, more_rows]), np.vstack([targets, more_targets])
        split = folds.given_rows(n_rows, len(rows))
        if weights is not None:
            weights = np.append(weights, np.full(len(more_rows), weights.mean()))
    elif time is not None:
        split = folds.latest_rows(_moments(time), repr(time.name))
    else:
        together, unseen = twins, "did not train on it"
        if groups is not None:
            together, unseen = _group_numbers(groups), f"saw no row with its {groups.name!r}"
        preset, random = preset_for(preset_name, encoding, n_rows), np.random.default_rng(seed)
        wording = f"each predicted by networks that {unseen}"
        split = folds.cross_folds(preset, targets[:, 0], together, wording, random)

    samples = Samples(rows, targets, _training_weights(problem, target, targets, weights))
    return Task(encoding, target, samples, weights, split, n_rows)


def encode_target(y: Array, target: Classes | Values) -> Array:
    if isinstance(target, Classes):
        return answers.class_numbers(y, target.labels)[:, None].astype(np.float32)
    values = answers.numeric_target(y)
    if values.shape[1] != target.n_outputs:
        raise InputError(f"y has {values.shape[1]} columns, but the model has {target.n_outputs}.")
    return (target.scaling.apply(values) if target.scaling else values).astype(np.float32)


def _check(problem: Problem, n_rows: int) -> None:
    if n_rows != len(problem.y):
        raise InputError(f"The table has {n_rows} rows, but y has {len(problem.y)}.")
    if n_rows < 2:
        raise InputError(f"Training needs two or more rows, but the table has {n_rows} sample(s).")
    if sum(way is not None for way in (problem.groups, problem.time, problem.validation)) > 1:
        raise InputError("Choose one way to validate: by groups, by time, or on a validation set.")
    if problem.class_weight is not None and not problem.classify:
        raise InputError("Only classes can be balanced, and this target is a quantity.")


def _training_weights(
    problem: Problem, target: Classes | Values, targets: Array, weights: Array | None
) -> Array | None:
    if isinstance(target, Classes):
        numbers = targets[:, 0].astype(np.intp)
        weights = answers.with_class_weights(weights, problem.class_weight, numbers, target.labels)
    if weights is None:
        return None
    # A class of no weight must not leave a batch with none.
    return np.maximum(weights / weights.mean(), 1e-12).astype(np.float32)


def _group_numbers(groups: pl.Series) -> Array:
    return group_keys(groups).rank("dense").to_numpy()


def group_keys(groups: pl.Series) -> pl.Series:
    """Groups match by value, as categories do."""
    text = as_text(groups).fill_null("")
    return text.replace({cell: level_key(cell) for cell in text.unique()})


def _note_overlap(twins: Array | None, validation_rows: Array) -> None:
    if twins is not None:
        n_seen = np.isin(folds.fingerprints(validation_rows), twins).sum()
        if n_seen > len(validation_rows) / 20:
            note(
                f"{n_seen:,} of the {len(validation_rows):,} validation rows are also training "
                "rows, so the scores may flatter the model."
            )


def _with_file(encoding: Encoding, problem: Problem) -> Encoding:
    kinds = {column.name: column.kind for column in encoding.columns}
    of_target = "category" if problem.classify else "number"
    file_kinds = {name: kinds.get(name, of_target) for name in problem.file_columns}
    named = encoding.named and not problem.image_shape
    return replace(encoding, named=named, file_kinds=file_kinds, image_shape=problem.image_shape)


def _per_row(given: Any, frame: pl.DataFrame, role: str) -> pl.Series | None:
    if given is None:
        return None
    if isinstance(given, str):
        return frame[match_names([given], frame.columns)[0]]
    if not isinstance(given, pl.Series) and not hasattr(given, "iloc"):
        given = np.asarray(given)
    if given.shape != (len(frame),):
        raise InputError(f"{role} has shape {given.shape}, but there are {len(frame)} rows.")
    return as_column(given, role)


def _moments(time: pl.Series) -> Array:
    moments = interpret(time)
    if moments.dtype.is_float():
        moments = moments.fill_nan(None)
    if not (moments.dtype.is_numeric() or moments.dtype.is_temporal()) or moments.has_nulls():
        raise InputError(
            f"Validation in time order needs a date or number in every row of {time.name!r}."
        )
    return moments.to_physical().to_numpy()


def _classes(problem: Problem, weights: Array | None) -> Classes:
    labels = answers.distinct_labels(problem.y)
    totals = np.bincount(answers.class_numbers(problem.y, labels), weights)
    if np.count_nonzero(totals) < 2:
        only = labels.tolist()[totals.argmax()]
        raise InputError(f"The target has only one class, {only!r}, so there is nothing to learn.")
    name = problem.target_names[0] if problem.target_names else None
    rarer = int(totals[1] <= totals[0] or totals[0] > 0.4 * totals.sum())
    return Classes(labels, name, from_scores=True, positive=rarer)


def _values(problem: Problem, weights: Array | None) -> Values:
    values = answers.numeric_target(problem.y)
    values = values if weights is None else values[weights > 0]
    size = np.abs(values).max(axis=0) + np.finfo(float).tiny  # squares of huge values overflow
    mean, deviation = (size * moment(values / size, axis=0) for moment in (np.mean, np.std))
    scaling = Scaling(mean, np.where(deviation > 0, deviation, size * 1e-9 + 1e-30))
    return Values(values.shape[1], problem.target_names, scaling, bool(values.min() >= 0))


def _validation_set(
    encoding: Encoding, target: Classes | Values, table: Any, y: Array
) -> tuple[Array, Array]:
    rows, targets = encoding.encode(table), encode_target(y, target)
    if len(rows) != len(targets) or not len(rows):
        raise InputError(f"The validation set has {len(rows)} rows and {len(targets)} targets.")
    if isinstance(target, Classes) and targets.min() < 0:
        stranger = y.tolist()[targets.argmin()]
        raise InputError(f"The validation set has the label {stranger!r}, which training lacks.")
    return rows, targets
