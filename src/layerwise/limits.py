"""Stated limits, well above real use, so that a wrong or hostile file is refused at once."""

from pathlib import Path

from layerwise.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
MAX_PARAMETERS = 1_000_000_000
MAX_CELL_BYTES = 2**20
MAX_GZIP_BYTES = 16 * 2**30
MAX_XLSX_BYTES = 2 * 2**30
MAX_IDX_BYTES = 16 * 2**30
MAX_MODEL_BYTES = 16 * 2**30

# Any machine that runs Python has this to spare, and asking costs 10 ms of imports.
_ALWAYS_AVAILABLE = 16 * 2**20


def check_memory(needed_bytes: int, job: str) -> None:
    """Refuse a job, such as "Reading sales.csv", that needs more memory than is available."""
    if needed_bytes > _ALWAYS_AVAILABLE and needed_bytes > (available := available_bytes()):
        raise InputError(
            f"{job} needs about {describe_size(needed_bytes)} of memory, "
            f"but {describe_size(available)} is available."
        )


def check_network(n_parameters: int, itemsize: int) -> None:
    """Refuse too large a network. Gradients, moments and copies take six times its size."""
    if n_parameters > MAX_PARAMETERS:
        raise InputError(
            f"The network has {n_parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}."
        )
    check_memory(6 * n_parameters * itemsize, f"Training {n_parameters:,} parameters")


def describe_size(n_bytes: int) -> str:
    """Spell a size for a message, such as "1.5 GiB"."""
    units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"]
    power = min(max(int(n_bytes).bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{n_bytes / 1024**power:.4g} {units[power]}"


def available_bytes() -> int:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    # psutil reports the whole machine, though a container or `ulimit` may allow far less.
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (cap := container.read_text().strip()).isdigit():
        room.append(int(cap) - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (allowed := process.rlimit(resource)[0]) > 0:
                room.append(allowed - taken)
    return max(min(room), 0)
