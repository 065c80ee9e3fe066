"""One person's eyes over time: whether they are open, blink, and look at the camera or the screen."""

import math

_LONGEST_BLINK_S = 0.6
# The mean openness that a blink reaches, though one eye may stay half open. A wink or a squint does not.
_AJAR = 0.35
# Degrees of gaze. A screen lies under its camera, and a phone or a keyboard lower still.
_SIDEWAYS, _LOWEST, _HIGHEST, _SLACK = 20, -22, 15, 3


class Eyes:
    """What cannot be told is None."""

    def __init__(self) -> None:
        self.open: bool | None = None
        self.looking: bool | None = None
        self._were_shut = False
        self._open_at = self._gazed_at = -math.inf

    def watch(self, time: float, openness: list[float], gaze: list[float]) -> bool:
        """Whether a blink has just ended. It takes both eyes, so a wink is none."""
        known = [each for each in openness if not math.isnan(each)]
        mean = sum(known) / len(known) if known else 1
        self.open = max(known) > 0.5 and mean > _AJAR if known else None
        blinked = bool(self.open) and self._were_shut and time - self._open_at <= _LONGEST_BLINK_S
        self._were_shut = not self.open and (self._were_shut or mean <= _AJAR)
        if self.open:
            self._open_at = time
        yaw, pitch = gaze
        if not math.isnan(yaw):
            slack, self._gazed_at = _SLACK * bool(self.looking), time
            self.looking = abs(yaw) < _SIDEWAYS + slack and _LOWEST - slack < pitch < _HIGHEST + slack
        elif time - self._gazed_at > _LONGEST_BLINK_S:
            self.looking = False if self.open is False and self.looking is not None else None
        return blinked
