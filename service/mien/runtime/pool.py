"""The worker pool."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import TypeVar

import cv2

from mien.errors import Busy, MienError
from mien.runtime.metrics import Metrics
from mien.runtime.weight import is_large

T = TypeVar("T")

logger = logging.getLogger(__name__)


class _Large(Exception):
    """The job belongs to the workers for large pictures."""


class WorkerPool:
    """Threads, since the decoders, networks and kernels all release the GIL, and threads share one copy of a model.

    Jobs run first come, first served. A stream has one job in flight at most, so none can starve another. Very large
    pictures have a few threads of their own, which bounds the memory they take and keeps them out of the others' way.
    """

    def __init__(self, workers: int, large_workers: int, metrics: Metrics) -> None:
        cv2.setNumThreads(1)
        self.workers, self._metrics = workers, metrics
        self._ordinary = ThreadPoolExecutor(workers, "mien-worker")
        self._large = ThreadPoolExecutor(large_workers, "mien-large")
        self._waiting: set[object] = set()
        metrics.workers.set(workers)
        metrics.queue_depth.set_function(lambda: len(self._waiting))

    async def run(self, stage: str, job: Callable[[], T], pictures: Sequence[bytes] = ()) -> T:
        """Run a job that decodes `pictures`. Whatever goes wrong in it comes back as a MienError."""
        try:
            try:
                return await self._queue(self._ordinary, stage, job, pictures)
            except _Large:
                return await self._queue(self._large, stage, job, ())
        except MienError:
            raise
        except MemoryError:
            self._metrics.failed_jobs.inc()
            logger.error("A job ran out of memory.")
            raise Busy("The server ran out of memory. Try again, or send a smaller picture.") from None
        except (Exception, SystemExit):  # in a library, the second would end the whole server
            self._metrics.failed_jobs.inc()
            logger.exception("A job failed.")
            raise MienError("The server failed on this input. Its log has the cause.") from None

    async def _queue(self, threads: ThreadPoolExecutor, stage: str, job: Callable[[], T], weigh: Sequence[bytes]) -> T:
        ticket, queued = object(), perf_counter()

        def work() -> tuple[float, T, float]:
            self._waiting.discard(ticket)
            if any(map(is_large, weigh)):
                raise _Large
            return perf_counter(), job(), perf_counter()

        self._waiting.add(ticket)
        try:
            began, result, ended = await asyncio.get_running_loop().run_in_executor(threads, work)
        finally:
            self._waiting.discard(ticket)
        self._metrics.stages["queue"].observe(began - queued)
        self._metrics.stages[stage].observe(ended - began)
        return result

    def close(self) -> None:
        for threads in self._ordinary, self._large:
            threads.shutdown(cancel_futures=True)
