"""Spreads the detector's work over frames, so that no frame pays for all of it."""

from itertools import cycle, islice
from typing import Any

# Every part of the picture is looked at this often.
PERIOD_S = 0.46


class Sweep:
    def __init__(self, scans: list[Any]) -> None:
        self._count, self._scans, self._owed = len(scans), cycle(scans), 0.0

    def due(self, elapsed: float) -> list[Any]:
        """The scans to run, now that `elapsed` more seconds have passed."""
        self._owed += self._count * min(elapsed / PERIOD_S, 1) + 1e-6
        count, self._owed = divmod(self._owed, 1)
        return list(islice(self._scans, int(count)))
