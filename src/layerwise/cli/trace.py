"""`layerwise trace`"""

import json
import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from layerwise.errors import InputError


def _option(flag: str, metavar: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=meaning, show_default=False)


def trace(
    file: Annotated[
        Path | None,
        typer.Argument(help="A saved network, or a step in JSON. Options override it."),
    ] = None,
    sizes: Annotated[
        str | None, _option("--sizes", "COUNTS", "Neurons in each layer, such as 2,3,1.")
    ] = None,
    x: Annotated[str | None, _option("--x", "NUMBERS", "The inputs, such as 1,0.5.")] = None,
    y: Annotated[str | None, _option("--y", "NUMBERS", "The targets, one per output.")] = None,
    weights: Annotated[
        list[str] | None,
        _option("--weights", "MATRIX", "Once per layer: a row per input, with ; between rows."),
    ] = None,
    thresholds: Annotated[
        list[str] | None,
        _option("--thresholds", "NUMBERS", "Once per layer. Given weights have none without it."),
    ] = None,
    no_thresholds: Annotated[
        bool, typer.Option("--no-thresholds", help="Leave the thresholds out.")
    ] = False,
    learning_rate: Annotated[
        float | None, _option("--learning-rate", "RATE", "η, which is 0.5 unless given.")
    ] = None,
    activation: Annotated[
        str | None, _option("--activation", "NAME", "sigmoid unless given: tanh, relu, identity...")
    ] = None,
    output_activation: Annotated[
        str | None, _option("--output-activation", "NAME", "The last layer's, such as softmax.")
    ] = None,
    loss: Annotated[
        str | None, _option("--loss", "NAME", "squared_error, or cross_entropy for softmax.")
    ] = None,
    seed: Annotated[int, _option("--seed", "N", "Draws whatever is not given.")] = 0,
    digits: Annotated[int, _option("--digits", "N", "Significant digits, 4 unless given.")] = 4,
    full: Annotated[bool, typer.Option("--full", help="Leave nothing out of wide layers.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every number as JSON.")] = False,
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
