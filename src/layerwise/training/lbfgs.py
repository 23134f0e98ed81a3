"""Full-batch training by SciPy's L-BFGS, on the compiled gradient."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from layerwise.kernels.stepper import Objective
from layerwise.network.parameters import Array, Parameters
from layerwise.training.loop import Ending, Run

LIMIT_REACHED = 1  # SciPy's status


def minimise(
    run: Run,
    objective: Objective,
    gradient_tolerance: float,
    max_evaluations: int,
    after_epoch: Callable[[Run], None] | None = None,
) -> float:
    """Finish the run with an iteration as each epoch, and return the last loss."""
    from scipy.optimize import minimize

    parameters = run.learner.parameters
    numbering = Parameters(parameters.architecture, np.float64)
    numbering.flat[:] = np.arange(numbering.flat.size)
    in_use = np.concatenate([view.ravel() for view in numbering.arrays().values()]).astype(np.intp)

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        parameters.flat[in_use] = point
        loss, gradient = objective()
        return loss, gradient.flat[in_use].astype(float, copy=False)

    def close_iteration(intermediate_result: Any) -> None:
        run.close_epoch(float(intermediate_result.fun))
        if after_epoch:
            after_epoch(run)
        if run.ending:
            raise StopIteration

    options = {"maxfun": max_evaluations, "maxiter": run.plan.epochs, "gtol": gradient_tolerance}
    with _one_blas_thread():
        result = minimize(
            loss_and_gradient,
            parameters.flat[in_use].astype(float),
            jac=True,
            method="L-BFGS-B",
            callback=close_iteration,
            options=options,
        )
    parameters.flat[in_use] = result.x
    run.check(float(result.fun))
    run.ending = run.ending or (Ending.EPOCHS if result.status == LIMIT_REACHED else Ending.STALLED)
    return float(result.fun)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """SciPy's vector arithmetic would wake BLAS threads, which then spin on the engine's cores.

    threadpoolctl's own `limit` would put back another thread's limit of 1, for good.
    """
    lowered = [(library, n) for library in _blas_libraries() if (n := library.num_threads) != 1]
    for library, _ in lowered:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, n in lowered:
            library.set_num_threads(n)


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
