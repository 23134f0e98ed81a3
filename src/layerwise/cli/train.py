"""`layerwise train`, and the options that `tune` shares with it."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    output_option,
    with_groups,
)

if TYPE_CHECKING:
    from layerwise.training.ensemble.fitting import Method, Wishes
    from layerwise.training.ensemble.team import Watcher
    from layerwise.workflow.training import Files


@dataclass
class Results:
    output: Annotated[
        Path | None, output_option("The model to write; DATA's name with .lw by default.", "MODEL")
    ] = None
    test: Annotated[Path | None, option("Rows to score the finished model on.", "DATA")] = None
    test_labels: Annotated[Path | None, option("The labels of IDX test images.", "FILE")] = None
    report: Annotated[
        Path | None, option("Write a report on the --test rows, or else on DATA.", "PAGE")
    ] = None


@dataclass
class Running:
    threshold: Threshold = None
    seed: Seed = 0
    jobs: Jobs = None
    device: Annotated[str | None, option("Train on PyTorch: cuda, or cuda:1.", "NAME")] = None
    scheduler: Annotated[
        str | None, option("Train on the workers of this Dask scheduler.", "ADDRESS")
    ] = None
    as_json: AsJson = False


@with_groups
def train(
    data: Data,
    learning: Learning,
    results: Results,
    *,
    preset: Annotated[str, option("fast, default or best.", "NAME")] = "default",
    time: Annotated[float | None, option("Shorten training to fit this time.", "SECONDS")] = None,
    checkpoint: Annotated[
        Path | None, option("Keep progress here, and resume from it.", "FILE")
    ] = None,
    running: Running,
    reading: Reading,
) -> None:
    """Train a model on a table, a folder of tables, or IDX images.

    Example: layerwise train churn.csv --target churned -o churn.lw
    """
    from layerwise.cli.progress import ProgressDisplay
    from layerwise.training.ensemble.fitting import Wishes, fit_task
    from layerwise.workflow.training import Files

    files = Files(data, **vars(results), checkpoint=checkpoint)
    seconds = math.inf if time is None else time
    wishes = Wishes(running.seed, preset, seconds, goal_from(running.threshold))
    train_and_show(files, learning, running, reading, wishes, ProgressDisplay(), fit_task)


def train_and_show(
    files: "Files",
    learning: Learning,
    running: Running,
    reading: Reading,
    wishes: "Wishes",
    progress: "AbstractContextManager[Watcher]",
    method: "Method",
) -> None:
    from layerwise.cli import display
    from layerwise.hardware import Hardware
    from layerwise.training.ensemble.fitting import Interrupted
    from layerwise.workflow import training

    choices, options = learning.choices(), reading.options()
    hardware = Hardware(running.jobs, running.device, running.scheduler)
    try:
        with progress as watcher:
            model = training.train(files, choices, options, wishes, hardware, watcher, method)
    except Interrupted as interrupted:
        kept = training.keep_interrupted(interrupted.model, files, wishes)
        display.say(f"Interrupted. The best model so far is in {kept}.", stderr=True)
        raise typer.Exit(130) from None
    display.say(f"Saved the model as {files.model}.", stderr=True)
    tested = training.score_on_test(model, files, options)
    display.show_trained(model, tested, files, running.as_json)
    training.write_report(model, files, choices, options)
    if files.report:
        display.say(f"Wrote the report {files.report}.", stderr=True)
