"""`layerwise trace`"""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from layerwise.cli.options import AsJson, Seed, flag, option
from layerwise.errors import InputError


def trace(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="A saved network, or a step in JSON. Options override it."
        ),
    ] = None,
    sizes: Annotated[str | None, option("Neurons in each layer, such as 2,3,1.", "COUNTS")] = None,
    x: Annotated[str | None, option("The inputs, such as 1,0.5.", "NUMBERS", "--x")] = None,
    y: Annotated[str | None, option("The targets, one per output.", "NUMBERS", "--y")] = None,
    weights: Annotated[
        list[str] | None, option("Once per layer: a row per input, with ; between rows.", "MATRIX")
    ] = None,
    thresholds: Annotated[
        list[str] | None, option("Once per layer. Given weights have none without it.", "NUMBERS")
    ] = None,
    no_thresholds: Annotated[bool, flag("Leave the thresholds out.", "--no-thresholds")] = False,
    learning_rate: Annotated[float | None, option("η, which is 0.5 unless given.", "RATE")] = None,
    activation: Annotated[
        str | None, option("sigmoid unless given: tanh, relu, identity...", "NAME")
    ] = None,
    output_activation: Annotated[
        str | None, option("The last layer's, such as softmax.", "NAME")
    ] = None,
    loss: Annotated[
        str | None, option("squared_error, or cross_entropy for softmax.", "NAME")
    ] = None,
    seed: Seed = 0,
    digits: Annotated[int, option("Significant digits, 4 unless given.", "N")] = 4,
    full: Annotated[bool, flag("Leave nothing out of wide layers.", "--full")] = False,
    latex: Annotated[bool, flag("Print LaTeX.", "--latex")] = False,
    as_json: AsJson = False,
) -> None:
    """Show one step of backpropagation, with every formula and its numbers.

    Example: layerwise trace --x 1,0.5 --y 1 --weights "0.1,-0.2; 0.3,0.5" --weights "0.2; 0.7"
    """
    from layerwise.textbook import exercise
    from layerwise.textbook.trace import LIMIT

    if latex and as_json:
        raise InputError("Give --latex or --json, not both.")
    given = (exercise.read_exercise(file) if file else exercise.Exercise()).replacing(
        sizes=exercise.parse_sizes(sizes),
        x=exercise.parse_vector(x, "--x"),
        y=exercise.parse_vector(y, "--y"),
        weights=exercise.parse_weights(weights),
        thresholds=exercise.parse_thresholds(thresholds, no_thresholds),
        learning_rate=learning_rate,
        activation=activation,
        output=output_activation,
        loss=loss,
    )
    step, limit = given.trace(seed), None if full else LIMIT
    if as_json:
        print(json.dumps(step.to_dict()))
    elif latex:
        print(step.to_latex(digits, limit))
    else:
        print(step.to_text(digits, limit, shutil.get_terminal_size((100, 24)).columns))
