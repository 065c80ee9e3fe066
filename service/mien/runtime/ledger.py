"""Numbers that all of a server's processes share."""

from collections.abc import Hashable, Iterable
from multiprocessing.sharedctypes import RawArray
from threading import Lock
from typing import Any

_lock = Lock()


class Ledger:
    """A column of shared memory for each process. It writes only its own, so one that is killed leaves no lock."""

    def __init__(self, keys: Iterable[Hashable], processes: int) -> None:
        self._rows = {key: index * processes for index, key in enumerate(keys)}
        self._cells: Any = RawArray("d", len(self._rows) * processes)
        self.processes, self.own = processes, 0

    def add(self, key: Hashable, amount: float = 1) -> None:
        with _lock:
            self._cells[self._rows[key] + self.own] += amount

    def take(self, key: Hashable, limit: float, amount: float = 1) -> bool:
        """Add, unless the total would pass the limit. Adding comes first, so that two rivals cannot both pass it."""
        self.add(key, amount)
        if amount <= 0 or self.total(key) <= limit:
            return True
        self.add(key, -amount)
        return False

    def by_process(self, key: Hashable) -> list[float]:
        row = self._rows[key]
        return self._cells[row : row + self.processes]

    def total(self, key: Hashable) -> float:
        return sum(self.by_process(key))

    def put(self, key: Hashable, amount: float, process: int | None = None) -> None:
        """Another process's cell may be set only once that is dead."""
        self._cells[self._rows[key] + (self.own if process is None else process)] = amount
