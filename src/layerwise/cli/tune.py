"""`layerwise tune`"""

from pathlib import Path
from time import perf_counter
from typing import Annotated

from layerwise.cli.options import Data, Learning, Reading, goal_from, option, with_groups
from layerwise.cli.train import Results, Running, train_and_show


@with_groups
def tune(
    data: Data,
    learning: Learning,
    results: Results,
    *,
    time: Annotated[float, option("How long to take, in all.", "SECONDS")],
    study: Annotated[
        Path | None, option("Keep the trials here, and go on from earlier ones.", "FILE")
    ] = None,
    running: Running,
    reading: Reading,
) -> None:
    """Search for a better model than train gives, for as long as you say.

    Example: layerwise tune churn.csv --target churned --time 600 --study churn.study
    """
    began = perf_counter()  # the imports count too
    from contextlib import nullcontext

    from layerwise.cli.progress import TuningLog
    from layerwise.training.ensemble.fitting import Wishes
    from layerwise.tuning.method import Tuning
    from layerwise.workflow.training import Files

    files = Files(data, **vars(results), study=study)
    wishes = Wishes(running.seed, seconds=time, threshold=goal_from(running.threshold), began=began)
    progress = nullcontext(TuningLog(wishes))
    train_and_show(files, learning, running, reading, wishes, progress, Tuning(study))
