"""`layerwise predict`"""

from pathlib import Path
from typing import Annotated

from layerwise.cli.options import (
    Data,
    ModelFile,
    Reading,
    Threshold,
    flag,
    goal_from,
    option,
    output_option,
    with_groups,
)


@with_groups
def predict(
    model_file: ModelFile,
    data: Data,
    *,
    output: Annotated[
        Path | None,
        output_option("A CSV, Parquet or xlsx file; CSV on standard output by default."),
    ] = None,
    keep: Annotated[list[str] | None, option("An input column to carry over.", "COLUMN")] = None,
    probabilities: Annotated[
        bool, flag("Add each class's probability.", "--probabilities")
    ] = False,
    interval: Annotated[
        float | None, option("Add bounds at this level, such as 0.9.", "LEVEL")
    ] = None,
    threshold: Threshold = None,
    reading: Reading,
) -> None:
    """Predict for each row, in order.

    Example: layerwise predict churn.lw april.csv --keep customer_id --probabilities -o april.xlsx
    """
    from layerwise.workflow.predicting import Extras, predict_file

    extras = Extras(keep or (), probabilities, interval, goal_from(threshold))
    predict_file(model_file, data, output, extras, reading.options())
