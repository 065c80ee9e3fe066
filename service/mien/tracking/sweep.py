"""Spreads the detector's work over frames, so that no frame pays for all of it."""

from itertools import cycle, islice
from typing import Any

from mien.detection.detector import NARROWEST, TURNED, TURNED_WIDTH, Detector, Scanner
from mien.pipeline.finder import min_face
from mien.pipeline.options import Options

# Every part of the picture is looked at this often.
PERIOD_S = 0.46
# Faces of half the width take four times the work, as where a room's camera fills one tile. They are sought slowly,
# but for the first time.
_FIRST_FINE_S, _FINE_S = 1.5, 10
# So are faces on their side or their head, but this much sooner while nobody is in view.
_HASTE = 10


class _Round:
    def __init__(self, scans: list[Any], first_s: float, later_s: float) -> None:
        self._scans, self._count, self._period, self._later_s = cycle(scans), len(scans), first_s, later_s
        self._owed = self._done = 0.0

    def due(self, elapsed: float) -> list[Any]:
        count, self._owed = divmod(self._owed + self._count * min(elapsed / self._period, 1) + 1e-6, 1)
        self._done += count
        if self._done >= self._count:
            self._period = self._later_s
        return list(islice(self._scans, int(count))) if count else []


class Sweep:
    def __init__(self, scanner: Scanner, options: Options, width: int, height: int) -> None:
        narrowest = min_face(options, width, height)
        self._usual = _Round(scanner.parts(width, height, narrowest), PERIOD_S, PERIOD_S)
        fine = []
        if not options.min_face and options.detector == "network" and narrowest > 1.3 * NARROWEST:
            scans = scanner.parts(width, height, max(narrowest / 2, NARROWEST))
            fine = [scan for scan in scans if scan.scale == scans[0].scale]
        self._fine = _Round(fine, _FIRST_FINE_S, _FINE_S)
        turned = scanner.parts(width, height, TURNED_WIDTH * narrowest, TURNED) if isinstance(scanner, Detector) else []
        self._turned = _Round(turned, _FIRST_FINE_S, _FINE_S)

    def due(self, elapsed: float, whole: bool, empty: bool) -> list[Any]:
        """The scans to run, now that `elapsed` more seconds have passed."""
        usual = self._usual.due(PERIOD_S if whole else elapsed)
        return usual + self._fine.due(elapsed) + self._turned.due(elapsed * _HASTE if empty else elapsed)
