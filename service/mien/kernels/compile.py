"""How kernels are compiled: serial, without the GIL, and cached on disk where the disk allows it."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_numba_settings: Any = numba.config

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math liberty but those that assume away NaN and infinity.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def _cache_folder() -> Path:
    """One for each installation. numba misses edits to a callee in another file, so all the source names it too."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    source += os.fsencode(f"{__file__} {numba.__version__}")
    root = _numba_settings.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(root, "mien", hashlib.sha256(source).hexdigest()[:16])


CACHE_FOLDER = _cache_folder()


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
