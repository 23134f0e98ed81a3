"""Working out, from the training table, what each column is and which features suit it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, get_args

import numpy as np
import polars as pl

from layerwise.errors import InputError, note, some_of, suggestion
from layerwise.network.parameters import Array
from layerwise.tables import features
from layerwise.tables.columns import Column, Kind, as_numbers, as_text, level_key, suits
from layerwise.tables.encoding import Encoding
from layerwise.tables.matching import match_names
from layerwise.tables.reading import GUESSED, Expected, as_kind, interpret, interpret_table

SAMPLE_ROWS = 200_000  # enough for any quantile
CURVE_STEPS = 48
MOST_EXACT_VALUES, ROWS_PER_EXACT_VALUE = 256, 100  # such a column gets a knot at every value
MOST_CURVES = 200  # a wider table has too many inputs for its rows as it is
MOST_DUMMIES = 4
MOST_RARE_LEVELS = 32  # among more levels, one that was seen once is not learned
FEWEST_PIXELS = 100
MOST_RATINGS = 11
LIKE_NEIGHBOURS = 0.25
DAY = 86_400.0
CYCLES = ((DAY, 24), (7 * DAY, 7), (365.2425 * DAY, 52))

_ID_NAME = re.compile(r"(^|[\W_])((?i:id|uuid|key|index|row|rownames|unnamed: 0))$|[a-z](Id|ID)$")
_MEASURE_NAME = re.compile(r"(?i)year|month|week|day|hour|time|date|age|step|period")


@dataclass(frozen=True)
class _Setting:
    """What the whole table means for each column."""

    pixel_range: tuple[float, float] | None
    curves: bool
    alone: bool


def profile(
    frame: pl.DataFrame,
    named: bool,
    kinds: Mapping[str, str],
    conventions: dict[str, Any] | None = None,
) -> Encoding:
    """`kinds` overrides the guesses. `conventions` come with a frame that a file was read into."""
    stated = _checked_kinds(kinds, frame.columns)
    frame, conventions = _interpreted(frame, stated, conventions)
    sample = frame if len(frame) <= SAMPLE_ROWS else frame.sample(SAMPLE_ROWS, seed=0)
    numeric = [series for series in sample if series.dtype.is_numeric()]
    setting = _Setting(_pixel_range(numeric), len(numeric) <= MOST_CURVES, frame.width == 1)
    columns = []
    for series, sampled in zip(frame, sample, strict=True):
        kind = stated.get(series.name) or kind_of(series)
        if kind == "ignored":
            reason = "as asked" if series.name in stated else f"its type is {series.dtype}"
            columns.append(Column(series.name, kind, reason=reason))
        elif kind == "category":
            columns.append(_category(series, series.name in stated))
        else:
            columns.append(_quantity(sampled, kind, series.name in stated, setting))
    encoding = Encoding(tuple(columns), named, conventions)
    _note_set_aside(encoding, quiet=setting.pixel_range is not None)
    return encoding


def _interpreted(
    frame: pl.DataFrame, stated: dict[str, Kind], conventions: dict[str, Any] | None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read text just as it will be read at prediction, whatever type holds it now."""
    labelled = frame.select(pl.selectors.categorical() | pl.selectors.enum()).columns
    kinds = dict.fromkeys(labelled, "category") | stated
    frame = frame.with_columns(as_kind(frame[name], kind) for name, kind in kinds.items())
    if conventions is None:
        guessed = dict.fromkeys(frame.columns, GUESSED)
        reading = interpret_table(frame, Expected(guessed | kinds))
        return reading.table, reading.conventions
    again = (interpret(frame[name], kind, conventions) for name, kind in kinds.items())
    return frame.with_columns(again), conventions


def _checked_kinds(kinds: Mapping[Any, str], names: list[str]) -> dict[str, Kind]:
    for name, kind in kinds.items():
        if kind not in get_args(Kind):
            raise InputError(
                f"Column {name!r} cannot be {kind!r}. {suggestion(kind, get_args(Kind))}"
            )
    return dict(zip(match_names([str(name) for name in kinds], names), kinds.values(), strict=True))  # type: ignore[arg-type]


