"""Which person each face belongs to."""

import math
from collections.abc import Iterable, Mapping

from mien.geometry import Array
from mien.tracking.track import Track

# From one frame to the next, the fit's own embedding of one face stays more alike than this, and a cut breaks it.
# A face that was calm stays more alike still.
_CONTINUOUS, _CONTINUOUS_IF_CALM, _CALM = 0.72, 0.8, 0.95
# With less change than this since a face was last checked against the gallery, it need not be again.
FAMILIAR = 0.8

# The likeness at which a face is taken for a person, and at which two tracks are joined.
_SAME, _MERGE = 0.62, 0.65
# Half a face is still this like its person.
POSSIBLE = 0.15
# A bundle without the embedding network tells people apart by the fit's own, whose cosines are lower.
WITHOUT_NETWORK = 0.1
# A face that was followed without a cut needs so much less. So does one in the very place where a person just was.
_FOLLOWED, _SAME_PLACE = 0.7, 0.03
# Distances are in sides of a face's crop.
_NEAR, _FAR = 0.5, 2.0


def distance(track: Track, affine: Array) -> float:
    return math.dist(track.affine[:, 2].tolist(), affine[:, 2].tolist()) / track.side


def is_near(track: Track, affine: Array) -> bool:
    return distance(track, affine) < _NEAR


def claim(track: Track, likeness: float, affine: Array, recent: bool, continuity: float) -> float:
    """By how much a face is more like a person than it needs to be. `continuity` is 1 if it was followed."""
    away = distance(track, affine)
    nearness = min(max((_FAR - away) / (_FAR - _NEAR), 0), 1) * recent
    # Among lookalikes, the last term favours the nearest.
    return likeness - _SAME + _FOLLOWED * continuity + _SAME_PLACE * nearness - 0.002 * min(away, 10)


def continuity(cosine: float, before: float) -> float:
    """From 0 to 1, by the cosine between a face and the one in its place in the last frame, and the one `before`."""
    least, slope = (_CONTINUOUS_IF_CALM, 0.1) if before > _CALM else (_CONTINUOUS, 0.2)
    return min(max(1 + (cosine - least) / slope, 0), 1) ** 2


def assign(claims: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """From (claim, face, track), each face's track, one to one. The strongest claims win."""
    owners: dict[int, int] = {}
    for strength, face, track in sorted(claims, reverse=True):
        if strength > 0 and face not in owners and track not in owners.values():
            owners[face] = track
    return owners


def double_of(track: Track, likenesses: Mapping[int, float], tracks: Mapping[int, Track]) -> Track | None:
    """The other track that has turned out to be this person, if any. Two that were seen together never are."""
    others = {number: value for number, value in likenesses.items() if number in tracks and value > _MERGE}
    possible = (tracks[number] for number in sorted(others, key=others.__getitem__, reverse=True))
    return next((other for other in possible if not other.in_view and other.number not in track.seen_with), None)
