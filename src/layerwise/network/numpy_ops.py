"""The formulas' operations on NumPy arrays, and the few more that whole passes need."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from layerwise.formulas.ops import Ops, Value


class ArrayOps(Ops, Protocol):
    """What the forward pass asks of a back end whose values also have `@` and slicing."""

    def floor(self, x: Value) -> Value: ...

    def log_softmax(self, z: Value) -> Value:
        """Subtract each row's log-sum-exp."""

    def take_rows(self, table: Value, rows: Value) -> Value:
        """(knots, width) and whole numbers (n, slots) give (n, slots, width)."""

    def join(self, parts: Sequence[Value]) -> Value:
        """Flatten each part's rows, and set the parts side by side."""

    def constant(self, values: Sequence[float], like: Value) -> Value: ...


class NumpyOps:
    log = staticmethod(np.log)
    tanh = staticmethod(np.tanh)
    sqrt = staticmethod(np.sqrt)
    abs = staticmethod(np.abs)
    floor = staticmethod(np.floor)
    cos = staticmethod(np.cos)

    def exp(self, x: Value) -> Value:
        return np.exp(np.minimum(x, 88 if x.dtype == np.float32 else 709))

    def clip(self, x: Value, low: Value, high: Value) -> Value:
        return np.clip(x, low, high)

    def where(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return np.where(condition, if_true, if_false)

    def log_softmax(self, z: Value) -> Value:
        lowered = z - z.max(axis=-1, keepdims=True)
        return lowered - np.log(np.exp(lowered).sum(axis=-1, keepdims=True))

    def take_rows(self, table: Value, rows: Value) -> Value:
        return table[rows.astype(np.intp)]

    def join(self, parts: Sequence[Value]) -> Value:
        rows = [p if p.ndim == 2 else p.reshape(len(p), math.prod(p.shape[1:])) for p in parts]
        return np.concatenate(rows, axis=1)

    def constant(self, values: Sequence[float], like: Value) -> Value:
        return np.array(values, like.dtype)


NUMPY = NumpyOps()
