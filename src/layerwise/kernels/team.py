"""Sharing each phase of a step between threads, by atomics alone.

A phase has one share per thread. A thread takes its own share first and then any that nobody has
claimed, so a helper that is late, descheduled or lost in a fork holds nobody up. The result does
not depend on who did which share.
"""

from layerwise.kernels.compilation import kernel
from layerwise.kernels.simd.machine import atomic_raise_to, atomic_read, yield_thread
from layerwise.network.parameters import PADDING, Array

CLAIMED, FINISHED = range(2)  # a share's counters, in phases, on a cache line of their own
SPINS_BEFORE_YIELDING = 20_000


@kernel
def team_size(team: Array) -> int:
    return team.size // PADDING


@kernel
def next_share(team: Array, member: int, phase: int) -> int:
    """Claim a share of the phase. When none is left, wait until all are finished and return -1."""
    size = team_size(team)
    for turn in range(size):
        share = member + turn - size * (member + turn >= size)
        at = share * PADDING + CLAIMED
        if atomic_read(team, at) <= phase and atomic_raise_to(team, at, phase + 1) <= phase:
            return share
    for share in range(size):
        spins = 0
        while atomic_read(team, share * PADDING + FINISHED) <= phase:
            spins += 1
            if spins > SPINS_BEFORE_YIELDING:
                yield_thread()
    return -1


@kernel
def finish_share(team: Array, share: int, phase: int) -> None:
    atomic_raise_to(team, share * PADDING + FINISHED, phase + 1)


@kernel
def share_of(count: int, unit: int, share: int, shares: int) -> tuple[int, int]:
    """Split range(count) evenly, at multiples of `unit`, and return one part's start and stop."""
    units = count / unit / shares
    start = min(count, unit * int(share * units + 0.5))
    stop = min(count, unit * int((share + 1) * units + 0.5))
    return start, count if share == shares - 1 else stop
