"""Which rows each network trains on, and which it is judged on."""

from typing import NamedTuple

import numpy as np

from layerwise.errors import InputError
from layerwise.network.parameters import Array
from layerwise.training.ensemble.recipes import Preset

LATEST_SHARE = 0.2
ODD = np.uint64(0x9E3779B97F4A7C15)


class Fold(NamedTuple):
    """Held-out rows come in two halves, so that each can be scored at the other's best round."""

    training: Array
    halves: tuple[Array, Array]

    @property
    def held(self) -> Array:
        return np.concatenate(self.halves)


class Split(NamedTuple):
    folds: list[Fold]
    wording: str  # of the held-out rows
    refit: bool = False  # the final networks train on every row
    groups: Array | None = None  # a number for each row; rows that share one are not independent


def cross_folds(
    preset: Preset, strata: Array, groups: Array | None, wording: str, random: np.random.Generator
) -> Split:
    """Deal rows, or whole groups, into folds. Dealing in the order of `strata` balances them."""
    n_rows = len(strata)
    if groups is None:
        first_rows = groups = np.arange(n_rows)
    else:
        _, first_rows, groups = np.unique(groups, return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        raise InputError("Validation needs at least two groups, or two different rows.")
    count = min(preset.folds, len(first_rows))
    hands = min(max(count, 2, n_rows // preset.held_rows), len(first_rows))
    shuffled = random.permutation(len(first_rows))
    dealt = np.empty(len(first_rows), np.intp)
    dealt[shuffled[np.argsort(strata[first_rows[shuffled]], kind="stable")]] = np.arange(len(dealt))
    hand, half = (dealt % hands)[groups], (dealt // hands % 2 == 1)[groups]
    folds = [
        Fold(np.flatnonzero(~held), (np.flatnonzero(held & ~half), np.flatnonzero(held & half)))
        for held in (hand == number for number in range(count))
    ]
    return Split(folds, wording, groups=groups if len(first_rows) < n_rows else None)


def latest_rows(times: Array, name: str) -> Split:
    ordered = np.sort(times)
    start = ordered[int(len(times) * (1 - LATEST_SHARE))]
    if start == ordered[0] and start == ordered[-1]:
        raise InputError(f"Validation in time order needs two or more different times in {name}.")
    late = times > start if start == ordered[0] else times >= start  # never split one moment
    held = np.flatnonzero(late)[np.argsort(times[late], kind="stable")]
    wording = f"the latest by {name}, predicted from the earlier ones"
    return Split([_in_halves(np.flatnonzero(~late), held)], wording, refit=True)


def given_rows(n_training: int, n_rows: int) -> Split:
    fold = _in_halves(np.arange(n_training), np.arange(n_training, n_rows))
    return Split([fold], "your validation set")


def _in_halves(training: Array, held: Array) -> Fold:
    return Fold(training, (held[: (len(held) + 1) // 2], held[(len(held) + 1) // 2 :]))


def duplicate_groups(rows: Array, variety: float) -> Array | None:
    """Group rows that repeat, so that none is scored by a network that trained on its twin.

    `variety` is the log of the number of rows that the columns could form. Where that is small,
    new data will repeat the training rows too, and holding all twins out would mislead.
    """
    return fingerprints(rows) if twins_matter(len(rows), variety) else None


def twins_matter(n_rows: int, variety: float) -> bool:
    return bool(variety >= np.log(n_rows) + 3)


def fingerprints(rows: Array) -> Array:
    """Return a number for each encoded row, which only an equal row shares."""
    factors = np.cumprod(np.full(rows.shape[1], ODD))
    length = max(1, 2**18 // rows.shape[1])
    blocks = (rows[start : start + length].view(np.uint32) for start in range(0, len(rows), length))
    return np.concatenate([block.astype(np.uint64) @ factors for block in blocks])
