"""How kernels are compiled: serial, without the GIL, and cached on disk where the disk allows it."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import event

_numba_settings: Any = numba.config

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math liberty but those that assume away NaN and infinity.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# How each of the cache's files ends.
_PICKLE_END = b"\x94."


def _cache_folder() -> Path:
    """One for each installation and kind of CPU. numba misses edits to a callee, so all the source names it too."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    cpu = _numba_settings.CPU_NAME or llvm.get_host_cpu_name() + llvm.get_host_cpu_features().flatten()
    source += os.fsencode(f"{__file__} {numba.__version__} {sys.implementation.cache_tag} {cpu}")
    root = _numba_settings.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(root, "mien", hashlib.sha256(source).hexdigest()[:16])


def cached_files() -> list[Path]:
    return sorted(CACHE_FOLDER.glob("*/*.nb[ic]"))


def _remove_unfinished() -> None:
    """numba would fail for ever on what a crash or a full disk has left. Without the file, it compiles again."""
    for path in cached_files():
        with suppress(OSError):
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - len(_PICKLE_END), 0))
                finished = file.read() == _PICKLE_END
            if not finished:
                path.unlink()


def announce_compiling() -> None:
    logging.getLogger(__name__).warning("Compiling mien's kernels for this machine. It takes up to a minute, once.")


class _Announcer(event.Listener):
    _announced = False

    def on_start(self, compiling: event.Event) -> None:
        if not self._announced and compiling.data["dispatcher"].py_func.__module__.startswith("mien."):
            self._announced = True
            announce_compiling()

    def on_end(self, compiling: event.Event) -> None:
        pass


CACHE_FOLDER = _cache_folder()
_remove_unfinished()
event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    compiled = numba.njit(**_OPTIONS)(function)
    others_folder, _numba_settings.CACHE_DIR = _numba_settings.CACHE_DIR, str(CACHE_FOLDER)
    with suppress(RuntimeError):  # nowhere to write: compile at every start
        compiled.enable_caching()
    _numba_settings.CACHE_DIR = others_folder
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For small helpers, and for kernels that take a kernel as an argument, which numba cannot otherwise cache."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
