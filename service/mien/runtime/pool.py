"""The workers of one process."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Lock, Semaphore, Thread
from time import perf_counter, sleep, thread_time
from typing import Any, TypeVar

from mien import effort
from mien.errors import Busy, MienError
from mien.imaging.readers import LARGE_PIXELS
from mien.runtime.metrics import Count, Level, Metrics

T = TypeVar("T")

# With more threads than its own and these, a process would only wait for its GIL.
BORROWED_THREADS = 2

_SLICE_S, _QUICK_S, _SLOW_S = 0.015, 0.04, 0.4
_IN_LINE_PER_WORKER = 4
_FIRST_POLLS_S, _OTHERS_POLL_S = 0.002, 0.02

logger = logging.getLogger(__name__)


class WorkerPool:
    """Jobs start in their order, and are weighed as they go, by the time they have taken and what they `expect` next.

    One that proves costly leaves the queue to a new thread, and goes on once it has a place among the jobs of its
    weight in the whole server. So a quick job never waits long, and the memory of the others is bounded.
    """

    def __init__(self, metrics: Metrics, threads: int, workers: int, large_workers: int) -> None:
        self.metrics, self.workers = metrics, workers
        self.slow = _Places(metrics, Level.slow_jobs, workers)
        self.in_line = _Places(metrics, Level.long_jobs_in_line, _IN_LINE_PER_WORKER * workers)
        self.long = _Places(metrics, Level.long_jobs, workers)
        self.large = _Places(metrics, Level.large_jobs, large_workers)
        self._queue: SimpleQueue[_Job] = SimpleQueue()
        self._threads, self._unanswered, self._borrowable = threads, 0, Semaphore(BORROWED_THREADS)
        for _ in range(threads):
            self._add_thread()

    async def run(self, stage: str, work: Callable[[], T]) -> T:
        """Whatever goes wrong comes back as a MienError. Cancelling stops the work at its next step."""
        job = _Job(self, stage, work)
        self.metrics.add(Level.queue_depth)
        self._queue.put(job)
        self._unanswered += 1
        try:
            if self._unanswered > self._threads and self._has_idle_core() and self._borrowable.acquire(False):
                Thread(target=self._borrow, name="mien-worker", daemon=True).start()
            return await job.future
        finally:
            self._unanswered -= 1

    def _add_thread(self) -> None:
        Thread(target=self._serve, name="mien-worker", daemon=True).start()

    def _serve(self) -> None:
        while self._queue.get().run(step_aside=self._add_thread):
            pass

    def _borrow(self) -> None:
        """A batch, or a few busy connections, may use the cores that other processes leave idle."""
        with suppress(Empty):
            while self._has_idle_core():
                if not self._queue.get_nowait().run(step_aside=self._borrowable.release):
                    return
        self._borrowable.release()

    def _has_idle_core(self) -> bool:
        return self.metrics.total(Level.busy_workers) < self.workers


class Turn:
    """Runs one caller's long work a slice at a time, so that others get their turn between the slices."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool, self._running = pool, Lock()

    async def iterate(self, stage: str, work: Iterator[T]) -> AsyncIterator[list[T]]:
        """What `work` yields on a worker, a slice at a time. An error comes after all that was yielded before it."""
        items: list[T] = []

        def run_slice() -> bool:
            with self._running:
                began = perf_counter()
                for item in work:
                    items.append(item)
                    if perf_counter() - began > _SLICE_S:
                        return True
            return False

        more, failure = True, None
        while more:
            try:
                more = await self._pool.run(stage, run_slice)
            except MienError as error:
                more, failure = False, error
            if items:
                yield items.copy()
                items.clear()
        if failure:
            raise failure

    def finally_run(self, clean_up: Callable[[], object]) -> None:
        """Once a slice that was abandoned has ended."""

        def wait_and_run() -> None:
            with self._running:
                clean_up()

        Thread(target=wait_and_run, daemon=True).start()


