"""Spares the start network a face that has not changed. The fit that follows it still sees every frame."""

import cv2

from mien.aam.start import Starts
from mien.imaging.pyramid import Pyramid

_SIDE = 32
# No pixel of a thumbnail may change by more than this share of its contrast: about a hundredth of the face in motion.
_CALM = 0.3


class Glance:
    """The network's last answer for one face, with a thumbnail of what it answered."""

    def __init__(self, picture: Pyramid, starts: Starts, until: float) -> None:
        self.starts, self._until = starts, until
        self._thumbnail = picture.crop(starts.frames[0], _SIDE)
        self._limit = _CALM * cv2.meanStdDev(self._thumbnail)[1].item()

    def holds(self, picture: Pyramid, clock: float) -> bool:
        if clock >= self._until:
            return False
        return cv2.norm(picture.crop(self.starts.frames[0], _SIDE), self._thumbnail, cv2.NORM_INF) < self._limit
