"""Shapley values by sampling: walk from a reference row to the real one, a column at a time."""

import numpy as np

from layerwise.explain.rows import owners
from layerwise.model import Model
from layerwise.network.parameters import Array

BLOCK_VALUES = 2**22


def shapley_values(
    model: Model, rows: Array, outputs: Array, reference: Array, n_orders: int, seed: int
) -> Array:
    """Return (rows, used columns). Every row takes the same walks, whatever table it is in.

    Each order is also walked backwards, which is exact for interactions between two columns.
    """
    owner = owners(model)
    n_columns = owner.max() + 1
    n_orders = len(reference) * -(-n_orders // len(reference))
    turns = np.random.default_rng(seed).random((n_orders, n_columns)).argsort(axis=1)
    turns = np.vstack([turns, n_columns - 1 - turns])  # (walks, columns): when each is switched
    starts = np.arange(len(turns)) % len(reference)
    switched = turns[:, None, owner] <= np.arange(n_columns)[:, None]  # (walks, steps, encoded)
    membership = (owner[:, None] == np.arange(n_columns)).astype(np.float32)
    orders, at_start = turns.argsort(axis=1), model.estimates(reference)[starts]

    def walk(block: Array, wanted: Array) -> Array:
        differs = (block[:, None] != reference) @ membership > 0
        moves = differs[:, starts[:, None], orders]  # a step that changes nothing is not run
        row, path, step = np.nonzero(moves)
        heights = np.zeros((len(block), len(turns), n_columns + 1))
        heights[..., 0] = at_start[:, wanted].T
        if len(row):
            mixed = np.where(switched[path, step], block[row], reference[starts[path]])
            heights[row, path, step + 1] = model.estimates(mixed)[np.arange(len(row)), wanted[row]]
        for at in range(n_columns):
            heights[..., at + 1] = np.where(moves[..., at], heights[..., at + 1], heights[..., at])
        return np.take_along_axis(np.diff(heights), turns[None], axis=2).mean(axis=1)

    widest = max(rows.shape[1], model.target.n_outputs)
    length = max(1, BLOCK_VALUES // (turns.size * widest))
    blocks = (slice(start, start + length) for start in range(0, len(rows), length))
    return np.vstack([walk(rows[block], outputs[block]) for block in blocks])
