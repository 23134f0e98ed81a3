"""Full-batch training by SciPy's L-BFGS, on the compiled gradient."""

from collections.abc import Callable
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
    # SciPy's vector arithmetic would wake BLAS threads, which then spin on the engine's cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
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


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
