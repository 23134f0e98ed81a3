"""What the commands say of themselves, and how their output fits its place."""

import os
import re
import shlex
from contextlib import suppress
from importlib.metadata import version

import pytest
from typer.main import get_command

from layerwise.cli.app import app

COMMANDS = get_command(app).commands


def test_the_version_is_the_installed_one(run):
    assert run("--version").out == f"layerwise {version('layerwise')}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_can_be_copied_from_a_narrow_terminal(run, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    example = re.search(r"Example: (.*)\n\n", run(name, "--help").out)[1]
    program, command, *arguments = shlex.split(example)
    assert (program, command) == ("layerwise", name)
    COMMANDS[name].make_context(name, arguments)  # refuses an unknown or a missing option


def test_a_small_prediction_does_without_the_engine_and_agrees_with_it(run, start):
    run("train", "penguins.csv", "--target", "species", "--preset", "fast")
    arguments = "predict", "penguins.lw", "penguins.csv", "--probabilities"
    process = start(*arguments, setup="import sys; sys.modules['numba'] = None")
    lines = [line.split(",") for line in process.communicate()[0].splitlines()[1:]]
    expected = run(*arguments).table
    assert [line[0] for line in lines] == expected["prediction"].to_list()
    assert [float(line[1]) for line in lines] == pytest.approx(expected[:, 1].to_list(), abs=1e-5)


@pytest.mark.parametrize("width", [44, 100])
def test_in_a_terminal_lines_fit_and_keep_clear_of_the_progress_bar(start, width):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    settings = os.environ | {"COLUMNS": str(width), "TERM": "xterm"}
    arguments = "train", "penguins.csv", "--target", "species", "--preset", "fast"
    process = start(*arguments, stdout=terminal, stderr=terminal, env=settings)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", 0) as stream, suppress(OSError):  # raised at the end
        while more := stream.read(4096):
            shown += more
    assert process.wait() == 0
    lines = re.split(r"[\r\n]", re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", shown.decode()))
    assert max(map(len, lines)) <= width
    assert any(line.startswith("Column") for line in lines)
