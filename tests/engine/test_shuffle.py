import copy

import numpy as np
import pytest

from layerwise.training import shuffling
from layerwise.training.shuffling import RandomSnapshot, Shuffler

ENGINE = np.dtype(np.float32)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 4, 5, 255, 256, 257, 1000, 70_000])
@pytest.mark.parametrize("drawn_before", [0, 311, 312])
def test_orders_are_those_of_numpy(n_rows, drawn_before):
    random, expected = np.random.RandomState(n_rows), np.arange(n_rows)
    random.rand(drawn_before)
    shuffler = Shuffler(RandomSnapshot.of(random))
    for _ in range(4):
        random.shuffle(expected)
        np.testing.assert_array_equal(shuffler.next_order(n_rows, ENGINE), expected)


def test_a_copy_goes_on_with_the_same_orders_and_none_comes_twice(monkeypatch):
    monkeypatch.setattr(shuffling, "MOST_PASSES", 3)
    shuffler = Shuffler(RandomSnapshot.of(np.random.RandomState(np.random.PCG64(0))))
    seen, counts = set(), [30] * 8 + [20, 30, 20, 20]
    for n_rows in counts:
        twin = copy.deepcopy(shuffler)
        order = shuffler.next_order(n_rows, ENGINE).tolist()
        assert order == twin.next_order(n_rows, ENGINE).tolist()
        assert sorted(order) == list(range(n_rows))
        seen.add(tuple(order))
    assert len(seen) == len(counts)
