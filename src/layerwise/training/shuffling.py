"""The order of rows, pass after pass."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from layerwise.kernels import compilation
from layerwise.network.parameters import Array

MOST_PASSES = 10_000  # of one stream, which bounds the replay after loading


@dataclass
class RandomSnapshot:
    keys: np.ndarray
    position: int

    @classmethod
    def of(cls, random: np.random.RandomState) -> Self:
        state = random.get_state(legacy=False)
        if state["bit_generator"] != "MT19937":
            return cls.of(np.random.RandomState(random.randint(2**31)))
        return cls(state["state"]["key"], state["state"]["pos"])

    def __post_init__(self) -> None:
        self.keys = self.keys.astype(np.uint32)
        if self.keys.shape != (624,) or not 0 <= self.position <= 624 or not self.keys[1:].any():
            raise ValueError("This is not the state of a Mersenne Twister.")

    def copy(self) -> "RandomSnapshot":
        return RandomSnapshot(self.keys, self.position)

    def generator(self) -> np.random.RandomState:
        random = np.random.RandomState(0)
        random.set_state(("MT19937", self.keys, self.position, 0, 0.0))
        return random


@dataclass
class Shuffler:
    """Shuffles the last pass's order again, as scikit-learn does, so that seeds mean the same.

    The fields say how to get back to the current order. The order itself is never saved, because
    a model file should not grow with the number of rows.
    """

    origin: RandomSnapshot
    n_rows: int = 0
    passes: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.passes <= MOST_PASSES:
            raise ValueError(f"No stream of orders has {self.passes} passes.")
        self._random, self._order, self._done = self.origin.copy(), np.arange(0), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Shuffler, (self.origin, self.n_rows, self.passes)

    def next_order(self, n_rows: int, engine: np.dtype[Any]) -> Array:
        """`engine` is the precision that is compiled already. It does not affect the order."""
        if n_rows != self.n_rows or self.passes == MOST_PASSES:
            # Start a new stream, which does not depend on where the last one got to.
            if self.n_rows:
                self.origin = self.origin.copy()
                self.origin.keys += np.uint32((self.passes * 2654435761 + self.n_rows) % 2**32)
                self.origin.position = 624
            self.n_rows, self.passes = n_rows, 0
            self.__post_init__()
        shuffle, random = compilation.entries(engine).shuffle, self._random
        if self._done == 0:
            self._order = np.arange(n_rows)
        self.passes += 1
        while self._done < self.passes:  # more than once only after loading
            random.position = shuffle(self._order, random.keys, random.position)
            self._done += 1
        return self._order
