"""Spares the networks a face that has not changed. The fit that follows it still sees every frame."""

from dataclasses import dataclass
from typing import Self

import cv2

from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid

_SIDE = 32
# No pixel of a thumbnail may change by more than this share of its contrast: about a hundredth of the face in motion.
_CALM = 0.3


@dataclass
class Template:
    """The network's last answer for one face, with a thumbnail of what it answered."""

    start: Faces
    thumbnail: Array
    tolerance: float  # in grey levels
    valid_until: float
    classified: bool = False
    eyes: Array | None = None  # the eye network's answer

    @classmethod
    def of(cls, picture: Pyramid, start: Faces, valid_until: float) -> Self:
        thumbnail = picture.crop(start.affines[0], _SIDE)
        return cls(start, thumbnail, _CALM * cv2.meanStdDev(thumbnail)[1].item(), valid_until)

    def holds(self, picture: Pyramid, time: float) -> bool:
        if time >= self.valid_until:
            return False
        return cv2.norm(picture.crop(self.start.affines[0], _SIDE), self.thumbnail, cv2.NORM_INF) < self.tolerance
