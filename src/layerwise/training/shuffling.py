"""The order of rows, pass after pass."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from layerwise.network.parameters import Array


@dataclass(frozen=True)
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
        if self.keys.shape != (624,) or not 0 <= self.position <= 624:
            raise ValueError("This is not the state of a Mersenne Twister.")

    def generator(self) -> np.random.RandomState:
        random = np.random.RandomState(0)
        random.set_state(("MT19937", self.keys, self.position))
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
        self._live: tuple[np.random.RandomState, Array] | None = None

    @classmethod
    def taking_over(cls, random: np.random.RandomState, shared: bool) -> Self:
        """Go on from a generator's state. One that others draw from is copied, not used."""
        shuffler = cls(RandomSnapshot.of(random))
        if not shared:
            shuffler._live = random, np.arange(0)
        return shuffler

    def __reduce__(self) -> tuple[Any, ...]:
        return Shuffler, (self.origin, self.n_rows, self.passes)

    def next_order(self, n_rows: int) -> Array:
        random, order = self._live or self._replay()
        if n_rows != self.n_rows:
            self.origin, self.n_rows, self.passes = RandomSnapshot.of(random), n_rows, 0
            order = np.arange(n_rows)
        random.shuffle(order)
        self._live, self.passes = (random, order), self.passes + 1
        return order

    def _replay(self) -> tuple[np.random.RandomState, Array]:
        random, order = self.origin.generator(), np.arange(self.n_rows)
        for _ in range(self.passes):
            random.shuffle(order)
        return random, order
