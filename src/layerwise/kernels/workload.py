"""How a step's work is cut up. Work is counted in multiply-adds of the forward pass."""

from typing import NamedTuple

from layerwise.kernels.records import Rows
from layerwise.kernels.threads import allowed_threads
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import PADDING, row_stride

ROW_OVERHEAD = 1000
UPDATE_WORK = 16  # updating a parameter costs about as much as this many rows through it
SHARE_WORK = 200_000  # the least that is worth a thread
SHARE_ROWS = 8
LIKELY_TO_PAY = 35  # work per value handed between threads
CALL_WORK = 1_500_000_000  # at most about 0.1 s, so that Ctrl-C is felt at once
UNIT_WORK = 32  # of an activation, which is most of the time in a narrow network
LEVEL_WORK = 5000  # of one level in a chunk, however small
CHUNK_ROWS = 512
CHUNK_WORK = 400_000_000


class Workload(NamedTuple):
    capacity: int  # rows in a chunk
    chunks_per_call: int
    threads: int
    pooled: bool  # each thread sums a gradient of its own; see `learning`
    help_likely_pays: bool


def plan_work(
    architecture: Architecture, rows: Rows, batch_size: int, n_jobs: int | None
) -> Workload:
    sizes, n_parameters = architecture.sizes, architecture.n_parameters
    sparse = rows.starts.size > 0
    row_work = architecture.n_weights + ROW_OVERHEAD
    if sparse:
        row_work -= (sizes[0] - rows.stored.size // (rows.starts.size - 1)) * sizes[1]
    chunk_rows = min(batch_size, CHUNK_ROWS, max(4 * PADDING, CHUNK_WORK // row_work))
    chunk_work = chunk_rows * row_work + UPDATE_WORK * n_parameters

    threads = min(chunk_work // SHARE_WORK, chunk_rows // SHARE_ROWS)
    threads = min(threads, allowed_threads(n_jobs)) if threads > 1 else 1
    values_and_deltas = 2 * batch_size * sum(sizes[1:])
    plain = not sparse and architecture.knots is None
    pooled = plain and threads > 1 and 2 * values_and_deltas > n_parameters
    handed_over = n_parameters + (n_parameters if pooled else values_and_deltas)
    upkeep = UNIT_WORK * chunk_rows * sum(sizes[1:]) + LEVEL_WORK * len(sizes)
    return Workload(
        row_stride(chunk_rows),
        max(1, CALL_WORK // (chunk_work + upkeep)),
        threads,
        pooled,
        batch_size * row_work > LIKELY_TO_PAY * handed_over,
    )
