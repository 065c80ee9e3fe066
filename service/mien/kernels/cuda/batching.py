"""Gathers the faces of concurrent callers into batches, since a GPU takes about as long for many as for one."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np

from mien.geometry import Array

_DEADLINE_S = 0.0003


class Batcher:
    """Calls `run` on one thread at a time, with columns of at most `capacity` rows.

    Whoever finds the device free runs everything that waits. It waits for company only if the last batch had some,
    so a lone caller never does.
    """

    def __init__(self, run: Callable[..., Sequence[Array]], capacity: int) -> None:
        self._run, self._capacity = run, capacity
        self._waiting: list[tuple[tuple[Array, ...], Future[list[Array]]]] = []
        self._changed = threading.Condition()
        self._running, self._last_callers = False, 1

    def __call__(self, *columns: Array) -> list[Array]:
        answer: Future[list[Array]] = Future()
        with self._changed:
            self._waiting.append((columns, answer))
            self._changed.notify_all()
            self._changed.wait_for(lambda: answer.done() or not self._running)
            if answer.done():
                return answer.result()
            self._running = True
            self._changed.wait_for(lambda: len(self._waiting) >= self._last_callers, _DEADLINE_S)
            batch, self._waiting, self._last_callers = self._waiting, [], len(self._waiting)
        try:
            for (_, waiting), result in zip(batch, self._run_together([given for given, _ in batch]), strict=True):
                waiting.set_result(result)
        except BaseException as error:
            for _, waiting in batch:
                waiting.set_exception(error)
        with self._changed:
            self._running = False
            self._changed.notify_all()
        return answer.result()

    def _run_together(self, calls: list[tuple[Array, ...]]) -> list[list[Array]]:
        columns, ends = _joined(calls), np.cumsum([len(call[0]) for call in calls]).tolist()
        firsts = range(0, ends[-1], self._capacity)
        outputs = _joined(
            [self._run(*(column[first : first + self._capacity] for column in columns)) for first in firsts]
        )
        return [[output[start:end] for output in outputs] for start, end in zip([0, *ends], ends, strict=False)]


def _joined(groups: Sequence[Sequence[Array]]) -> Sequence[Array]:
    return groups[0] if len(groups) == 1 else [np.concatenate(parts) for parts in zip(*groups, strict=True)]
