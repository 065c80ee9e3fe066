"""Which of the people seen so far each face belongs to, judged by looks and by place."""

from collections.abc import Sequence

import numpy as np

from mien.kernels.likeness import Sightings, claim_faces, remember_view

_VIEWS = 12
# A claim that falls short by less than this may be a face that is still partly hidden.
_NEARLY = 0.25


class Identity:
    """Several views of one person, the latest first. It is held in memory only."""

    def __init__(self, faces: Sightings, face: int) -> None:
        self._views = Sightings(*(np.repeat(part[face : face + 1], _VIEWS, 0) for part in faces))
        self._kept = 0
        self.frame = self._views.frames[0]
        self.in_view = True
        self.present = False  # between the person's `enter` and `leave`

    def remember(self, faces: Sightings, face: int) -> None:
        self._kept += remember_view(self._views, faces, face, 1 + self._kept % (_VIEWS - 1))

    def claims(self, faces: Sightings) -> list[float]:
        """For each face, by how much it is more like this person than it needs to be."""
        return claim_faces(self._views, faces, self.present).tolist()


def undecided(people: Sequence[Identity], faces: Sightings) -> list[int]:
    """The faces that are nobody's, but nearly those of somebody who vanished a moment ago."""
    missing = [person for person in people if person.present and not person.in_view]
    nearly = {face for person in missing for face, claim in enumerate(person.claims(faces)) if claim > -_NEARLY}
    return list(nearly.difference(assign(people, faces))) if nearly else []


def assign(people: Sequence[Identity], faces: Sightings) -> dict[int, int]:
    """The person's index for each face that has one, strongest claims first."""
    claims = [
        (claim, face, person)
        for person, identity in enumerate(people)
        for face, claim in enumerate(identity.claims(faces))
        if claim > 0
    ]
    owners: dict[int, int] = {}
    taken: set[int] = set()
    for _, face, person in sorted(claims, reverse=True):
        if face not in owners and person not in taken:
            owners[face] = person
            taken.add(person)
    return owners
