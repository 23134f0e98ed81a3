"""Reaching a scheduler that the user has started, and waiting for its workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import Any
from uuid import uuid4

from layerwise.errors import InputError, require

distributed: Any = require("dask.distributed", "cluster", "Training on several machines")

CONNECT_SECONDS = 10
LONELY_SECONDS = 60  # that a run waits for a worker, when there is none


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """Yield a client. It only dials out: one made without an address would start a cluster."""
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    if not (isinstance(scheduler, str) and scheduler.strip()):
        raise InputError(f"The scheduler must be an address or a Dask client, not {scheduler!r}.")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield client


def worker_threads(client: Any) -> dict[str, int]:
    """Return each worker's number of threads, once there is a worker."""
    deadline = time.perf_counter() + LONELY_SECONDS
    while client.status == "running" and time.perf_counter() < deadline:
        if threads := client.nthreads():
            return dict(threads)
        time.sleep(0.2)
    if client.status != "running":
        raise ConnectionError("The connection to the Dask scheduler was lost")
    raise ConnectionError("The Dask scheduler has no workers. Start one with `dask worker`")


def wait(client: Any, futures: Sequence[Any], enough: Callable[..., bool] = all) -> None:
    """Dask runs a lost worker's tasks again on the others, but would wait for ever for none.

    Its own `wait` is not used, because that needs a client to be the global default.
    """
    changed = Event()
    for future in futures:
        if not future.done():
            future.add_done_callback(lambda _: changed.set())
    while not enough(future.done() for future in futures):
        if not changed.wait(1):
            worker_threads(client)
        changed.clear()


def results(client: Any, futures: Sequence[Any]) -> list[Any]:
    wait(client, futures)
    with explaining_losses():
        return list(client.gather(list(futures)))


@contextmanager
def explaining_losses() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise ConnectionError(
            "Workers keep dying on the same task. Give them more memory"
        ) from None
    except distributed.CancelledError:
        raise ConnectionError(
            "The cluster lost the scheduler, or data that it cannot compute again"
        ) from None


def submit(client: Any, function: Callable[..., Any], *arguments: Any, **where: Any) -> Any:
    """Name the task at random, since Dask would otherwise hash all that it is given."""
    name = getattr(getattr(function, "func", function), "__name__", "pick").strip("_")
    return client.submit(function, *arguments, key=f"{name}-{uuid4().hex}", **where)
