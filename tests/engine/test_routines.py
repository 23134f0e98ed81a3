"""The tile, the transpose and the vector functions, on their own."""

import re
from itertools import product

import numpy as np
import pytest
from numba import njit

from layerwise.kernels.compilation import OPTIONS
from layerwise.kernels.records import TALLEST
from layerwise.kernels.routines import product as routines
from layerwise.kernels.routines.product import ADD, FUSE, FUSE_WITH_SLOPES, REPLACE, SCALE
from layerwise.kernels.simd.cpu import REGISTERS, registers_for
from layerwise.kernels.simd.machine import matrix_in
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.routine import link_routines, routine

FUNCTIONS = ("exp", "log", "tanh")
SIDE = 96
GUARD = -77.0
MERGED = {
    REPLACE: lambda old, new: new,
    ADD: np.add,
    SCALE: np.multiply,
    FUSE: lambda old, new: np.maximum(new, 0),
    FUSE_WITH_SLOPES: lambda old, new: np.maximum(new, 0),
}
compiled = njit(**OPTIONS)


@compiled
def multiply_panel(target, left, right, rows, depth, columns, merge, to_slopes, lists):
    n_lists = 1 if rows == 1 else rows // TALLEST
    terms = matrix_in(lists, 0, n_lists * (lists.size > 0), depth + 1, depth + 1)
    routines.list_terms(terms, matrix_in(left, SIDE + 1, rows, depth, SIDE))
    routines.multiply_panel(
        matrix_in(target, SIDE + 1, rows, columns, SIDE),
        matrix_in(left, SIDE + 1, rows, depth, SIDE),
        matrix_in(right, SIDE + 1, depth, columns, SIDE),
        merge,
        (to_slopes, 0, 0),
        terms,
    )


@compiled
def transpose(target, source, rows, columns, merge):
    routines.transpose(
        matrix_in(target, SIDE + 1, rows, columns, SIDE),
        matrix_in(source, SIDE + 1, columns, rows, SIDE),
        merge,
    )


@routine
def _apply(code, results, values, which):
    for name in code.switch(which, FUNCTIONS):
        for at in code.along(results):
            results[at] = getattr(ops, name)(values[at])


@compiled
def _apply_compiled(results, values, which):
    _apply(results, values, which)
    link_routines()


def apply(name, values):
    padded = np.resize(values, -(-len(values) // 16) * 16)
    results = np.empty_like(padded)
    _apply_compiled(results, padded, FUNCTIONS.index(name))
    return results[: len(values)]


class Guarded:
    """Small whole numbers, whose arithmetic is exact, with a guard value all around them."""

    def __init__(self, rows, columns, dtype, guard, random):
        self.whole = np.full((SIDE, SIDE), guard, dtype)
        self.inside = self.whole[1 : rows + 1, 1 : columns + 1]
        self.inside[:] = random.integers(-4, 5, (rows, columns))

    def holding(self, values):
        expected = self.whole.copy()
        expected[1:, 1:][: values.shape[0], : values.shape[1]] = values
        return expected


@pytest.mark.parametrize("skips_zeros", [False, True])
@pytest.mark.parametrize("merge", MERGED)
def test_tile_at_every_remainder(dtype, merge, skips_zeros):
    random = np.random.default_rng(0)
    widest = REGISTERS.tile_vectors * REGISTERS.lanes(dtype().itemsize)
    for rows, columns in product(range(2 * TALLEST + 2), range(1, widest + 1)):
        depth = random.choice([0, 1, 2, 7, 33])
        left, right = (
            Guarded(*s, dtype, np.nan, random) for s in [(rows, depth), (depth, columns)]
        )
        target, slopes = (Guarded(rows, columns, dtype, GUARD, random) for _ in range(2))
        left.inside *= random.random(left.inside.shape) < (0.1 if skips_zeros else 1)
        left.inside += 0  # no −0
        lists = np.full(SIDE * skips_zeros, GUARD, dtype)
        result = left.inside @ right.inside
        expected = target.holding(MERGED[merge](target.inside, result))
        expected_slopes = slopes.holding(result > 0 if merge == FUSE_WITH_SLOPES else slopes.inside)
        to_slopes = slopes.whole.ctypes.data - target.whole.ctypes.data
        multiply_panel(
            target.whole, left.whole, right.whole, rows, depth, columns, merge, to_slopes, lists
        )
        assert np.array_equal(target.whole, expected), (rows, depth, columns)
        assert np.array_equal(slopes.whole, expected_slopes), (rows, depth, columns)


@pytest.mark.parametrize("merge", [REPLACE, ADD, SCALE])
def test_transpose_at_every_remainder(dtype, merge):
    random = np.random.default_rng(0)
    for rows, columns in product(range(2 * REGISTERS.lanes(dtype().itemsize) + 2), repeat=2):
        source = Guarded(columns, rows, dtype, np.nan, random)
        target = Guarded(rows, columns, dtype, GUARD, random)
        expected = target.holding(MERGED[merge](target.inside, source.inside.T))
        transpose(target.whole, source.whole, rows, columns, merge)
        assert np.array_equal(target.whole, expected), (rows, columns)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_accurate_to_a_few_units_in_the_last_place(dtype, name):
    limit = 87 if dtype == np.float32 else 708
    sizes = np.concatenate([np.geomspace(1e-30, limit, 50_000), np.linspace(0, 3, 50_000)])
    values = np.concatenate([-sizes, sizes])
    values = (np.exp(values) if name == "log" else values).astype(dtype)
    expected = getattr(np, name)(values.astype(float))
    np.testing.assert_allclose(apply(name, values), expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.skipif(not REGISTERS.slow_masked_stores, reason="this CPU may mask its stores")
def test_the_end_of_a_row_is_stored_without_a_mask(dtype):
    apply("exp", np.ones(3, dtype))
    for assembly in _apply_compiled.inspect_asm().values():
        assert "9layerwise6_apply" in assembly
        assert not re.search(r"maskmovp[sd]\s+%", assembly)


def test_functions_saturate_and_pass_nan_on(dtype):
    extremes = np.array([-np.inf, -1e30, 1e30, np.inf], dtype)
    assert apply("tanh", extremes).tolist() == [-1, -1, 1, 1]
    assert (apply("exp", extremes[:2]) < 1e-37).all()
    assert (apply("exp", extremes[2:]) > 1e37).all() and np.isfinite(apply("exp", extremes)).all()
    for name in FUNCTIONS:
        results = apply(name, np.array([1, np.nan, -np.nan, 1], dtype))
        assert np.isnan(results).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("features", "lanes", "vectors"),
    [("+avx2,+avx512f", 16, 4), ("+avx2,-avx512f", 8, 2), ("+neon", 4, 4), ("", 4, 2)],
)
def test_tile_shape_follows_the_cpu(features, lanes, vectors):
    registers = registers_for(features)
    assert (registers.lanes(4), registers.tile_vectors) == (lanes, vectors)
