"""Whether a table must be streamed, and how much of it is held at a time."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from layerwise import limits
from layerwise.errors import InputError

VARIABLE = "LAYERWISE_MEMORY"
MOST_BYTES = 8 * 2**30  # beyond this, streaming is about as quick, and leaves the memory to others
BYTES_PER_CELL = 32  # as read, as numbers and as encoded, with the copies between
ALWAYS_FITS = 16 * 2**20


def allowed_bytes() -> int:
    """Return the most memory that a table may need and still be read whole."""
    if not (stated := os.environ.get(VARIABLE)):
        return min(limits.available_bytes() // 2, MOST_BYTES)
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?", stated, re.I)):
        raise InputError(f"{VARIABLE} must be a size such as 500MB or 2GB, not {stated!r}.")
    return int(float(size[1]) * 1024 ** " KMGT".index((size[2] or " ").upper()))


def fits(n_cells: int) -> bool:
    needed = BYTES_PER_CELL * n_cells
    return (needed < ALWAYS_FITS and VARIABLE not in os.environ) or needed <= allowed_bytes()


def batch_cells() -> int:
    return min(max(allowed_bytes() // (4 * BYTES_PER_CELL), 4000), 2_000_000)


def sample_rows(n_columns: int) -> int:
    return min(max(2 * batch_cells() // n_columns, 2000), 200_000)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder that is removed afterwards. /tmp is avoided, as it may be memory."""
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    with tempfile.TemporaryDirectory(prefix="layerwise-", dir="/var/tmp" if on_disk else None) as f:
        yield Path(f)


def refusal(option: str, data: object, remedy: str) -> InputError:
    return InputError(
        f"{option} needs the whole table in memory, and {data} is too large for that. {remedy}, "
        f"or set {VARIABLE} above {limits.describe_size(allowed_bytes())} if there is room."
    )
