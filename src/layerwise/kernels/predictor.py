"""Running a network forwards on the compiled engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layerwise.kernels import binding, cache, compilation
from layerwise.kernels.records import PACE, Answers, Net
from layerwise.kernels.threads import allowed_threads, run_all
from layerwise.kernels.workload import ROW_OVERHEAD
from layerwise.network.parameters import Array, Parameters
from layerwise.network.passes import forward
from layerwise.network.samples import Samples, Scaling

BLOCK_ROWS = 48  # whole tiles and whole vectors, and few enough to stay in the nearest cache
WIDE_BLOCK_ROWS = 240  # where the weights outgrow the cache, and each reading should serve more
WIDE_NETWORK = 100_000
PIECE_WORK = 10_000_000  # multiply-adds, enough to pay for waking a thread
LONGEST_PIECE, PIECES = 4 * PIECE_WORK, 16  # given plenty, longer pieces need less of Python
COMPILING_WORK = 20_000_000_000  # NumPy finishes this much sooner than the engine compiles,
LOADING_WORK = 1_500_000_000  # and this much sooner than it loads from the cache
NUMPY_BLOCK_ROWS = 1024
NO_PACE = np.empty(0, PACE)


def is_quicker_in_numpy(networks: Sequence[Parameters], inputs: Any, once: bool = False) -> bool:
    """Loading the engine pays in any process that goes on predicting, unless it does so `once`."""
    dtype = networks[0].dtype
    if compilation.is_loaded(dtype) or not isinstance(inputs, np.ndarray):
        return False
    work = len(inputs) * sum(each.architecture.n_weights + ROW_OVERHEAD for each in networks)
    return work < (LOADING_WORK * once if cache.is_filled(dtype.name) else COMPILING_WORK)


class Predictor:
    """Predicts with whatever the parameters hold at the time. Safe to call from several threads."""

    def __init__(self, parameters: Parameters, scaling: Scaling | None = None) -> None:
        self.parameters, self.scaling = parameters, scaling
        architecture = parameters.architecture
        self._row_work = architecture.n_weights + ROW_OVERHEAD
        self._block = WIDE_BLOCK_ROWS if architecture.n_weights > WIDE_NETWORK else BLOCK_ROWS
        self._net = binding.bind_net(parameters, scaling, False, self._block)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.parameters, self.scaling)

    def outputs(
        self, inputs: Any, n_jobs: int | None = None, in_numpy: bool = False
    ) -> tuple[Array, bool]:
        """Return (rows, outputs), and whether any is NaN, as for a row with NaN or infinity."""
        n_rows, dtype = inputs.shape[0], self.parameters.dtype
        results = self._results(n_rows)
        if in_numpy:
            self._run_in_numpy(inputs, results)
            return results, bool(np.isnan(results).any())
        total = self._run(inputs, binding.no_answers(dtype), np.arange(n_rows), results, n_jobs)
        return results, total != total

    def assess(
        self, samples: Samples, rows: Array, n_jobs: int | None = None
    ) -> tuple[float, Array]:
        """Return the weighted mean loss of some rows, and their outputs."""
        answers = binding.bind_answers(samples, self.parameters)
        results = self._results(rows.size)
        total = self._run(samples.inputs, answers, rows, results, n_jobs)
        weight = rows.size if samples.weights is None else samples.weights[rows].sum(dtype=float)
        return total / weight, results

    def _results(self, n_rows: int) -> Array:
        return np.empty((n_rows, self.parameters.architecture.sizes[-1]), self.parameters.dtype)

    def _run(
        self, inputs: Any, answers: Answers, order: Array, results: Array, n_jobs: int | None
    ) -> float:
        rows, dtype = binding.bind_rows(inputs, self.parameters), results.dtype
        net = self._sparse_net() if rows.starts.size else self._net
        net = binding.skipping_zeros(net, rows, self._block)
        predict = compilation.entries(dtype).predict
        size = binding.scratch_size(net, self._block, 1)
        work = min(max(PIECE_WORK, order.size * self._row_work // PIECES), LONGEST_PIECE)
        length = self._block * max(1, work // (self._row_work * self._block))
        if order.size <= length:
            return predict(
                net, rows, answers, order, results, np.empty(size, dtype), self._block, NO_PACE
            )

        def run_piece(start: int) -> float:
            piece, memory = slice(start, start + length), np.empty(size, dtype)
            return predict(
                net, rows, answers, order[piece], results[piece], memory, self._block, NO_PACE
            )

        return sum(run_all(run_piece, range(0, order.size, length), allowed_threads(n_jobs)))

    def _sparse_net(self) -> Net:
        """Centring would make the rows dense, so move any shift into the first layer's biases."""
        parameters, scaling = self.parameters, self.scaling
        if scaling is not None and scaling.shift.any():
            parameters = parameters.copy()
            parameters.biases[0][:] -= scaling.shift / scaling.spread @ parameters.weights[0]
        return binding.bind_net(parameters, scaling, True, self._block)

    def _run_in_numpy(self, inputs: Any, results: Array) -> None:
        binding.bind_rows(inputs[:1], self.parameters)  # the same checks
        with np.errstate(all="ignore"):
            for start in range(0, len(results), NUMPY_BLOCK_ROWS):
                block = inputs[start : start + NUMPY_BLOCK_ROWS].astype(results.dtype)
                block = block + 0 * block  # infinity becomes NaN, as in the engine
                block = block if self.scaling is None else self.scaling.apply(block)
                results[start : start + NUMPY_BLOCK_ROWS] = forward(self.parameters, block).outputs
