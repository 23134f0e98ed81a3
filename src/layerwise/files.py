"""Writing files so that a failure never costs the earlier version."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from layerwise.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk."""
    if is_stream(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if is_stream(target):
        return
    if target.exists():
        if any(source and _reads_from(source, target) for source in inputs):
            raise InputError(f"Cannot write {path}: it is also an input. Choose another name.")
        if not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
    draft = _draft_beside(target.resolve())
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    draft.unlink()


def _reads_from(source: PathLike, target: Path) -> bool:
    """The source "-" is standard input, which a shell may have opened on the target."""
    try:
        status = os.fstat(0) if os.fspath(source) == "-" else Path(source).expanduser().stat()
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


def is_stream(path: Path) -> bool:
    """Pipes and devices are written through: renaming over one would destroy it."""
    return path.is_fifo() or path.is_char_device()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
