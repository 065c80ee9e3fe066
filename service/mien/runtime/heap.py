"""Gives freed memory back to the system. Left alone, glibc keeps each thread's heap at the largest it ever was."""

import asyncio
import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BLOCK = 4 << 20  # more than a 1080p frame in grey, so that video never pays for fresh pages
_PERIOD_S = 5


async def return_freed_memory() -> None:
    """Large blocks at once, and the gaps between small ones from time to time, until cancelled."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK)
    while True:
        await asyncio.sleep(_PERIOD_S)
        libc.malloc_trim(0)
