"""Where the engine's machine code is kept.

Numba's own cache notices edits only to a function's own file, has no lock, trusts whatever it
reads, and raises when it cannot write. So each precision has a folder, named by a digest of every
source that reaches a kernel, and sealed by a digest of what it holds.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

PACKAGE = Path(__file__).parents[1]
COMPILED_FROM = ("formulas", "kernels", "network")
SEAL = "seal"


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256(sys.version.encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _source_digest() -> str:
    return _digest(file for name in COMPILED_FROM for file in (PACKAGE / name).rglob("*.py"))


_IMPORTED = _source_digest()


def folder_for(precision: str) -> Path:
    root = os.environ.get("LAYERWISE_CACHE") or platformdirs.user_cache_dir("layerwise")
    return Path(root) / _IMPORTED / precision


def is_filled(precision: str) -> bool:
    return os.access(folder_for(precision) / SEAL, os.W_OK)


@contextmanager
def held(precision: str) -> Iterator[Path | None]:
    """Hold the folder against other processes, or yield None where it cannot be used."""
    folder = folder_for(precision)
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            stack.enter_context(FileLock(folder / "lock"))
            if not _is_sealed(folder):
                for file in _machine_code(folder):
                    file.unlink()
            usable = _source_digest() == _IMPORTED  # not if edited since the import
        except OSError:
            usable = False
        yield folder if usable else None
        with suppress(OSError):
            if usable and not _is_sealed(folder):
                (folder / SEAL).write_text(_digest(_machine_code(folder)))


def _machine_code(folder: Path) -> list[Path]:
    return list(folder.rglob("*.nb[ic]"))


def _is_sealed(folder: Path) -> bool:
    seal = folder / SEAL
    return seal.exists() and seal.read_bytes() == _digest(_machine_code(folder)).encode()
