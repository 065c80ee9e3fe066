"""Bounds on callers and on their bytes. Whoever is past one is refused at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from time import monotonic

from mien.errors import Busy, TooLarge
from mien.runtime.metrics import Level, Metrics

# Each caller may hold this much outside the budget, so that large uploads cannot shut out ordinary ones.
FREE_BYTES = 2_000_000

_LOBBY_BYTES, _CONNECTION_BYTES = 32 * FREE_BYTES, 32_000
_FULL_HD = 1920 * 1088
_GRACE_S, _SHEDDING_S = 1, 0.05

Hold = Callable[[int], None]


def decoder_bytes(pixels: int) -> int:
    """What a video's decoder is charged for the frames that it keeps. Those up to full HD are free."""
    return 6 * max(pixels - _FULL_HD, 0)


class Admission:
    """Lets a bounded number of callers into the whole server."""

    def __init__(self, metrics: Metrics, level: Level, limit: int, what: str) -> None:
        self._metrics, self._level, self._limit = metrics, level, limit
        self.refusal = f"The server already has {limit} {what}. Try again in a moment."
        self._refused_at = -_SHEDDING_S

    @property
    def shedding(self) -> bool:
        """Whether it is full, or was a moment ago. Then a caller is not worth reading: a rival would be quicker."""
        taken = self._metrics.total(self._level)
        return taken >= self._limit or (2 * taken > self._limit and monotonic() - self._refused_at < _SHEDDING_S)

    def note_refusal(self) -> None:
        if self._metrics.total(self._level) >= self._limit:
            self._refused_at = monotonic()

    @contextmanager
    def slot(self) -> Iterator[None]:
        if not self._metrics.take(self._level, self._limit):
            self._refused_at = monotonic()
            raise Busy(self.refusal)
        try:
            yield
        finally:
            self._metrics.add(self._level, -1)


class Budget:
    """The bytes that all callers together may have in the server's memory, or on its disk, beyond some for each."""

    def __init__(self, metrics: Metrics, level: Level, limit: int, what: str) -> None:
        self._metrics, self._level, self._limit, self._what = metrics, level, limit, what

    @contextmanager
    def share(self) -> Iterator[Hold]:
        """Gives a function to call with how many bytes the caller is to hold from now on. It raises Busy."""
        charged, lock, ended = 0, Lock(), False

        def hold(size: int) -> None:
            nonlocal charged
            with lock:  # a worker may call it, even after its caller has left
                more = (0 if ended else max(size - FREE_BYTES, 0)) - charged
                if charged + more > self._limit:
                    raise TooLarge("This would take more memory than the server allows. Send smaller frames.")
                if more and not self._metrics.take(self._level, self._limit, more):
                    raise Busy(f"The server holds as many {self._what} as it may. Try again in a moment.")
                charged += more

        try:
            yield hold
        finally:
            ended = True
            hold(0)


class Lobby:
    """The callers that one process is waiting for: to send a head or a body, or to read a reply.

    They take no slot, so that they can keep nobody out. When they take too much memory, the slowest is turned out.
    For the event loop's thread only.
    """

    def __init__(self) -> None:
        self._waiting: dict[Callable[[], None], tuple[float, int]] = {}
        self._taken = 0

    def enter(self, evict: Callable[[], None], size: int = 0) -> None:
        """A caller is known by the function that turns it out. Call again as the bytes that it holds grow."""
        since, before = self._waiting.get(evict) or (monotonic(), 0)
        size = min(size, FREE_BYTES) + _CONNECTION_BYTES
        self._waiting[evict] = since, size
        self._taken += size - before
        while self._taken > _LOBBY_BYTES:
            slowest = max(self._waiting, key=self._slowness)
            self.leave(slowest)
            slowest()

    def _slowness(self, evict: Callable[[], None]) -> float:
        """Seconds a byte, after a moment's grace."""
        since, size = self._waiting[evict]
        return (monotonic() - since - _GRACE_S) / size

    def leave(self, evict: Callable[[], None]) -> None:
        self._taken -= self._waiting.pop(evict, (0, 0))[1]