def kind_of(series: pl.Series) -> Kind:
    dtype = series.dtype
    if dtype.is_numeric() or dtype in (pl.Duration, pl.Null):
        return "number"
    by_type: dict[Any, Kind] = {pl.Boolean: "boolean", pl.Time: "time"}
    by_type |= dict.fromkeys([pl.Date, pl.Datetime], "date")
    by_type |= dict.fromkeys([pl.String, pl.Categorical, pl.Enum], "category")
    return by_type.get(dtype.base_type(), "ignored")


def _pixel_range(columns: list[pl.Series]) -> tuple[float, float] | None:
    """Many columns that fill one range, each like the next, are pixels or a signal: scale alike."""
    if len(columns) < FEWEST_PIXELS:
        return None
    columns = [series for series in columns if series.count()] or columns
    ends = np.array([(series.min(), series.max()) for series in columns], float)
    low, high = ends[:, 0].min(), ends[:, 1].max()
    filling = (ends[:, 0] == low) & (ends[:, 1] >= low + 0.9 * (high - low))
    fullest = [series for series, fills in zip(columns, filling, strict=True) if fills]
    if filling.mean() < 0.5 or not np.isfinite(high - low):
        return None
    # Flags and ratings share a range too, and so may unrelated measures. They do better one by one.
    middle = fullest[len(fullest) // 4 : 3 * len(fullest) // 4]
    graded = middle[len(middle) // 2].n_unique() > MOST_RATINGS
    return (float(low), float(high)) if graded and _likeness(middle) > LIKE_NEIGHBOURS else None


def _likeness(columns: list[pl.Series]) -> float:
    """Return the usual correlation between a column and the next."""
    x = np.array([as_numbers(series.gather_every(len(series) // 500 + 1)) for series in columns])
    x = np.nan_to_num(x / (np.nanmax(np.abs(x)) or 1))
    x = (x - x.mean(axis=1, keepdims=True)) / (x.std(axis=1, keepdims=True) + 1e-9)
    return float(np.median((x[1:] * x[:-1]).mean(axis=1)))


def _category(series: pl.Series, stated: bool) -> Column:
    spellings = (
        as_text(series)
        .alias("spelling")
        .value_counts()
        .sort("count", "spelling", descending=[True, False])
    )
    counts: Counter[str | None] = Counter()
    shown: dict[str | None, str | None] = {}
    for spelling, count in spellings.iter_rows():
        key = (level_key(spelling) or None) if spelling else None
        counts[key] += count
        shown.setdefault(key, key and spelling)
    n_rows, n_missing = len(series), counts.get(None, 0)
    once = [key for key, count in counts.items() if count == 1 and key]
    if not stated and len(once) >= 10:
        wordy = np.mean([key.count(" ") for key in once]) >= 3
        if len(once) > (0.5 if wordy else 0.9) * (n_rows - n_missing):
            return Column(series.name, "ignored", reason="free text" if wordy else "a row id")
    if len(counts) < 2:
        return Column(series.name, "ignored", reason="empty" if n_missing else "constant")
    least = 1 if len(counts) <= MOST_RARE_LEVELS else 2
    kept = sorted(
        (key for key in counts if counts[key] >= least), key=lambda key: (key is None, key)
    )
    n_kept = sum(counts[key] for key in kept)
    feature: features.AnyFeature = features.Lookup(max(2, len(kept) + 1))
    if 2 <= len(kept) <= MOST_DUMMIES:
        feature = features.Dummies(tuple(counts[key] / n_kept for key in kept))
    return Column(
        series.name,
        "category",
        (feature,),
        levels=tuple(shown[key] for key in kept),
        rare_share=1 - n_kept / n_rows,
        missing_share=n_missing / n_rows,
        variety=len(counts),
    )


def _quantity(series: pl.Series, kind: Kind, stated: bool, setting: _Setting) -> Column:
    if series.count() and not suits(series.dtype, kind):
        raise InputError(f"Column {series.name!r} holds {series.dtype}, which is not a {kind}.")
    values = as_numbers(series)
    present = values[~np.isnan(values)]
    missing = 1 - present.size / values.size
    pixel = setting.pixel_range if kind == "number" else None
    if not present.size or (present.min() == present.max() and not missing):
        return Column(series.name, "ignored", reason="constant" if present.size else "empty")
    ordered = np.sort(
        np.append(present[:: present.size // 1000 + 1], [present.min(), present.max()])
        if pixel
        else present
    )
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    may_be_id = kind == "number" and not (stated or pixel or setting.alone)
    if may_be_id and _is_id(series.name, ordered, distinct):
        return Column(series.name, "ignored", reason="a row id")

    chosen: list[features.AnyFeature] = [features.Gap(missing)] if missing else []
    low, high = float(ordered[0]), float(ordered[-1])
    if pixel:
        chosen.append(
            features.Line(*pixel, float(present.mean()), (pixel[1] - pixel[0]) / 4, shared=True)
        )
    elif distinct.size == 2:
        chosen.append(features.Line(low, high, float(present.mean()), high / 2 - low / 2))
    elif distinct.size > 2:
        lower, middle, upper = _at(ordered, [0.25, 0.5, 0.75]).tolist()
        chosen.append(features.Squash(middle, upper - lower or high / 2 - low / 2))
        if setting.curves:
            chosen.append(_curve(ordered, distinct))
    if kind == "date":
        # A cycle must come round more than once, and the values must fall at different phases.
        chosen += [
            features.Cycle(period, steps)
            for period, steps in CYCLES
            if high - low > 1.5 * period and np.ptp(distinct % period) > period / steps
        ]
    quantiles = tuple(_at(ordered, [0, 0.1, 0.5, 0.9, 1]).tolist())
    sizes = np.sort(np.abs(ordered[ordered != 0]))
    return Column(
        series.name,
        kind,
        tuple(chosen),
        missing_share=missing,
        variety=distinct.size,
        quantiles=quantiles,
        sizes=tuple(_at(sizes, [0.1, 0.5, 0.9]).tolist()) if sizes.size >= 30 else None,
    )


def _is_id(name: str, ordered: Array, distinct: Array) -> bool:
    if distinct.size < max(10, 0.9 * ordered.size) or (distinct != np.round(distinct)).any():
        return False
    # Rows may have been left out of a long count, but a short one must be whole to stand out.
    span = distinct.size * (2 if distinct.size >= 30 else 1)
    counts_rows = distinct.size == ordered.size and np.ptp(distinct) < span
    return bool(_ID_NAME.search(name) or (counts_rows and not _MEASURE_NAME.search(name)))


def _curve(ordered: Array, distinct: Array) -> features.Curve:
    """Quantiles of the values serve the dense parts, and of the distinct values the sparse."""
    exact = (
        CURVE_STEPS < distinct.size <= min(MOST_EXACT_VALUES, ordered.size / ROWS_PER_EXACT_VALUE)
    )
    edges = distinct
    if not exact and distinct.size > CURVE_STEPS + 1:
        levels = np.linspace(0, 1, CURVE_STEPS // 2 + 1)
        edges = np.union1d(_at(ordered, levels), _at(distinct, levels[1:] - 1 / CURVE_STEPS))
    ranks = (ordered.searchsorted(edges) + ordered.searchsorted(edges, "right")) / (
        2 * ordered.size
    )
    scores = np.array([NormalDist().inv_cdf(rank) for rank in ranks.clip(0.002, 0.998)])
    of_rows = np.interp(ordered, edges, scores)
    return features.Curve(edges, (scores - of_rows.mean()) / (of_rows.std() or 1), exact)


def _at(ordered: Array, levels: Any) -> Array:
    return ordered[np.round(np.asarray(levels) * (ordered.size - 1)).astype(np.intp)]


def _note_set_aside(encoding: Encoding, quiet: bool) -> None:
    aside = [c for c in encoding.columns if not c.features and c.reason != "as asked"]
    listed = some_of([f"{column.name!r} ({column.reason})" for column in aside], 8)
    if not encoding.used:
        raise InputError(f"No column is left to learn from{': ' * bool(aside)}{listed}.")
    if aside and not quiet:
        note(f"Set aside: {listed}. To use such a column, state its kind (--kind, or kinds=).")
