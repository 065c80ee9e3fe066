"""Which of the people seen so far each face belongs to, judged by looks and by place."""

from collections.abc import Sequence

import numpy as np

from mien.faces import Faces
from mien.kernels.likeness import Views, claim_faces, remember_view

_VIEWS = 12


def views_of(faces: Faces) -> Views:
    return Views(faces.embeddings, faces.angles, faces.confidences, faces.affines)


class Gallery:
    """Several views of one person, the latest first. It is held in memory only."""

    def __init__(self, faces: Views, face: int) -> None:
        self._views = Views(*(np.repeat(column[face : face + 1], _VIEWS, 0) for column in faces))
        self._kept = 0
        self.affine = self._views.affines[0]

    def remember(self, faces: Views, face: int) -> None:
        self._kept += remember_view(self._views, faces, face, 1 + self._kept % (_VIEWS - 1))

    def claims(self, faces: Views, present: bool) -> list[float]:
        """For each face, by how much it is more like this person than it needs to be."""
        return claim_faces(self._views, faces, present).tolist()


def assign(claims: Sequence[Sequence[float]]) -> dict[int, int]:
    """From each person's claims on the faces, the person's index for each face that has one. The strongest win."""
    valid = [(claim, face, person) for person, row in enumerate(claims) for face, claim in enumerate(row) if claim > 0]
    owners: dict[int, int] = {}
    taken: set[int] = set()
    for _, face, person in sorted(valid, reverse=True):
        if face not in owners and person not in taken:
            owners[face] = person
            taken.add(person)
    return owners
