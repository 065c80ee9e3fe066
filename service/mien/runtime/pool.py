"""The worker pool and its admission."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import cv2

from mien.errors import Busy

T = TypeVar("T")


class WorkerPool:
    """Threads, since the decoders, networks and kernels all release the GIL, and threads share one copy of a model.

    Jobs run first come, first served. A stream has one job in flight at most, so none can starve another.
    """

    def __init__(self, workers: int) -> None:
        cv2.setNumThreads(1)
        self.workers = workers
        self._executor = ThreadPoolExecutor(workers, thread_name_prefix="mien-worker")

    def run(self, job: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._executor, job, *arguments)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class Admission:
    """Lets a bounded number of callers in, and refuses the rest at once. For the event loop's thread only."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what = limit, what
        self.taken = 0

    @contextmanager
    def slot(self) -> Iterator[None]:
        if self.taken >= self._limit:
            raise Busy(f"The server already has {self._limit} {self._what}. Try again in a moment.")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1
