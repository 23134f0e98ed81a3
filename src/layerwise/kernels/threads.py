"""How many threads to use, and the pool that they come from."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from layerwise.errors import InputError

T = TypeVar("T")


def allowed_threads(n_jobs: int | None = None) -> int:
    """Follow `n_jobs` as scikit-learn counts it; None means all that the environment allows."""
    if n_jobs is not None and not (isinstance(n_jobs, int | Integral) and n_jobs):
        raise InputError(f"n_jobs cannot be {n_jobs!r}. Use None for all allowed cores, or 1.")
    if n_jobs is None and _inside_parallel_search():
        return 1
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if n_jobs is not None:
        return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)
    # joblib sets this in its worker processes, to their share of the cores.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def _inside_parallel_search() -> bool:
    """joblib's other back ends set no limit, so look at whether this is one of their workers."""
    joblib = sys.modules.get("joblib")
    if joblib is None or "OMP_NUM_THREADS" in os.environ:
        return False
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="layerwise")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def call_helpers(task: Callable[[int], Any], threads: int) -> list[Future[Any]]:
    """Offer a task to members 1 to `threads` − 1. The caller must be able to finish it alone."""
    helpers = []
    with suppress(RuntimeError):  # Python allows none once the main thread has ended
        for member in range(1, threads):
            helpers.append(_pool().submit(task, member))
    return helpers


def run_all(task: Callable[[Any], T], items: Iterable[Any], threads: int) -> list[T]:
    """Map on up to `threads` threads, this one included. After an error no new item is begun."""
    queue = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(queue)

    def work(member: int) -> None:
        try:
            while taken := _pop(queue):
                results[taken[0]] = task(taken[1])
        finally:
            queue.clear()

    helpers = call_helpers(work, min(threads, len(queue)))
    work(0)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def _pop(queue: list[T]) -> T | None:
    try:
        return queue.pop()
    except IndexError:
        return None
