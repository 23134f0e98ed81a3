"""The recipes that are searched. Sizes and rates are multiples of the table's default."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from layerwise.training.ensemble.recipes import Recipe

UNITS = 32  # widths are multiples of this, which the engine's tiles fill
STRIDE = 0.17  # of a range, from a good recipe to its neighbours
LONGER = 1.3  # the defaults are sized for speed, so neighbours lean to longer training

_MULTIPLES = {"steps": (0.4, 6), "rate": (0.25, 5), "decay": (0.1, 6), "width": (0.5, 4)}
_SCALES = {"smoothness": (0.03, 0.6), "table_rate": (0.05, 2), "scale_rate": (2, 24)}
_AMOUNTS = {"input_dropout": (0, 0.3), "dropout": (0, 0.2), "relevance": (0, 2)}
SPACE: dict[str, Any] = {
    **{name: FloatDistribution(a, b, log=True) for name, (a, b) in (_MULTIPLES | _SCALES).items()},
    **{name: FloatDistribution(*ends) for name, ends in _AMOUNTS.items()},
    "depth": IntDistribution(2, 4),
    "activation": CategoricalDistribution(("silu", "gelu", "relu", "tanh")),
}


def recipe_at(point: dict[str, Any], base: Recipe) -> Recipe:
    width = UNITS * max(1, round(point["width"] * base.widths[-1] / UNITS))
    return replace(
        base,
        widths=(width,) * point["depth"],
        steps=round(point["steps"] * base.steps),
        rate=point["rate"] * base.rate,
        decay=point["decay"] * base.decay,
        **{name: point[name] for name in (*_SCALES, *_AMOUNTS, "activation")},
    )


def point_near(recipe: Recipe, base: Recipe) -> dict[str, Any]:
    """Describe a recipe to the sampler, as nearly as the space allows."""
    point = {name: getattr(recipe, name) for name in (*_SCALES, *_AMOUNTS)}
    point |= {n: getattr(recipe, n) / (getattr(base, n) or 1) for n in ("steps", "rate", "decay")}
    point["width"] = sum(recipe.widths) / len(recipe.widths) / base.widths[-1]
    point["depth"] = len(recipe.widths)
    known = SPACE["activation"].choices
    point = {name: _within(name, x) for name, x in point.items()}
    return point | {"activation": recipe.activation if recipe.activation in known else known[0]}


def neighbour(point: dict[str, Any], random: np.random.Generator) -> dict[str, Any]:
    moved = point | {"steps": LONGER * point["steps"]}
    for name in (*_MULTIPLES, *_SCALES, *_AMOUNTS):
        low, high, step = SPACE[name].low, SPACE[name].high, STRIDE * random.standard_normal()
        x = moved[name]
        x = x * (high / low) ** step if SPACE[name].log else x + (high - low) * step
        moved[name] = _within(name, x)
    if random.random() < 1 / 3:
        del moved[random.choice(["depth", "activation"])]  # for the sampler to choose
    return moved


def _within(name: str, x: float) -> float:
    return min(max(x, SPACE[name].low), SPACE[name].high)
