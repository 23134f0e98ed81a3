import io
import json
import shutil
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from layerwise.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pl.read_csv(self.out.encode())

    @property
    def refusal(self):
        """The one line of a failure, which nothing but notes may come before."""
        *notes, last = self.err.splitlines()
        assert (self.code, self.out) == (1, "") and last.startswith("Error: "), self
        assert all(line.startswith("Note: ") for line in notes), self.err
        return last


def run_command(*arguments, stdin=b""):
    streams = [
        io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2)
    ]
    with (
        pytest.MonkeyPatch.context() as patch,
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        warnings.catch_warnings(),
        pytest.raises(SystemExit) as ended,
    ):
        patch.setattr(sys, "argv", ["layerwise", *map(str, arguments)])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        main()
    return Result(ended.value.code, *(stream.buffer.getvalue().decode() for stream in streams))


@pytest.fixture(scope="session")
def run():
    """Runs the command in this process, which is far quicker than starting one."""
    return run_command


@pytest.fixture
def start():
    """Starts the command as a process of its own, after any Python given as `setup`."""
    started = []

    def start_command(*arguments, setup="", **more):
        program = f"{setup}\nfrom layerwise.cli import main\nmain()"
        command = [sys.executable, "-c", program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | more))
        return started[-1]

    yield start_command
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """The examples, a table of houses, and a model of each."""
    folder = tmp_path_factory.mktemp("stock")
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    random = np.random.default_rng(0)
    area, zone = random.uniform(30, 200, 400), random.integers(0, 3, 400)
    houses = {
        "area": area.round(1),
        "zip": np.array(["00501", "10001", "90210"])[zone],
        "built": (np.datetime64("1990-01-01") + random.integers(0, 9000, 400)),
        "price": (2000 * area + 90_000 * zone + random.normal(0, 20_000, 400)).round(),
    }
    pl.DataFrame(houses).write_csv(folder / "houses.csv")
    for name, target in (("penguins", "species"), ("houses", "price")):
        options = ("--target", target, "--preset", "fast", "-o", folder / f"{name}.lw")
        assert run_command("train", folder / f"{name}.csv", *options).code == 0
    return folder


@pytest.fixture(autouse=True)
def folder(stock, tmp_path, monkeypatch):
    """Each test works in a copy of the stock."""
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))
    return tmp_path / "work"
