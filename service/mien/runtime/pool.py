"""The worker pool."""

import logging
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from mien.errors import Busy, MienError
from mien.runtime.lane import Lane
from mien.runtime.metrics import Metrics
from mien.runtime.weight import is_large

T = TypeVar("T")

logger = logging.getLogger(__name__)


class WorkerPool:
    """Threads, since the decoders, networks and kernels all release the GIL, and threads share one copy of a model.

    Jobs run first come, first served. A stream has one job in flight at most, so none can starve another. Very large
    pictures have a few threads of their own, which bounds the memory they take and keeps them out of the others' way.
    """

    def __init__(self, workers: int, large_workers: int, metrics: Metrics) -> None:
        # The workers fill the cores already, and BLAS threads spin for long after each call.
        cv2.setNumThreads(1)
        threadpool_limits(1)
        self.workers, self._metrics = workers, metrics
        self._ordinary, self._large = Lane(workers, "mien-worker"), Lane(large_workers, "mien-large")
        metrics.workers.set(workers)
        metrics.queue_depth.set_function(lambda: self._ordinary.waiting + self._large.waiting)

    async def run(self, stage: str, job: Callable[[], T], pictures: Sequence[bytes] = ()) -> T:
        """Run a job that decodes `pictures`. Whatever goes wrong in it comes back as a MienError."""

        def timed() -> tuple[float, T, float]:
            return perf_counter(), job(), perf_counter()

        queued = perf_counter()
        try:
            done = await self._ordinary.run(lambda: None if any(map(is_large, pictures)) else timed())
            began, result, ended = done or await self._large.run(timed)
        except MienError:
            raise
        except MemoryError:
            self._metrics.failed_jobs.inc()
            logger.error("A job ran out of memory.")
            raise Busy("The server ran out of memory. Try again, or send a smaller picture.") from None
        except Exception:
            self._metrics.failed_jobs.inc()
            logger.exception("A job failed.")
            raise MienError("The server failed on this input. Its log has the cause.") from None
        self._metrics.stages["queue"].observe(began - queued)
        self._metrics.stages[stage].observe(ended - began)
        return result

    def close(self) -> None:
        self._ordinary.close()
        self._large.close()
