"""Training from a file to a file."""

from dataclasses import dataclass
from pathlib import Path

from layerwise import storage
from layerwise.checkpoint import Checkpoint
from layerwise.errors import InputError
from layerwise.files import check_output
from layerwise.hardware import Hardware
from layerwise.model import Classes, Model
from layerwise.streaming import sizing
from layerwise.streaming.files import files_of, is_large
from layerwise.streaming.staging import fit_large
from layerwise.tables.reading import ReadOptions
from layerwise.training.ensemble.fitting import Method, Wishes, fit_table, fit_task
from layerwise.training.ensemble.team import Watcher
from layerwise.workflow.large import open_problem
from layerwise.workflow.problems import Choices, read_problem
from layerwise.workflow.scoring import Scored, evaluate_file


@dataclass(frozen=True)
class Files:
    data: Path
    output: Path | None = None
    test: Path | None = None
    test_labels: Path | None = None
    checkpoint: Path | None = None
    report: Path | None = None
    study: Path | None = None

    @property
    def model(self) -> Path:
        stem = Path(self.data.name.removesuffix(".gz")).stem
        return self.output or Path(f"{stem if stem not in ('-', '') else 'model'}.lw")

    def check(self, choices: Choices) -> None:
        """Find out before training what would go wrong after it."""
        inputs = [self.data, self.test, self.test_labels, choices.labels, choices.validation]
        inputs = [file for path in inputs if path for file in files_of(path)]
        outputs = [path for path in (self.model, self.checkpoint, self.report, self.study) if path]
        for path in outputs:
            check_output(path, inputs)
        if len({path.resolve() for path in outputs}) < len(outputs):
            raise InputError("Each output needs a name of its own.")
        for later in (self.test, self.test_labels):
            if later and str(later) != "-":
                later.stat()
        if self.test and bool(choices.labels) != bool(self.test_labels):
            raise InputError("IDX test images, and only those, need --test-labels.")
        if self.report and str(self.test or self.data) == "-":
            raise InputError("--report reads its rows again, so they cannot be standard input.")


def train(
    files: Files,
    choices: Choices,
    options: ReadOptions,
    wishes: Wishes,
    hardware: Hardware,
    watcher: Watcher,
    method: Method = fit_task,
) -> Model:
    files.check(choices)
    checkpoint = Checkpoint(files.checkpoint) if files.checkpoint else None
    try:
        with hardware.open_team((checkpoint, watcher) if checkpoint else (watcher,)) as team:
            if not is_large(files.data):
                model = fit_table(read_problem(files.data, choices, options), wishes, team, method)
            elif hardware.device:
                raise sizing.refusal("--device", files.data, "Leave it out")
            else:
                with open_problem(files.data, choices, options, wishes.seed) as problem:
                    model = fit_large(problem, wishes, team, method)
    except KeyboardInterrupt:
        if checkpoint:
            checkpoint.save()
        raise
    save(model, files.model, wishes)
    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    return model


def save(model: Model, path: Path, wishes: Wishes) -> None:
    """Save under the estimator that would have trained it, without importing scikit-learn."""
    kind = "TabularClassifier" if isinstance(model.target, Classes) else "TabularRegressor"
    settings = {"preset": wishes.preset, "random_state": wishes.seed}
    settings |= {"threshold": wishes.threshold} if wishes.threshold is not None else {}
    storage.save(storage.Saved(kind, model, settings), path)


def keep_interrupted(model: Model, files: Files, wishes: Wishes) -> Path:
    path = files.model.with_suffix(".interrupted.lw")
    save(model, path, wishes)
    return path


def score_on_test(model: Model, files: Files, options: ReadOptions) -> Scored | None:
    return evaluate_file(model, files.test, options, files.test_labels) if files.test else None


def write_report(model: Model, files: Files, choices: Choices, options: ReadOptions) -> None:
    if files.report:
        from layerwise.workflow.explaining import report_on_file

        labels = files.test_labels if files.test else choices.labels
        data, trained_on = (files.test, None) if files.test else (files.data, True)
        report_on_file(model, data, labels, options, files.report, trained_on=trained_on)
