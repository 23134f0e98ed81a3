"""Weighing and calibrating the members on their held-out rows, to make one model."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from layerwise.model import Classes, Model, Values
from layerwise.model.intervals import Spread
from layerwise.training.ensemble.held_out import HeldOut, lead
from layerwise.training.ensemble.member import Outcome
from layerwise.training.ensemble.race import LEAST_MERIT, merit
from layerwise.training.ensemble.recipes import LINEAR
from layerwise.training.ensemble.summarise import summarise
from layerwise.training.ensemble.task import Task
from layerwise.training.ensemble.thresholds import with_threshold

MOST_VALUES = 100_000  # that a search looks at
SHARPNESSES = np.exp(np.linspace(-2, 0.7, 55))
# Added to the rows' summed loss, so that a few rows can soften a model but hardly sharpen it.
DOUBTS = np.where(SHARPNESSES > 1, 10, 1) * np.log(SHARPNESSES) ** 2


def combine(task: Task, outcomes: list[Outcome], threshold: float | str | None = None) -> Model:
    held, target, summary = HeldOut(task, outcomes), task.target, None
    final = [outcome for outcome in outcomes if outcome.job.fold is None] or outcomes
    counts = Counter(outcome.job.recipe.name for outcome in final)
    weights = dict.fromkeys(counts, 1 / len(counts))
    if names := [name for name in counts if name in held.scores]:
        weights = _mixture(held, names)
        if isinstance(target, Classes):
            sharpness = _sharpness(held, weights)
            weights = {name: sharpness * weight for name, weight in weights.items()}
        scores = held.mixture(weights)
        if isinstance(target, Values):
            pairs = zip(
                target.estimates(held.targets.astype(float)).T,
                target.estimates(scores).T,
                strict=True,
            )
            target = replace(target, spreads=tuple(Spread.of(*pair) for pair in pairs))
        else:
            target = with_threshold(target, threshold, held, scores)
        histories = tuple(o.history for o in outcomes if o.job.recipe.name in weights)
        summary = summarise(held, target, scores, histories)
    members = [outcome for outcome in final if outcome.job.recipe.name in weights]
    shares = (weights[name] / counts[name] for name in (m.job.recipe.name for m in members))
    networks = tuple(member.network for member in members)
    return Model(
        task.encoding, networks, target, summary=summary, weights=tuple(map(float, shares))
    )


def _sample(held: HeldOut) -> slice:
    return slice(None, None, len(held.rows) * held.task.target.n_outputs // MOST_VALUES + 1)


def _mixture(held: HeldOut, names: list[str]) -> dict[str, float]:
    """Weigh each recipe by its own loss. Fitting the weights jointly did worse on new rows."""
    rows = _sample(held)
    losses = {name: held.row_losses(held.scores[name][rows], rows) for name in names}
    best = min(losses.values(), key=np.mean)
    # A single linear model is steadier than a single network, but gains nothing from averaging.
    # Let it in only where it is as good alone.
    if LINEAR in losses and lead(best, losses[LINEAR]) > 1:
        del losses[LINEAR]
    merits = {name: merit(loss, best) for name, loss in losses.items()}
    merits = {name: value for name, value in merits.items() if value >= LEAST_MERIT}
    return {name: value / sum(merits.values()) for name, value in merits.items()}


def _sharpness(held: HeldOut, weights: dict[str, float]) -> float:
    """Temperature scaling (Guo et al., 2017), held near 1 where there are few rows to go by."""
    rows = _sample(held)
    scores = held.mixture(weights)[rows]
    losses = [held.row_losses(sharpness * scores, rows).sum() for sharpness in SHARPNESSES]
    return float(SHARPNESSES[np.argmin(losses + DOUBTS)])
