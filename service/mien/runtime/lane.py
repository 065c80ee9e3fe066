"""Threads that serve one queue for an event loop. An executor's second future and its locks cost 0.1 ms a job."""

import asyncio
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


class Lane:
    def __init__(self, threads: int, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        self._threads = [Thread(target=self._work, name=name, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def waiting(self) -> int:
        return self._jobs.qsize()

    def run(self, job: Callable[[], T]) -> asyncio.Future[T]:
        """A job whose future is cancelled while it waits never runs."""
        future = asyncio.get_running_loop().create_future()
        self._jobs.put((job, future))
        return future

    def close(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while entry := self._jobs.get():
            _attempt(*entry)
            del entry  # an idle thread keeps no picture


def _attempt(job: Callable[[], T], future: asyncio.Future[T]) -> None:
    if future.cancelled():
        return
    try:
        outcome: tuple[Callable[[Any], None], Any] = future.set_result, job()
    except BaseException as error:  # nothing may end the thread, and a SystemExit would end the whole server
        outcome = future.set_exception, error if _fits_a_future(error) else RuntimeError(repr(error))
    future.get_loop().call_soon_threadsafe(_settle, future, *outcome)
    del future, outcome  # a traceback holds this frame, which must not hold the error in turn


def _fits_a_future(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, StopIteration)


def _settle(future: asyncio.Future[Any], setter: Callable[[Any], None], value: Any) -> None:
    if not future.cancelled():
        setter(value)
