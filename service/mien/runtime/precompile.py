"""Fills the kernels' cache. A server runs this as a process, since the compiler never gives back its 200 MB."""

import sys
from contextlib import suppress

from mien.kernels.compile import CACHE_FOLDER, cached_files

COMMAND = sys.executable, "-P", "-m", "mien.runtime.precompile"

_LIST = CACHE_FOLDER / "complete"


def is_compiled() -> bool:
    with suppress(OSError):
        listed = set(_LIST.read_bytes().split())
        return bool(listed) and listed <= {path.name.encode() for path in cached_files()}
    return False


def can_cache() -> bool:
    with suppress(OSError):
        CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
        _LIST.touch()
        return True
    return False


if __name__ == "__main__":
    from mien.analyzer import Analyzer
    from mien.bundle import bundles_in, prebuilt_folder

    for folder in bundles_in(prebuilt_folder()).values():
        Analyzer(folder, "cpu").warm_up(every_option=True)
    _LIST.write_text("\n".join(path.name for path in cached_files()))
