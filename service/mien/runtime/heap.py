"""Keeps the memory of large pictures from staying with the threads that decoded them."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BLOCK = 4 << 20  # more than a 1080p frame in grey, so that video never pays for fresh pages


def return_large_blocks() -> None:
    """Left alone, glibc raises both thresholds to fit the largest block freed so far, up to 64 MB for each thread."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK)
