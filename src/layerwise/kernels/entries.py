"""The functions that Python calls. Each does many steps or blocks with no Python between."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from layerwise.kernels import passes, records, twister, views
from layerwise.kernels.compilation import kernel
from layerwise.kernels.learning import Step, add_gradient, learn
from layerwise.kernels.records import (
    DECAY,
    DROPOUT,
    RATE,
    WEIGHT,
    Answers,
    Net,
    Pass,
    Rows,
    Scratch,
    Solver,
)
from layerwise.kernels.routines.inputs import summarise_columns
from layerwise.kernels.routines.units import activate
from layerwise.kernels.simd.machine import FLUSH_DENORMALS, lanes_of, swap_float_mode
from layerwise.kernels.simd.routine import link_routines
from layerwise.kernels.team import finish_share, next_share, share_of, team_size
from layerwise.network.parameters import CACHE_LINE, Array


def train(
    net: Net,
    rows: Rows,
    answers: Answers,
    scratch: Scratch,
    solver: Solver,
    run: Pass,
    chunks: tuple[int, int],
    team: Array,
    member: int,
) -> None:
    """Take a range of the pass's chunks. Every member of the team makes the same call."""
    mode = swap_float_mode(-1, FLUSH_DENORMALS)
    shares, phase = team_size(team), 0
    chunks_per_batch = -(-run.batch_size // scratch.capacity)
    for chunk in range(*chunks):
        index, part = divmod(chunk, chunks_per_batch)
        batch = run.order[index * run.batch_size : (index + 1) * run.batch_size]
        start, stop = part * scratch.capacity, (part + 1) * scratch.capacity
        picked, plan = batch[start:stop], run.schedule[index]
        if picked.size == 0:
            break
        opens, closes, key = part == 0, stop >= batch.size, run.first_key + chunk
        step = Step(plan[RATE], plan[DECAY], plan[DROPOUT], key, plan[WEIGHT], opens, closes)
        queue = run.order[index * run.batch_size + start :]  # these rows, then those to fetch ahead
        share_of_pass = batch.size / step.total_weight / run.order.size

        # First each share of the rows goes forwards and backwards. Then each share of the weights
        # learns from all the rows.
        for learning in (False, True):
            share = next_share(team, member, phase)
            while share >= 0:
                if learning:
                    loss = learn(net, rows, picked, scratch, solver, step, share, shares)
                else:
                    loss = _propagate(
                        net, rows, answers, queue, picked.size, scratch, solver, step, share, shares
                    )
                run.losses[share, 0] += share_of_pass * loss
                finish_share(team, share, phase)
                share = next_share(team, member, phase)
            phase += 1
    swap_float_mode(0, mode)
    link_routines()


@kernel
def _propagate(
    net: Net,
    rows: Rows,
    answers: Answers,
    queue: Array,
    count: int,
    scratch: Scratch,
    solver: Solver,
    step: Step,
    share: int,
    shares: int,
) -> float:
    """Take a share of the chunk's rows forwards and backwards, and return their loss."""
    top, bottom = share_of(count, lanes_of(scratch.flat), share, shares)
    pooled, count = len(solver.gradients) > 1, bottom - top
    factor, key = step.dropout, step.dropout_key
    if pooled:  # no other thread reads these rows, so keep them clear of its prefetching
        scratch = Scratch(scratch.flat[share * (scratch.flat.size // shares) :], scratch.capacity)
    spare = views.spare_of(net, scratch, share)
    passes.forward(net, rows, queue[top:], count, scratch, top, spare, solver.pace, factor, key)
    loss = passes.judge(net, answers, queue[top:bottom], scratch, top)
    passes.backward(net, scratch, top, count, spare, factor * solver.pace[0]["dropout"] > 0)
    if pooled:
        add_gradient(net, scratch, top, count, solver, step, share)
    return loss


def predict(
    net: Net,
    rows: Rows,
    answers: Answers,
    order: Array,
    results: Array,
    memory: Array,
    capacity: int,
    no_pace: Array,
) -> float:
    """Write the outputs of the rows in `order` to `results`.

    With targets, return the summed loss. Without, return NaN if any output is NaN, else 0.
    """
    mode = swap_float_mode(-1, FLUSH_DENORMALS)
    aligned = (CACHE_LINE - np.int64(memory.ctypes.data) % CACHE_LINE) // memory.itemsize
    scratch, total = Scratch(memory[aligned:], capacity), 0.0
    spare = views.spare_of(net, scratch, 0)
    for start in range(0, order.size, capacity):
        picked = order[start : start + capacity]
        passes.forward(net, rows, order[start:], picked.size, scratch, 0, spare, no_pace, 0.0, 0)
        values = views.by_output(net, scratch, views.OUTPUTS, 0, picked.size)
        if answers.targets.size:
            total += passes.judge(net, answers, picked, scratch, 0)
        else:
            scores = views.by_output(net, scratch, views.SCORES, 0, picked.size)
            activate(values, scores, net.levels[-1]["activation"])
        for row in range(picked.size):
            for output in range(len(values)):
                results[start + row, output] = values[output, row]
                if np.isnan(values[output, row]):
                    total = np.nan
    swap_float_mode(0, mode)
    link_routines()
    return total


def summarise(data: Array, summary: Array) -> None:
    """Update each column's least value, greatest value and sum of squares, in one reading."""
    summarise_columns(summary, data)
    link_routines()


def signatures(dtype: np.dtype[Any]) -> list[tuple[Callable[..., Any], tuple[Any, ...]]]:
    """One signature each, so that no input can cause another compile."""

    def array(element: Any, dimensions: int = 1, *, readonly: bool = False) -> Any:
        return types.Array(numba.from_dtype(np.dtype(element)), dimensions, "C", readonly=readonly)

    def record(kind: Any, *fields: Any) -> Any:
        return types.BaseTuple.from_types(fields, kind)

    flat, whole, real, flag = array(dtype), types.int64, types.float64, types.boolean
    indices, pace = array(np.int64), array(records.PACE)
    given, given_table = array(dtype, readonly=True), array(dtype, 2, readonly=True)
    starts, columns = array(np.int64, readonly=True), array(np.int32, readonly=True)
    net = record(
        Net, flat, array(records.LEVEL), array(dtype, 2), indices, *[whole] * 5, real, *[flag] * 3
    )
    data = (
        net,
        record(Rows, given_table, starts, columns, given),
        record(Answers, given_table, given),
    )
    scratch = record(Scratch, flat, whole)
    solver = record(Solver, whole, flat, real, pace, *[array(dtype, 2)] * 2, flat, flat)
    run = record(Pass, indices, whole, array(np.float64, 2), whole, array(np.float64, 2))
    return [
        (train, (*data, scratch, solver, run, types.UniTuple(whole, 2), indices, whole)),
        (predict, (*data, indices, array(dtype, 2), flat, whole, pace)),
        (twister.shuffle, (indices, array(np.uint32), whole)),
        (summarise, (given_table, array(dtype, 2))),
    ]
