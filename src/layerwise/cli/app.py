"""The list of commands, and how their notes and failures reach the user."""

import atexit
import gc
import inspect
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

import layerwise
from layerwise.cli.evaluate import evaluate
from layerwise.cli.explain import explain
from layerwise.cli.export import export
from layerwise.cli.info import info
from layerwise.cli.lesson import lesson
from layerwise.cli.predict import predict
from layerwise.cli.report import report
from layerwise.cli.trace import trace
from layerwise.cli.train import train
from layerwise.cli.tune import tune
from layerwise.errors import DataWarning, DivergenceError, InputError, MissingExtraError

COMMANDS: tuple[Any, ...] = (
    train,
    tune,
    predict,
    evaluate,
    explain,
    report,
    info,
    export,
    trace,
    lesson,
)

app = typer.Typer(
    help="Train multilayer perceptrons on tables, predict with them, and see how they work.",
    epilog="\b\nExample: layerwise train churn.csv --target churned",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    summary, _, example = (inspect.getdoc(command) or "").partition("\n\n")
    # Click leaves a paragraph unwrapped after \b, so the example can be copied whole.
    app.command(help=f"{summary}\n\n\b\n{example}", short_help=summary)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"layerwise {layerwise.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Searching the libraries' objects for garbage would take a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # `kill` and `docker stop` then keep the work so far, and leave no scratch files behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"  # Windows would choose one with no Greek
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = _show_note
    warnings.simplefilter("default", DataWarning)
    try:
        app(prog_name="layerwise")
    except (InputError, DivergenceError, MissingExtraError) as error:
        _fail(str(error))
    except OSError as error:
        reason = error.strerror or str(error)
        _fail(f"{os.fsdecode(error.filename)}: {reason}." if error.filename else f"{reason}.")
    except MemoryError as error:
        _fail(f"There is not enough memory. {error}")


def _show_note(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Note: {message}", file=sys.stderr)


def _fail(message: str) -> None:
    print(f"Error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(1)
