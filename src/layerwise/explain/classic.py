"""The classic views of one plain network, as in R's NeuralNetTools."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from layerwise.errors import InputError
from layerwise.explain.outputs import find_output, output_names
from layerwise.explain.rows import Rows, all_names
from layerwise.model import Model
from layerwise.network.parameters import Array

LEK_QUANTILES = (0, 0.2, 0.4, 0.6, 0.8, 1)


def garson(model: Model, output: Any = None) -> pl.DataFrame:
    """Each input's share of the absolute weights, to one output or all (Garson, 1991)."""
    first, *later = (np.abs(weights) for weights in _weights(model))
    if len(later) != 1:
        raise InputError(f"Garson's method needs one hidden layer, not {len(later)}. Try olden().")
    unit = find_output(model, output) if output is not None and later[0].shape[1] > 1 else None
    paths = first * (later[0].sum(axis=1) if unit is None else later[0][:, unit])
    # Goh's (1995) form: the paths through each hidden unit are shared out among the inputs.
    shares = (paths / np.where(paths.any(axis=0), paths.sum(axis=0), 1)).sum(axis=1)
    table = pl.DataFrame({"column": all_names(model), "importance": shares / (shares.sum() or 1)})
    return table.sort("importance", descending=True, maintain_order=True)


def olden(model: Model, output: Any = None) -> pl.DataFrame:
    """The signed sum, over every path to an output, of its weights' product (Olden, 2004)."""
    products = reduce(np.matmul, _weights(model))
    if len(output_names(model)) > products.shape[1]:  # the one output is for the second label
        products = np.hstack([-products, products])
    table = pl.concat(
        pl.DataFrame({"column": all_names(model), "output": name, "importance": products[:, at]})
        for at, name in _outputs(model, output)
    )
    return table.sort(pl.col("importance").abs(), descending=True, maintain_order=True)


def lek(
    model: Model,
    rows: Rows,
    columns: Sequence[int],
    quantiles: Sequence[float] = LEK_QUANTILES,
    steps: int = 100,
    output: Any = None,
) -> pl.DataFrame:
    """Sweep each column over its range, with all others held at a quantile (Lek et al., 1996)."""
    if steps < 2 or not len(quantiles) or not all(0 <= level <= 1 for level in quantiles):
        raise InputError("Lek profiles need two or more steps, and quantiles from 0 to 1.")
    held, names, profiles = np.quantile(rows.encoded, quantiles, axis=0), all_names(model), []
    for at in columns:
        sweep = np.tile(np.linspace(rows.values[at].min(), rows.values[at].max(), steps), len(held))
        inputs = held.repeat(steps, axis=0)
        inputs[:, at] = sweep
        estimates = model.estimates(inputs)
        levels = np.repeat(np.array(quantiles, float), steps)
        where = {"column": names[at], "quantile": levels, "value": sweep}
        profiles += [
            pl.DataFrame(where | {"output": name, "prediction": estimates[:, unit]})
            for unit, name in _outputs(model, output)
        ]
    return pl.concat(profiles)


def _weights(model: Model) -> list[Array]:
    """As trained: where the inputs were standardised, that makes their weights comparable."""
    return [weights.astype(float) for weights in model.members[0].weights]


def _outputs(model: Model, output: Any) -> list[tuple[int, str]]:
    fixed = find_output(model, output)
    return [(at, name) for at, name in enumerate(output_names(model)) if fixed in (None, at)]
