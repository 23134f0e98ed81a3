"""What the commands say of themselves, and how their output fits its place."""

import re
import shlex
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
