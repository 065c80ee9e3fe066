"""Times for a live stream's frames that bring none."""

from collections import deque

_BURST_S, _LONGEST_INTERVAL_S, _FURTHEST_AHEAD_S, _WINDOW_S = 0.008, 0.2, 2, 5


class Arrivals:
    """A frame's time is its arrival. Those of a burst are spread, at the rate at which frames have come lately."""

    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._time = 0.0

    def time_of(self, arrival: float) -> float:
        recent = self._arrivals
        if not recent:
            self._time = arrival
        elif arrival - recent[-1] < _BURST_S and self._time < arrival + _FURTHEST_AHEAD_S:
            self._time = max(self._time + self._interval, arrival)
        else:
            while len(recent) > 1 and arrival - recent[0] > _WINDOW_S:
                recent.popleft()
            self._interval = min((arrival - recent[0]) / len(recent), _LONGEST_INTERVAL_S)
            self._time = max(self._time + self._interval / 2, arrival)  # the arrivals catch up with a time that leads
        recent.append(arrival)
        return self._time
