"""What a report needs beyond the summary. Notes leave with the results, so a server keeps no thumbnail."""

import math
from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass

import simplejpeg

from mien.faces import Faces
from mien.geometry import affine_side, square_affine
from mien.imaging.pyramid import Pyramid
from mien.pipeline.outputs import FrameResult
from mien.results import Note

_EVENTS = "enter", "leave", "merge", "nod", "shake"
# A shorter glance, away or at the camera, is too fine for a timeline.
_GLANCE_S = 0.5
_THUMBNAIL_SIDE, _MARGIN, _QUALITY = 128, 1.3, 80
# A thumbnail is replaced only by a clearly better one, so that a person has a handful in all.
_RETAKE_S, _BETTER = 1.0, 1.15


@dataclass
class _Noted:
    facing: bool | None = None  # None until it is noted, in each visit
    agreed_at: float = 0.0  # when the face last did what was noted
    clarity: float = 0.0  # of the thumbnail


class NoteTaker:
    def __init__(self) -> None:
        self._people: dict[int, _Noted] = defaultdict(_Noted)
        self._retaken_at, self._truncated = 0.0, False

    def take(self, result: FrameResult, picture: Pyramid, faces: Faces, now: float) -> list[Note]:
        """`now` is the frame's time on the summary's clock."""
        notes = []
        for event in result.events:
            if event.type in _EVENTS:
                notes.append(Note(event.type, max(now + event.time - result.time, 0), event.track, event.was))
            if event.type in ("enter", "merge"):
                self._people[event.track].facing = None
        if result.truncated and not self._truncated:
            self._truncated = True
            notes.append(Note("truncated", now))
        if retake := now - self._retaken_at >= _RETAKE_S:
            self._retaken_at = now
        for row, face in enumerate(result.faces):
            track, facing = face.track or 0, bool(face.signals and face.signals.facing)
            noted = self._people[track]
            if noted.facing in (facing, None):
                noted.agreed_at = now
            if noted.facing is None or now - noted.agreed_at >= _GLANCE_S:
                notes.append(Note("facing" if facing else "away", noted.agreed_at, track))
                noted.facing, noted.agreed_at = facing, now
            if retake or not noted.clarity:
                clarity = _clarity(faces, row) * (0.5 if face.signals and face.signals.eyes_open is False else 1)
                if clarity > _BETTER * noted.clarity:
                    noted.clarity = clarity
                    notes.append(Note("thumbnail", now, track, jpeg=_thumbnail(picture, faces, row)))
        return notes


def _clarity(faces: Faces, row: int) -> float:
    """Large, frontal and well fitted."""
    yaw, pitch, _ = faces.angles[row].tolist()
    side = min(float(affine_side(faces.affines[row])), _THUMBNAIL_SIDE)
    return side * (0.1 + faces.confidences[row].item()) * math.exp(-(yaw**2 + pitch**2) / 30**2)


def _thumbnail(picture: Pyramid, faces: Faces, row: int) -> str:
    (x, y), side = faces.affines[row, :, 2], _MARGIN * float(affine_side(faces.affines[row]))
    rgb = picture.colour_crop(square_affine(x, y - 0.06 * side, side), _THUMBNAIL_SIDE)
    return b64encode(simplejpeg.encode_jpeg(rgb, _QUALITY, colorsubsampling="420")).decode()
