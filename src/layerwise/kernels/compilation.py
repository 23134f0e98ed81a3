"""When the engine is compiled, and where the machine code is kept.

Numba's own cache notices edits only to a function's own file, has no lock, and raises when it
cannot write. So the cache folder is named by a digest of every source that reaches a kernel.
"""

import hashlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import platformdirs

PACKAGE = Path(__file__).parents[1]
COMPILED_FROM = ("formulas", "kernels", "network")
# Without Numba's runtime, a kernel that allocates does not compile.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

Function = TypeVar("Function", bound=Callable[..., Any])


class Entries(NamedTuple):
    train: Callable[..., Any]
    predict: Callable[..., Any]
    shuffle: Callable[..., Any]
    summarise: Callable[..., Any]


_loaded: dict[np.dtype[Any], Entries] = {}


def kernel(function: Function, **options: Any) -> Function:
    """Let other kernels call a function, which is compiled with them."""
    from numba.extending import register_jitable

    return register_jitable(**(OPTIONS | options))(function)


def view(function: Function) -> Function:
    """A kernel that returns part of an array, which Numba allows only with its runtime."""
    return kernel(function, _nrt=True, forceinline=True)


def source_digest() -> str:
    digest = hashlib.sha256(sys.version.encode())
    for folder in COMPILED_FROM:
        for source in sorted((PACKAGE / folder).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


_DIGEST = source_digest()


def cache_folder() -> Path:
    root = os.environ.get("LAYERWISE_CACHE") or platformdirs.user_cache_dir("layerwise")
    return Path(root) / _DIGEST


def is_ready(dtype: np.dtype[Any]) -> bool:
    """Say whether the engine can run without compiling."""
    return dtype in _loaded or os.access(cache_folder() / dtype.name, os.F_OK)


def entries(dtype: np.dtype[Any]) -> Entries:
    """Return the engine for one precision: from memory, from the cache, or newly compiled."""
    if dtype not in _loaded:
        _loaded[dtype] = _load(dtype)
    return _loaded[dtype]


def _load(dtype: np.dtype[Any]) -> Entries:
    from numba.core import event

    from layerwise.kernels import entries as source

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                once = "This happens once" if folder else f"{cache_folder()} cannot be written"
                logging.getLogger("layerwise").warning(
                    f"Compiling layerwise's {dtype} engine for this machine (about 10 s). {once}."
                )
            self.said = True

        def on_end(self, _: event.Event) -> None:
            pass

    with _locked_cache() as folder, event.install_listener("numba:compile", Announcer()):
        loaded = Entries(*(_compile(*entry, folder) for entry in source.signatures(dtype)))
        if folder:
            with suppress(OSError):
                (folder / dtype.name).touch()
    return loaded


def _compile(function: Callable[..., Any], signature: Any, folder: Path | None) -> Any:
    from numba import config, njit

    dispatcher = njit(function, nogil=True, **OPTIONS)
    if folder:
        # Numba reads this setting here and never again, so other code's caches are unaffected.
        theirs, config.CACHE_DIR = config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
        dispatcher.enable_caching()
        config.CACHE_DIR = theirs  # type: ignore[attr-defined]
    try:
        dispatcher.compile(signature)
    except OSError:
        if not dispatcher.signatures:  # otherwise only the saving failed, as on a full disk
            raise
    dispatcher.disable_compile()
    return dispatcher


@contextmanager
def _locked_cache() -> Iterator[Path | None]:
    """Hold the cache folder against other processes, or yield None where it cannot be used."""
    from filelock import FileLock

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        held = FileLock(folder / "lock").acquire()
    except OSError:
        yield None
        return
    with held:
        yield folder if source_digest() == _DIGEST else None  # not if edited since the import
