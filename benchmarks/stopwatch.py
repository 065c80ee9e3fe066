"""The median time of a job, after one run to warm it."""

from collections.abc import Callable
from statistics import median
from timeit import repeat


def milliseconds(job: Callable[[], object], repeats: int) -> float:
    job()
    return 1000 * median(repeat(job, number=1, repeat=repeats))
