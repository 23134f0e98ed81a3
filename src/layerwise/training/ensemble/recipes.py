"""The kinds of network that are tried on a table, sized to it. docs/tables.md gives the reasons."""

import math
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from layerwise.tables.encoding import Encoding

LINEAR = "linear"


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
    learned_inputs: bool = True  # scales, curves and embeddings
    scale_rate: float = 6.0
    table_rate: float = 0.3
    curve_size: float = 0.5  # of the curves at the start
    smoothness: float = 0.15  # the part of a curve that learns together
    relevance: float = (
        0.0  # each scale starts at its input's correlation with the target to this power
    )
    costly: bool = False  # kept only if clearly the best


class Preset(NamedTuple):
    folds: int
    length: float  # of training, against the default
    networks: int  # at least, shared among the recipes that prove good
    recipes: int
    held_rows: int = 20_000  # at most, per network: more would cost time and tell no more


PRESETS = {
    "fast": Preset(3, 0.5, 3, 1),
    "default": Preset(5, 1, 10, 3),
    "best": Preset(10, 2, 30, 3),
}


def preset_for(name: str, encoding: Encoding, n_rows: int) -> Preset:
    """Averaging many networks adds little where each is large, or sees a great many rows."""
    preset = PRESETS[name]
    if encoding.is_pixels and n_rows > 10_000:
        return preset._replace(folds=2 * (preset.folds // 4) or 1, networks=0, held_rows=2000)
    return preset._replace(networks=0) if n_rows > 100_000 else preset


def recipes_for(encoding: Encoding, n_rows: int, classify: bool, preset: Preset) -> list[Recipe]:
    """Return the linear baseline, then the candidates."""
    batch_size = min(max(2 ** round(math.log2(n_rows / 60)), 32), 256)
    epochs = max(3, 26 * min(1, math.sqrt(100_000 / n_rows)))
    steps = round(preset.length * max(min(1200, 200 + 4 * n_rows), epochs * n_rows / batch_size))
    wide = len(encoding.used) > 200
    rate = 0.04 if classify else 0.1
    standard = Recipe("standard", (64, 64, 64), steps, batch_size, rate, relevance=1.0 * wide)
    linear = replace(
        standard, name=LINEAR, widths=(), steps=steps // 3, rate=0.1, curve_size=0, input_dropout=0
    )
    if encoding.is_pixels:
        plain = {"learned_inputs": bool(encoding.knots), "relevance": 0}
        pixels = replace(
            standard,
            name="pixels",
            widths=(512, 256),
            rate=0.04,
            activation="relu",
            decay=0.002,
            dropout=0.15,
            input_dropout=0.2,
            **plain,
        )
        return [replace(linear, steps=steps // 6, **plain), pixels]

    gentle = replace(
        standard, name="gentle", steps=steps // 2, rate=rate / 2, smoothness=0.3, input_dropout=0.1
    )
    bold = replace(
        standard,
        name="bold",
        widths=(128, 128, 128),
        steps=2 * steps,
        rate=0.08 if classify else 0.1,
        decay=0.015,
        input_dropout=0.1 if classify else 0.0,
        costly=True,
    )
    return [linear, *[standard, gentle, bold][: preset.recipes]]
