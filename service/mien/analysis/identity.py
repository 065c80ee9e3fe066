"""Which of the people seen so far each face belongs to, judged by looks and by place."""

import math
from collections.abc import Sequence

import numpy as np

from mien.geometry import Array

_VIEWS = 12
# A view this like a remembered one adds nothing.
_FAMILIAR = 0.8

# The likeness that a face needs to be taken for a person: where they were a moment ago, where they were last seen,
# and anywhere else.
_FOLLOWED, _RETURNED, _ELSEWHERE = 0.3, 0.4, 0.6
# In sides of the face's frame.
_NEAR, _FAR = 0.5, 2.0


class Identity:
    """Several views of one person, and where they were last. It is held in memory only."""

    def __init__(self, signature: Array, frame: Array) -> None:
        self._views = np.tile(signature, (_VIEWS, 1))  # the latest, then good ones
        self._kept = 0
        self.frame = frame
        self.in_view = True

    def remember(self, signature: Array, frame: Array, confidence: float) -> None:
        self._views[0], self.frame = signature, frame
        if confidence > 0.8 and (self._views[1:] @ signature).max() < _FAMILIAR:
            self._kept += 1
            self._views[1 + self._kept % (_VIEWS - 1)] = signature

    def claims(self, signatures: Array, frames: Array, confidences: Sequence[float]) -> list[float]:
        """For each face, by how much it is likelier than not to be this person."""
        (cos, _, x), (sin, _, y) = self.frame.tolist()
        side, claims = math.hypot(cos, sin), []
        likenesses = (signatures @ self._views.T).max(1).tolist()
        for likeness, (at_x, at_y), confidence in zip(likenesses, frames[:, :, 2].tolist(), confidences, strict=True):
            distance = math.hypot(at_x - x, at_y - y) / side
            remoteness = min(max((distance - _NEAR) / (_FAR - _NEAR), 0), 1)
            # A face that is covered or turned away looks like nobody, so then its place must do.
            here = (_FOLLOWED if self.in_view else _RETURNED) * confidence - (1 - confidence) * 0.3 * self.in_view
            # Of lookalikes, the nearest wins.
            claims.append(likeness - here - remoteness * (_ELSEWHERE - here) - 0.02 * min(distance, 5))
        return claims


def assign(
    people: Sequence[Identity], signatures: Array, frames: Array, confidences: Sequence[float]
) -> dict[int, int]:
    """The person's index for each face that has one, strongest claims first."""
    claims = [
        (claim, face, person)
        for person, identity in enumerate(people)
        for face, claim in enumerate(identity.claims(signatures, frames, confidences))
        if claim > 0
    ]
    owners: dict[int, int] = {}
    taken: set[int] = set()
    for _, face, person in sorted(claims, reverse=True):
        if face not in owners and person not in taken:
            owners[face] = person
            taken.add(person)
    return owners
