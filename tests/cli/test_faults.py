"""Full disks, kills, Ctrl-C and missing permissions, each caused for real."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import layerwise as lw
from layerwise.checkpoint import Checkpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and resource limits")

WRITERS = [
    (
        "train",
        "houses.csv",
        "--target",
        "price",
        "--preset",
        "fast",
        "--seed",
        1,
        "-o",
        "houses.lw",
    ),
    ("predict", "houses.lw", "houses.csv", "-o", "penguins.csv"),
]
LONG = ("train", "long.csv", "--target", "y", "--checkpoint", "long.checkpoint")
SMALL_DISK = """
import resource, signal, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
"""
# Root may write anywhere until it gives up that capability, which takes a new program.
UNPRIVILEGED = """
import ctypes, os, sys
if os.geteuid() == 0 and "UNPRIVILEGED" not in os.environ:
    PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)
    os.execve(sys.executable, sys.orig_argv, os.environ | {"UNPRIVILEGED": "1"})
if os.access(".", os.W_OK):
    sys.exit(77)
"""
# Signals itself after a given round, so that the moment does not depend on the machine's speed.
SIGNALLING = """
import itertools, os, sys, time
from layerwise import checkpoint
from layerwise.cli.progress import ProgressDisplay
checkpoint.FIRST_SAVE, checkpoint.WORK_PER_SAVE = 0, 4
rounds, advanced = itertools.count(), ProgressDisplay.advanced
def signalling(self, member):
    advanced(self, member)
    if next(rounds) == {round}:
        print(time.monotonic(), flush=True)
        os.kill(os.getpid(), {signal})
ProgressDisplay.advanced = signalling
"""


@pytest.fixture(scope="module")
def long_run(tmp_path_factory, run):
    """A folder with a table, and the model that an undisturbed run makes of it."""
    folder = tmp_path_factory.mktemp("long")
    X = np.random.default_rng(0).normal(size=(150, 5))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * X[:, 4]
    pl.DataFrame(X[:, :4]).with_columns(y=y).write_csv(folder / "long.csv")
    assert run("train", folder / "long.csv", "--target", "y", "-o", folder / "whole.lw").code == 0
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def finished(process):
    out, err = process.communicate(timeout=200)
    if process.returncode == 77:
        pytest.skip("permissions do not bind this user")
    assert "Traceback" not in err, err
    return process.returncode, out, err


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_a_full_disk_leaves_the_earlier_file(start, folder, command):
    before = contents(folder)
    code, _, err = finished(start(*command, setup=SMALL_DISK))
    assert code == 1 and err.splitlines()[-1].startswith(f"Error: {command[-1]}: File too large")
    assert contents(folder) == before


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_a_kill_while_writing_leaves_the_earlier_file(start, folder, command):
    before = contents(folder)
    fatal = SMALL_DISK + "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"
    assert finished(start(*command, setup=fatal))[0] == -signal.SIGXFSZ
    assert [path.stat().st_size for path in folder.glob(".*.part")] == [2000]
    assert contents(folder).items() > before.items()


def test_a_full_standard_output_is_a_failure(start):
    with Path("/dev/full").open("w") as full:
        code, _, err = finished(start("predict", "penguins.lw", "new_penguins.csv", stdout=full))
    assert (code, err) == (1, "Error: No space left on device.\n")


def test_an_unwritable_output_is_found_before_training(start, folder):
    folder.chmod(0o555)
    result = finished(start(*WRITERS[0], setup=UNPRIVILEGED))
    folder.chmod(0o755)
    assert result == (1, "", "Error: Cannot write houses.lw: Permission denied.\n")


def test_a_read_only_install_and_home_work(start, run, folder):
    shutil.copytree(Path(lw.__file__).parent, folder / "layerwise")
    folders = [folder, *(path for path in folder.rglob("*") if path.is_dir())]
    for path in folders:
        path.chmod(0o555)
    caches = ("LAYERWISE_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    home = {name: os.environ[name] for name in os.environ if name not in caches} | {
        "HOME": str(folder)
    }
    here = UNPRIVILEGED + "import layerwise; assert layerwise.__file__.startswith(os.getcwd())"
    command = ("predict", "penguins.lw", "penguins.csv")
    result = finished(start(*command, setup=here, env=home))
    trained = finished(start(*WRITERS[0][:-1], folder.parent / "model.lw", setup=here, env=home))
    for path in folders:
        path.chmod(0o755)
    assert result == run(*command) and trained[0] == 0


def test_a_job_beyond_the_memory_allowed_is_refused_before_it_starts(start):
    rows = np.arange(200_000)
    pl.DataFrame({"x": rows % 977, "y": rows % 5000}).write_csv("big.csv")
    capped = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))"
    code, _, err = finished(
        start("train", "big.csv", "--target", "y", "--task", "classification", setup=capped)
    )
    assert code == 1 and err.startswith("Error: Training on 200,000 rows needs about")


def test_ctrl_c_stops_at_once_and_keeps_the_best_model_under_another_name(start, run, long_run):
    shutil.copy("houses.lw", "long.lw")
    setup = SIGNALLING.format(round=100, signal=signal.SIGINT.value)
    process = start(
        "train", long_run / "long.csv", "--target", "y", "--preset", "best", setup=setup
    )
    sent = float(process.stdout.readline())
    said = next(line for line in process.stderr if line.startswith("Interrupted"))
    # Other tests may share the cores, and then half a second of work takes longer.
    assert time.monotonic() - sent < 0.5 * max(1, os.getloadavg()[0])
    assert process.wait() == 130 and "long.interrupted.lw" in said
    assert Path("long.lw").read_bytes() == Path("houses.lw").read_bytes()
    scores = run("evaluate", "long.interrupted.lw", long_run / "long.csv", "--json").json["scores"]
    assert scores["r2"] > 0.1


def test_a_terminated_run_leaves_no_rows_on_disk(start, long_run, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    setup = SIGNALLING.format(round=10, signal=signal.SIGTERM.value)
    streaming = os.environ | {"TMPDIR": str(scratch), "LAYERWISE_MEMORY": "1KB"}
    process = start("train", long_run / "long.csv", "--target", "y", setup=setup, env=streaming)
    assert finished(process)[0] == 130 and Path("long.interrupted.lw").exists()
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(("cause", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_run_resumes_to_the_same_bits(start, run, long_run, cause, code, monkeypatch):
    shutil.copy(long_run / "long.csv", ".")
    for round in (45, 200):  # while recipes are tried, and later
        setup = SIGNALLING.format(round=round, signal=cause.value)
        assert finished(start(*LONG, setup=setup))[0] == code
    assert "for other rows or options" in run(*LONG, "--seed", 1).refusal
    resumed, resume = [], Checkpoint.resume
    monkeypatch.setattr(Checkpoint, "resume", lambda *a: resumed.append(resume(*a)) or resumed[-1])
    assert run(*LONG, "--jobs", 1).code == 0
    assert any(resumed) and not all(resumed)
    assert Path("long.lw").read_bytes() == (long_run / "whole.lw").read_bytes()
    assert not Path("long.checkpoint").exists()
