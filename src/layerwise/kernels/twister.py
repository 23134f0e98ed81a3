"""`RandomState.shuffle`, draw for draw, at a quarter of its cost.

Sharing scikit-learn's order of rows ties us to NumPy's legacy generator, whose shuffle would take a
tenth of a small network's epoch. The constants are those of Matsumoto and Nishimura's MT19937.
"""

import numpy as np

from layerwise.kernels.compilation import kernel
from layerwise.network.parameters import Array

WORDS, MIDDLE = 624, 397


def shuffle(order: Array, keys: Array, position: int) -> int:
    """Shuffle in place. `keys` are advanced in place too, and the new position is returned."""
    last = order.size - 1
    mask = 1
    while mask < last:
        mask = 2 * mask + 1
    while last > 0:
        if position == WORDS:
            _twist(keys)
            position = 0
        drawn = _tempered(int(keys[position])) & mask
        position += 1
        # A draw past the end is rejected by swapping the last row with itself, with no branch.
        other = np.uint64(min(drawn, last))
        order[other], order[np.uint64(last)] = order[np.uint64(last)], order[other]
        last -= drawn <= last
        if last <= mask >> 1:
            mask >>= 1
    return position


@kernel
def _twist(keys: Array) -> None:
    for at in range(WORDS - MIDDLE):
        keys[at] = _next_word(keys[at], keys[at + 1], keys[at + MIDDLE])
    for at in range(WORDS - MIDDLE, WORDS - 1):
        keys[at] = _next_word(keys[at], keys[at + 1], keys[at + MIDDLE - WORDS])
    keys[-1] = _next_word(keys[-1], keys[0], keys[MIDDLE - 1])


@kernel
def _next_word(word: int, following: int, middle: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return middle ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DF)


@kernel
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)