class _Abandoned(BaseException):
    """Passes through every handler of the analysis."""


class _Job:
    def __init__(self, pool: WorkerPool, stage: str, work: Callable[[], Any]) -> None:
        self._pool, self._stage, self._work = pool, stage, work
        self._context, self._queued_at = copy_context(), perf_counter()
        self._place: _Places | None = None
        self.future = asyncio.get_running_loop().create_future()

    def run(self, step_aside: Callable[[], None]) -> bool:
        """Whether it stayed quick, so that its thread still serves the queue."""
        metrics = self._pool.metrics
        metrics.add(Level.queue_depth, -1)
        self._step_aside: Callable[[], None] | None = step_aside
        metrics.add(Level.busy_workers)
        try:
            with suppress(_Abandoned):
                self._check()
                outcome = self._context.run(self._attempt)
                self._check()  # by now the loop may have closed
                self.future.get_loop().call_soon_threadsafe(self._settle, *outcome)
        finally:
            metrics.add(Level.busy_workers, -1)
            if self._place:
                self._place.leave()
            del self._context, self._work  # they hold the picture, and this job in turn
        return self._step_aside is not None

    def _attempt(self) -> tuple[Any, MienError | None]:
        metrics, began, self._cpu_before = self._pool.metrics, perf_counter(), thread_time()
        effort.listener.set(self._weigh)
        try:
            result = self._work()
        except _Abandoned:
            raise
        except MienError as error:
            return None, type(error)(str(error))  # without the traceback, which holds the picture
        except MemoryError:
            metrics.add(Count.failed_jobs)
            logger.error("A job ran out of memory.")
            return None, Busy("The server ran out of memory. Try again, or send a smaller picture.")
        except BaseException:  # nothing may end the thread, not even a SystemExit
            metrics.add(Count.failed_jobs)
            logger.exception("A job failed.")
            return None, MienError("The server failed on this input. Its log has the cause.")
        metrics.observe("queue", began - self._queued_at)
        metrics.observe(self._stage, perf_counter() - began)
        return result, None

    def _settle(self, result: Any, error: MienError | None) -> None:
        if not self.future.cancelled():
            self.future.set_exception(error) if error else self.future.set_result(result)

    def _check(self) -> None:
        if self.future.cancelled():
            raise _Abandoned

    def _weigh(self, seconds: float, pixels: int) -> None:
        self._check()
        pool, cost = self._pool, thread_time() - self._cpu_before + seconds
        if pixels > LARGE_PIXELS and self._place is not pool.large:
            self._move(pool.large)
        elif cost > _QUICK_S and self._place is None:
            self._move(pool.slow)
        if cost > _SLOW_S and self._place is pool.slow:
            self._move(pool.in_line)  # which frees its place for a shorter job
            self._move(pool.long)

    def _move(self, places: "_Places") -> None:
        """It keeps its old place until it has the new one, since it keeps its memory."""
        if self._step_aside:
            self._step_aside()
            self._step_aside = None
        self._pool.metrics.add(Level.busy_workers, -1)
        try:
            places.enter(self._check)
        finally:
            self._pool.metrics.add(Level.busy_workers)
        if self._place:
            self._place.leave()
        self._place = places


class _Places:
    """A semaphore over all processes. It is polled, since one that is killed could never post a real one."""

    def __init__(self, metrics: Metrics, level: Level, count: int) -> None:
        self._metrics, self._level, self._count = metrics, level, count
        self._line: deque[Callable[[], None]] = deque()

    def enter(self, check: Callable[[], None]) -> None:
        self._line.append(check)
        self._metrics.add(Level.queue_depth)
        try:
            while not (self._line[0] is check and self._metrics.take(self._level, self._count)):
                sleep(_FIRST_POLLS_S if self._line[0] is check else _OTHERS_POLL_S)
                check()
        finally:
            self._metrics.add(Level.queue_depth, -1)
            self._line.remove(check)

    def leave(self) -> None:
        self._metrics.add(self._level, -1)
