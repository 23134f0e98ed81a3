"""Choosing the probability above which the rarer of two classes is predicted."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from layerwise.errors import InputError, note
from layerwise.model import Classes, Model, Values
from layerwise.model.scores import sweep
from layerwise.model.summary import OperatingPoint, Scores
from layerwise.network.parameters import Array
from layerwise.training.ensemble.held_out import HeldOut

MOST_POINTS = 300
_GOAL = re.compile(r"(recall|precision)=(0?\.\d+|1|1\.0+)")


def check_goal(goal: float | str | None, target: Classes | Values) -> None:
    if goal is None:
        return
    is_probability = isinstance(goal, float) and 0 < goal < 1
    if not (is_probability or goal == "f1" or _GOAL.fullmatch(str(goal))):
        raise InputError(
            "threshold must be a probability between 0 and 1, 'f1', or a goal such as "
            f"'recall=0.9' or 'precision=0.8', not {goal!r}."
        )
    if isinstance(target, Values) or len(target.labels) != 2 or target.multilabel:
        raise InputError("A threshold needs a target with exactly two classes.")


def operating_points(target: Classes, held: HeldOut, scores: Array) -> tuple[OperatingPoint, ...]:
    positive = held.targets[:, 0] == target.positive
    if len(target.labels) != 2 or positive.all() or not positive.any():
        return ()
    weights = None if held.task.row_weights is None else held.task.row_weights[held.rows]
    curve = sweep(positive, target.estimates(scores)[:, target.positive], weights)
    between = (curve.thresholds + np.append(curve.thresholds[1:], 0)) / 2
    chosen = np.unique(curve.recall.searchsorted(np.linspace(0, 1, MOST_POINTS + 1)[1:]))
    columns = (values[chosen].tolist() for values in (between, curve.precision, curve.recall))
    return tuple(map(OperatingPoint, *columns))


def threshold_for(goal: float | str, points: Sequence[OperatingPoint]) -> float:
    if isinstance(goal, float):
        return goal
    if not points:
        raise InputError(f"threshold={goal!r} needs held-out rows of both classes.")
    if goal == "f1":
        best = max(points, key=lambda p: p.precision * p.recall / (p.precision + p.recall or 1))
        return best.threshold
    measure, level = goal.split("=")
    if not (meeting := [p for p in points if getattr(p, measure) >= float(level)]):
        most = max(getattr(point, measure) for point in points)
        raise InputError(f"No threshold gives {goal} on the held-out rows: the most is {most:.3f}.")
    return meeting[0 if measure == "recall" else -1].threshold


def with_threshold(
    target: Classes, goal: float | str | None, held: HeldOut, scores: Array
) -> Classes:
    if goal is None:
        return target
    try:
        threshold = threshold_for(goal, operating_points(target, held, scores))
    except InputError as error:  # the training is done, and another goal needs no more of it
        note(f"{error} The threshold stays at {target.threshold}; it can be set when predicting.")
        return target
    return replace(target, threshold=threshold)


def rethreshold(model: Model, goal: float | str) -> Model:
    """Return the model with another threshold. Its summary keeps the scores that still hold."""
    check_goal(goal, model.target)
    summary = model.summary
    threshold = threshold_for(goal, summary.operating_points if summary else ())
    target = replace(model.target, threshold=threshold)
    if summary:
        baselines = {name: _lasting(scores) for name, scores in summary.baselines.items()}
        summary = replace(summary, scores=_lasting(summary.scores), baselines=baselines)
    return dataclasses.replace(model, target=target, summary=summary)


def _lasting(scores: Scores) -> Scores:
    return {k: v for k, v in scores.items() if k not in ("accuracy", "recall", "precision")}
