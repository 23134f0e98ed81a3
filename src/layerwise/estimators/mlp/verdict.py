"""Warn only when a fit went wrong: it learned nothing, or was cut short while clearly improving."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from layerwise.training.baselines import constant_loss
from layerwise.training.learner import Subset
from layerwise.training.loop import Ending, Run

WINDOW = 10  # epochs
# Still improving: over the window, the loss fell by both these parts of the constant's loss and
# of its own. A large fall on one measure makes up for a small one on the other.
CLEAR_FALLS = ((0.03, 0.0), (0.01, 0.1), (0.001, 0.3))
CLEAR_FALLS_OF_LBFGS = ((0.002, 0.03),)  # its curve has no noise, and an iteration is a single step


def warn_if_poor(run: Run, watched: Subset, last_loss: float, lbfgs: bool) -> None:
    constant = constant_loss(run.result.architecture, *watched.answers())
    if constant == 0:
        return
    progress, early = run.progress, run.plan.early_stopping
    curve = [min(constant, last_loss), last_loss] if not progress.losses else progress.losses
    curve = (progress.validation_losses or curve) if early else curve
    before = curve[-WINDOW - 1] if len(curve) > WINDOW else max(curve[0], constant)
    fall = before - curve[-1]
    clear = CLEAR_FALLS_OF_LBFGS if lbfgs else CLEAR_FALLS
    improving = any(fall > part * constant and fall > own * before for part, own in clear)

    if improving and run.ending in (Ending.EPOCHS, Ending.TIME):
        limit = "max_time" if run.ending == Ending.TIME else "max_iter"
        limit = "max_fun" if run.ending == Ending.EPOCHS and run.epochs < run.plan.epochs else limit
        if run.plan.schedule != "cosine":
            _warn(
                f"Training reached {limit} after {run.epochs} iterations while the loss was still "
                f"falling ({before:.4g} to {curve[-1]:.4g}). Raise {limit} for a better model."
            )
            return
    loss = progress.best_loss if early and progress.best_loss is not None else last_loss
    if loss > 0.99 * constant and not early:  # the curve includes the penalty and dropout
        loss = run.learner.training_loss(run.result)
    if loss > 0.99 * constant:
        _warn(
            f"The model is no better than a constant: its {'validation' if early else 'training'} "
            f"loss is {loss:.4g}, against {constant:.4g}. Try another learning_rate_init, more "
            "iterations or other inputs."
        )


def _warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
