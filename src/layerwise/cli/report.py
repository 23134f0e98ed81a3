"""`layerwise report`"""

from pathlib import Path
from typing import Annotated

import typer

from layerwise.cli.explain import Focus
from layerwise.cli.options import (
    Data,
    Labels,
    ModelFile,
    Reading,
    Targets,
    option,
    output_option,
    with_groups,
)


@with_groups
def report(
    model_file: ModelFile,
    data: Data,
    *,
    output: Annotated[
        Path, output_option("The page to write; report.html by default.", "PAGE")
    ] = Path("report.html"),
    labels: Labels = None,
    target: Targets = None,
    focus: Focus = None,
    trained_on: Annotated[
        bool | None, option("Whether the model trained on these rows, if the guess is wrong.")
    ] = None,
    reading: Reading,
) -> None:
    """Write one offline page on how good a model is, and what drives it.

    Example: layerwise report churn.lw march.csv -o churn.html
    """
    from layerwise import storage
    from layerwise.files import check_output
    from layerwise.workflow.explaining import report_on_file

    check_output(output, [model_file])
    model, options = storage.load(model_file).model, reading.options()
    report_on_file(
        model, data, labels, options, output, targets=target, output=focus, trained_on=trained_on
    )
    typer.echo(f"Wrote {output}. Open it in a browser.", err=True)
