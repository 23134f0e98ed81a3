"""The kinds of network that are tried on a table, sized to it. docs/tables.md gives the reasons."""

import math
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from layerwise.tables.encoding import Encoding

LINEAR = "linear"
WIDE_TABLE = 200  # columns
MANY_ROWS = 64_000  # beyond this, fewer networks make fewer passes
ROWS_FOR_LARGE = 5000  # fewer can rarely show that a costly recipe is the best


class Recipe(Struct, frozen=True):
    name: str
    widths: tuple[int, ...]
    steps: int
    batch_size: int
    rate: float  # a layer's weights move at this rate over √(its inputs)
    activation: str = "silu"
    decay: float = 0.02
    dropout: float = 0.0
    input_dropout: float = 0.05
    fades: bool = True  # decay and dropout, in the second half
    slack: float = 0.0  # see `Plan`
    learned_inputs: bool = True  # scales, curves and embeddings
    scale_rate: float = 6.0
    table_rate: float = 0.6
    curve_size: float = 0.5  # of the curves at the start
    smoothness: float = 0.15  # the part of a curve that learns together
    relevance: float = 0.0  # each scale starts at this power of its correlation with the target
    costly: bool = False  # kept only if clearly the best


class Preset(NamedTuple):
    folds: int
    length: float  # of training, against the default
    networks: int  # at least, shared among the recipes that prove good
    recipes: int
    held_rows: int = 20_000  # at most, per network: more would cost time and tell no more


PRESETS = {
    "fast": Preset(3, 0.5, 3, 1),
    "default": Preset(5, 1, 10, 4),
    "best": Preset(10, 2, 30, 4),
}


def preset_for(name: str, encoding: Encoding, n_rows: int) -> Preset:
    """Averaging many networks adds little where each is large, or sees a great many rows."""
    preset = PRESETS[name]
    if encoding.is_pixels and n_rows > 10_000:
        return preset._replace(folds=2 * (preset.folds // 4) or 1, networks=0, held_rows=2000)
    if n_rows <= MANY_ROWS:
        return preset
    folds = math.ceil(preset.folds * (3 if n_rows <= 10 * MANY_ROWS else 2) / 5)
    return preset._replace(folds=folds, networks=0, held_rows=min(preset.held_rows, n_rows // 10))


def recipes_for(encoding: Encoding, n_rows: int, classify: bool, preset: Preset) -> list[Recipe]:
    """Return the linear baseline, then the candidates."""
    batch_size = min(max(2 ** round(math.log2(n_rows / 60)), 32), 256)
    passes = max(3, 26 * min(1, math.sqrt(MANY_ROWS / n_rows)))
    steps = round(preset.length * max(min(1200, 200 + 4 * n_rows), passes * n_rows / batch_size))
    sized = partial(Recipe, steps=steps, batch_size=batch_size)
    rates = (0.04, 0.04, 0.04, 0.08) if classify else (0.05, 0.08, 0.1, 0.05)
    linear = sized(
        LINEAR, (), steps=steps // 3, rate=0.1, curve_size=0, input_dropout=0, relevance=0.5
    )
    # Each differs from the others in several ways, because unlike networks average best.
    deep = sized("deep", (64, 64, 64), rate=rates[0], scale_rate=12, relevance=0.5)
    sharp = sized(
        "sharp", (128, 64), rate=rates[1], activation="gelu", smoothness=0.1, input_dropout=0.02
    )
    smooth = sized(
        "smooth", (64, 64, 64), rate=rates[2], activation="tanh", smoothness=0.25, input_dropout=0.1
    )
    large = sized(
        "large",
        (128, 128, 128),
        steps=2 * steps,
        rate=rates[3],
        decay=0.015,
        table_rate=0.3,
        input_dropout=0.1 if classify else 0,
        costly=True,
    )
    if encoding.is_pixels:
        return [_for_pixels(recipe, encoding) for recipe in (linear, deep)]
    if len(encoding.used) > WIDE_TABLE:
        # From trusting only a few columns to trusting them all. Quick scales would fit the noise.
        linear, deep = (
            replace(r, relevance=3, scale_rate=0.2, input_dropout=0) for r in (linear, deep)
        )
        sharp, large = (replace(r, relevance=1.5, scale_rate=1) for r in (sharp, large))
        smooth = replace(smooth, scale_rate=1)
    worth_trying = [large] if n_rows * preset.length >= ROWS_FOR_LARGE else []
    return [linear, *[deep, sharp, smooth, *worth_trying][: preset.recipes]]


def _for_pixels(recipe: Recipe, encoding: Encoding) -> Recipe:
    """Every pixel matters a little, so none is singled out, and dropout does the regularising."""
    recipe = replace(recipe, learned_inputs=bool(encoding.knots), relevance=0)
    if recipe.name == LINEAR:
        return replace(recipe, steps=recipe.steps // 2)
    # Late rounds are more often right, and their overconfidence is calibrated away.
    recipe = replace(recipe, name="pixels", widths=(512, 256), steps=recipe.steps * 7 // 6)
    return replace(
        recipe,
        activation="relu",
        rate=0.05,
        decay=0.002,
        dropout=0.1,
        input_dropout=0.33,
        slack=0.15,
        fades=False,
    )
