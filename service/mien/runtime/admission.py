"""Bounds on callers and on their bytes. Whoever is past one is refused at once. For the event loop's thread only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mien.errors import Busy

# Each caller may hold this much outside the budget, so that large uploads cannot shut out ordinary ones.
_FREE_BYTES = 2_000_000

Hold = Callable[[int], None]


class Admission:
    """Lets a bounded number of callers in."""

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


class Budget:
    """The bytes of encoded pictures that all callers together may have in memory."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.taken = 0

    @contextmanager
    def share(self) -> Iterator[Hold]:
        """Gives a function to call with how many bytes the caller is to hold from now on. It raises Busy."""
        charged = 0

        def hold(size: int) -> None:
            nonlocal charged
            more = max(size - _FREE_BYTES, 0) - charged
            if self.taken + more > self._limit:
                raise Busy("The server holds as many large pictures as it may. Try again in a moment.")
            self.taken += more
            charged += more

        try:
            yield hold
        finally:
            hold(0)
