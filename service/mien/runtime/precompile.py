"""Compiles the kernels in a process of their own. The compiler never gives back its memory, which is over 200 MB."""

import subprocess
import sys
from contextlib import suppress

from mien.kernels.compile import CACHE_FOLDER

_DONE = CACHE_FOLDER / "complete"


def precompile() -> None:
    """Fill the cache, unless that was done or cannot be. Whatever is still missing is compiled on first use."""
    with suppress(OSError):
        if not _DONE.exists():
            CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
            subprocess.run([sys.executable, "-P", "-m", __name__], check=False)


if __name__ == "__main__":
    from mien.analysis.analyzer import Analyzer
    from mien.bundle import bundles_in, prebuilt_folder

    for folder in bundles_in(prebuilt_folder()).values():
        Analyzer(folder, "cpu").warm_up(every_option=True)
    _DONE.touch()
