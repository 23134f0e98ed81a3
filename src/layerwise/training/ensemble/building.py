"""From a recipe to a network with its starting weights, and the solver that trains it."""

import math

import numpy as np

from layerwise.formulas.optimizers import Constants
from layerwise.model import Classes, Values
from layerwise.network.architecture import EMBEDDING_WIDTH, Architecture
from layerwise.network.parameters import Array, Parameters
from layerwise.network.samples import Samples
from layerwise.network.solver import Pace, Solver
from layerwise.tables.encoding import Encoding
from layerwise.tables.features import Curve, Feature, Lookup
from layerwise.training.ensemble.recipes import Recipe

BIAS_RATE = 0.1
LOOKUP_SIZE = 0.1
SCREENING_VALUES = 4_000_000


def architecture_for(recipe: Recipe, encoding: Encoding, target: Classes | Values) -> Architecture:
    if isinstance(target, Values):
        output, loss = "identity", "squared_error"
    elif target.n_outputs == 1:
        output, loss = "sigmoid", "binary_cross_entropy"
    else:
        output, loss = "softmax", "cross_entropy"
    n_inputs = encoding.n_columns + (EMBEDDING_WIDTH - 1) * len(encoding.knots)
    return Architecture(
        (n_inputs, *recipe.widths, target.n_outputs),
        (*[recipe.activation] * len(recipe.widths), output),
        loss,
        knots=encoding.knots if recipe.learned_inputs else None,
    )


def starting_weights(
    recipe: Recipe,
    encoding: Encoding,
    target: Classes | Values,
    samples: Samples,
    rows: Array,
    random: np.random.Generator,
) -> Parameters:
    """The last layer starts at zero, so the network starts as the constant guess."""
    parameters = Parameters(architecture_for(recipe, encoding, target), np.float32)
    for weights in parameters.weights[:-1]:
        weights[:] = random.standard_normal(weights.shape, np.float32) / math.sqrt(len(weights))
    if isinstance(target, Classes):
        row_weights = None if samples.weights is None else samples.weights[rows]
        numbers = samples.targets[rows, 0].astype(np.intp)
        logs = np.log(np.bincount(numbers, row_weights, len(target.labels)) + 0.5)
        parameters.biases[-1][:] = (
            logs[1] - logs[0] if target.n_outputs == 1 else logs - logs.mean()
        )
    if encoding.knots:
        parameters.table[:] = np.vstack([_table(f, recipe, random) for f in _with_tables(encoding)])
    parameters.scale[:] = 1
    if recipe.relevance and recipe.learned_inputs:
        chosen = random.permutation(rows)[: max(200, SCREENING_VALUES // encoding.n_columns)]
        scale = _relevance(parameters.architecture, samples, chosen) ** recipe.relevance
        parameters.scale[:] = scale / np.sqrt(np.mean(scale**2))
    return parameters


def solver_for(recipe: Recipe, encoding: Encoding, architecture: Architecture) -> Solver:
    """Rates fall with √inputs, so that one rate suits any width (as in RealMLP)."""
    roots = [math.sqrt(inputs) for inputs in architecture.sizes[:-1]]
    paces = (
        Pace(recipe.table_rate, recipe.scale_rate, 0, recipe.input_dropout),
        *(Pace(1 / root, BIAS_RATE, recipe.decay * root, recipe.dropout) for root in roots),
    )
    ties = tuple(_ties(feature, recipe) for feature in _with_tables(encoding))
    return Solver("adam", recipe.batch_size, Constants(0.9, 0.99), paces=paces, ties=ties)


def _with_tables(encoding: Encoding) -> list[Feature]:
    return [feature for column in encoding.used for feature in column.features if feature.knots]


def _table(feature: Feature, recipe: Recipe, random: np.random.Generator) -> Array:
    """A curve starts as soft steps at random places. An unknown level starts at zero."""
    shape = feature.knots[0], EMBEDDING_WIDTH
    if isinstance(feature, Curve):
        places = random.choice(feature.scores, EMBEDDING_WIDTH)
        return recipe.curve_size * np.tanh(1.5 * (feature.scores[:, None] - places))
    known = np.arange(shape[0])[:, None] > 0
    return LOOKUP_SIZE * random.standard_normal(shape) * known


def _ties(feature: Feature, recipe: Recipe) -> tuple[float, ...]:
    if isinstance(feature, Lookup):
        return (0.0,) * EMBEDDING_WIDTH
    tie = math.exp(-1 / (recipe.smoothness * feature.knots[0]))
    detailed = not isinstance(feature, Curve) or feature.exact
    return (0.0 if detailed else tie, *[tie] * (EMBEDDING_WIDTH - 1))


def _relevance(architecture: Architecture, samples: Samples, rows: Array) -> Array:
    """Return each input's strongest correlation with an output, as a slope or as a V."""
    answers = Samples(None, samples.targets[rows]).dense_targets(architecture.sizes[-1])
    x, y = _standardised(samples.inputs[rows]), _standardised(answers)
    # einsum does not call BLAS, whose threads would compete with ours and change the rounding.
    sums = [np.einsum("ri,ro->oi", view, y) for view in (x, _standardised(np.abs(x)))]
    strength = np.abs(sums).max(axis=(0, 1)) / len(rows) + 0.02
    plain = architecture.n_plain
    return np.concatenate([strength[:plain], strength[plain:].repeat(EMBEDDING_WIDTH)])


def _standardised(values: Array) -> Array:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-4)
