"""Time and peak memory of every command and public method, beside a peer where there is one.

    python benchmarks/everything.py [--rows 1000 10000 100000] [--columns 20] [--only WORD ...]

The tables are generated, and `--seed` gives others. Each line runs in a process of its own, whose
peak memory is shown. "Growth" is the last size's time and memory over those of the size before.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from processes import LAYERWISE, Measured, run

HERE = Path(__file__).resolve().parent
OPERATIONS, SCRIPT = HERE / "operations.py", HERE / "sklearn_script.py"
TUNING_SECONDS = 5
REPEATS, ENOUGH_SECONDS = 5, 2

# A command's arguments, and those of the script with pandas and scikit-learn that does the same.
COMMANDS = {
    "--help": ("--help", None),
    "train": ("train table.csv --target label -o new.lw", "train table.csv label script.joblib"),
    "predict": ("predict classes.lw table.csv -o a.csv", "predict script.joblib table.csv b.csv"),
    "evaluate": ("evaluate classes.lw table.csv", None),
    "info": ("info classes.lw", None),
    "explain": ("explain classes.lw table.csv", None),
    "report": ("report classes.lw table.csv -o report.html", None),
    "export": ("export classes.lw -o new.onnx", None),
    "tune": (f"tune table.csv --target label --time {TUNING_SECONDS} -o new.lw", None),
    "trace": ("trace plain.lw", None),
    "lesson": ("lesson", None),
}

Result = tuple[float, int, float | None]  # seconds, peak bytes, and the peer's seconds


def quickest(folder: Path, *command: object) -> Measured:
    runs = [run(*command, cwd=folder)]
    while len(runs) < REPEATS and sum(each.seconds for each in runs) < ENOUGH_SECONDS:
        runs.append(run(*command, cwd=folder))
    return min(runs, key=lambda each: each.seconds)


def measure_command(name: str, folder: Path) -> Result:
    ours, theirs = COMMANDS[name]
    _, seconds, peak = quickest(folder, LAYERWISE, *ours.split())
    if theirs is None:
        return seconds, peak, None
    if name == "predict" and not (folder / "script.joblib").exists():
        run(sys.executable, SCRIPT, *COMMANDS["train"][1].split(), cwd=folder)
    return seconds, peak, quickest(folder, sys.executable, SCRIPT, *theirs.split()).seconds


def measure_method(name: str, folder: Path, has_peer: bool) -> Result:
    ours = run(sys.executable, OPERATIONS, "time", name, cwd=folder)
    theirs = run(sys.executable, OPERATIONS, "peer", name, cwd=folder) if has_peer else None
    return float(ours.output), ours.peak_bytes, theirs and float(theirs.output)


def show(name: str, peer: str, results: list[Result]) -> None:
    cells = [
        f"{duration(seconds):>9} {peak / 1e6:5.0f} MB "
        + (f"{theirs / seconds:6.2f}x" if theirs else " " * 7)
        for seconds, peak, theirs in results
    ]
    before, last = [results[0], *results][-2:]
    growth = f"{last[0] / before[0]:5.1f} {last[1] / before[1]:4.1f}"
    print(f"{name:30}", *cells, growth, f" {peer}", flush=True)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[20])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the lines' names")
    given = parser.parse_args()
    shapes = [(rows, columns) for columns in given.columns for rows in given.rows]
    methods = json.loads(run(sys.executable, OPERATIONS, "list").output)

    def wanted(name: str) -> bool:
        return any(word in name for word in given.only)

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, f"{rows}x{columns}") for rows, columns in shapes]
        for folder, shape in zip(folders, shapes, strict=True):
            folder.mkdir()
            run(sys.executable, OPERATIONS, "prepare", *shape, given.seed, cwd=folder)
        headings = (f"{f'{rows:,} × {columns}':>18} {'vs peer':>7}" for rows, columns in shapes)
        print(" " * 30, *headings, "    Growth  Peer")
        for name, (_, script) in COMMANDS.items():
            if wanted(title := f"layerwise {name}"):
                peer = "pandas and scikit-learn" if script else ""
                show(title, peer, [measure_command(name, folder) for folder in folders])
        for name, peer in methods.items():
            if wanted(name):
                show(name, peer, [measure_method(name, folder, bool(peer)) for folder in folders])


if __name__ == "__main__":
    main()
