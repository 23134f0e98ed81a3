"""`layerwise train`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from layerwise.cli.options import (
    AsJson,
    Data,
    Jobs,
    Learning,
    Reading,
    Seed,
    Threshold,
    goal_from,
    option,
    with_groups,
)


@with_groups
def train(
    data: Data,
    learning: Learning,
    *,
    output: Annotated[
        Path | None,
        option("The model to write; DATA's name with .lw by default.", "MODEL", "--output", "-o"),
    ] = None,
    test: Annotated[Path | None, option("Rows to score the finished model on.", "DATA")] = None,
    test_labels: Annotated[Path | None, option("The labels of IDX test images.", "FILE")] = None,
    report: Annotated[
        Path | None, option("Write a report on the --test rows, or else on DATA.", "PAGE")
    ] = None,
    preset: Annotated[str, option("fast, default or best.", "NAME")] = "default",
    time: Annotated[float | None, option("Shorten training to fit this time.", "SECONDS")] = None,
    threshold: Threshold = None,
    checkpoint: Annotated[
        Path | None, option("Keep progress here, and resume from it.", "FILE")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    device: Annotated[str | None, option("Train on PyTorch: cuda, or cuda:1.", "NAME")] = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Train a model on a table, or on IDX images.

    Example: layerwise train churn.csv --target churned -o churn.lw
    """
    from layerwise.cli import display
    from layerwise.cli.progress import ProgressDisplay
    from layerwise.hardware import Hardware
    from layerwise.training.ensemble.fitting import Interrupted, Wishes
    from layerwise.workflow import training

    files = training.Files(data, output, test, test_labels, checkpoint, report)
    choices, options, hardware = (
        learning.choices(),
        reading.options(),
        Hardware(jobs, device=device),
    )
    wishes = Wishes(seed, preset, math.inf if time is None else time, goal_from(threshold))
    try:
        with ProgressDisplay() as progress:
            model = training.train(files, choices, options, wishes, hardware, progress)
    except Interrupted as interrupted:
        kept = training.keep_interrupted(interrupted.model, files, wishes)
        display.say(f"Interrupted. The best model so far is in {kept}.", stderr=True)
        raise typer.Exit(130) from None
    display.say(f"Saved the model as {files.model}.", stderr=True)
    display.show_trained(model, training.score_on_test(model, files, options), files, as_json)
    training.write_report(model, files, choices, options)
    if report:
        display.say(f"Wrote the report {report}.", stderr=True)
