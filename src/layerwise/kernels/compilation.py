"""When and how the engine is compiled."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from layerwise.kernels import cache

# Without Numba's runtime, a kernel that allocates does not compile.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

Function = TypeVar("Function", bound=Callable[..., Any])


class Entries(NamedTuple):
    train: Callable[..., Any]
    predict: Callable[..., Any]
    shuffle: Callable[..., Any]
    summarise: Callable[..., Any]


_loaded: dict[np.dtype[Any], Entries] = {}
_loading = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child forked in the middle of loading would wait for ever on Numba's locks. This must
    # be registered after filelock's hook, so as to run before that one stops the loading thread.
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def kernel(function: Function, **options: Any) -> Function:
    """Let other kernels call a function, which is compiled with them."""
    from numba.extending import register_jitable

    return register_jitable(**(OPTIONS | options))(function)


def inlined(function: Function) -> Function:
    """A kernel that is a part of its caller, so that no record is copied to call it."""
    return kernel(function, forceinline=True)


def view(function: Function) -> Function:
    """A kernel that returns part of an array, which Numba allows only with its runtime."""
    return kernel(function, _nrt=True, forceinline=True)


def is_loaded(dtype: np.dtype[Any]) -> bool:
    return dtype in _loaded


def entries(dtype: np.dtype[Any]) -> Entries:
    """Return the engine for one precision: from memory, from the cache, or newly compiled."""
    if dtype not in _loaded:
        with _loading:
            _loaded[dtype] = _loaded.get(dtype) or _load(dtype)
    return _loaded[dtype]


def _load(dtype: np.dtype[Any]) -> Entries:
    from numba.core import event

    from layerwise.kernels import entries as source

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                trouble = f"It cannot be kept in {cache.folder_for(dtype.name)}"
                once = "This happens once" if folder else trouble
                logging.getLogger("layerwise").warning(
                    f"Compiling layerwise's {dtype} engine for this CPU (10 to 15 s). {once}."
                )
            self.said = True

        def on_end(self, _: event.Event) -> None:
            pass

    with cache.held(dtype.name) as folder, event.install_listener("numba:compile", Announcer()):
        return Entries(*(_compile(*entry, folder) for entry in source.signatures(dtype)))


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
