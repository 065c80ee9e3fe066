"""What a server asks of the operating system: its cores, open files and memory."""

import ctypes
import math
import os
import platform
import resource
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")  # cgroup v2, v1
_OPEN_FILES = 8192  # above what the lobby and the limits let in

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BLOCK = 4 << 20  # more than a 1080p frame in grey, so that video never pays for fresh pages


def usable_cores(cgroups: Path = _CGROUPS) -> int:
    """The affinity mask's cores, or a container's quota where that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or no quota
            quota, period = (int(word) for name in files for word in (cgroups / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


def return_freed_memory() -> None:
    """The gaps between small blocks now, and from now on large blocks at once. glibc would keep both for ever."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # or each thread that ever ran would leave a heap of its own
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK)
        _GLIBC.malloc_trim(0)
