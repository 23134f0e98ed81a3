"""Running a command, and measuring its time and its peak memory, on Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

LAYERWISE = Path(sys.executable).with_name("layerwise")
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Measured(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int  # never less than the caller's own memory, which a child starts from


def run(*command: object, **settings: Any) -> Measured:
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, **settings
        )
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read())
    return Measured(output, time.perf_counter() - began, usage.ru_maxrss * MAXRSS_BYTES)
