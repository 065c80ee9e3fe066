"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")  # cgroup v2, v1


def usable_cores(cgroups: Path = _CGROUPS) -> int:
    """The affinity mask's cores, or a container's quota where that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or no quota
            quota, period = (int(word) for name in files for word in (cgroups / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
