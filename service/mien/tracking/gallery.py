"""How the people of one stream look: several views of each. It is held in memory only."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mien.classifiers.colours import differences
from mien.geometry import Array

MOST_VIEWS = 8

# What a difference in colours takes from the likeness of two faces, and what one in their turn gives back.
_COLOUR_WEIGHT, _TURN_WEIGHT, _WIDEST_TURN = 0.135, 0.3 / 40, 40
# Between two frontal views, the fit's own embedding tells lookalikes apart, as far as it is from this cosine.
_FRONTAL_YAW, _APPEARANCE_WEIGHT, _APPEARANCE_EVEN = 18, 1.0, 0.58
# A turned face is less like anybody, so it counts if it is far more like one person than like any of several others.
_SEVERAL, _LEAD, _MOST_FOR_LEAD = 4, 0.2, 0.08
# Colours are compared only for so many of the likeliest views.
_CANDIDATES = 64
# A view that is this like one of the person's others adds nothing.
_FAMILIAR = 0.9


class Views(NamedTuple):
    embeddings: Array  # (n, length)
    appearances: Array  # (n, length): the fit's own embeddings, or (n, 0) if they are the above
    colours: Array  # (n, *COLOURS) uint8
    turns: Array  # (n,) uint8 degrees of yaw, to either side

    def select(self, rows: Array | list[int]) -> "Views":
        return Views(*(column[rows] for column in self))


def likeness(face: Views, known: Views) -> tuple[Array, Array]:
    """The rows of the views that are most like one face, and how like it they are. The best comes last."""
    turns = np.minimum(abs(known.turns.astype(int) - face.turns), _WIDEST_TURN)
    scores = known.embeddings @ face.embeddings[0] + _TURN_WEIGHT * turns
    rows = scores.argsort()[-_CANDIDATES:]
    apart = differences(known.colours[rows], face.colours)
    # The region that differs most may have been cut by a tile's edge.
    scores = scores[rows] - _COLOUR_WEIGHT * np.log1p(np.sort(apart)[:, :-1].mean(1))
    if face.appearances.size and face.turns[0] < _FRONTAL_YAW:
        support = known.appearances[rows] @ face.appearances[0] - _APPEARANCE_EVEN
        scores += _APPEARANCE_WEIGHT * support.clip(-0.15) * (known.turns[rows] < _FRONTAL_YAW)
    order = scores.argsort()
    return rows[order], scores[order]


def _joined(*groups: Views) -> Views:
    return (
        Views(*map(np.concatenate, zip(*groups, strict=True))) if groups else Views(*np.empty((len(Views._fields), 0)))
    )


class Gallery:
    def __init__(self, people: Mapping[int, Views] = {}) -> None:
        # The track's number for each view, the oldest view first.
        self._owners = np.repeat([*people], [len(views.turns) for views in people.values()]).astype(int)
        self._views = _joined(*people.values())

    def of(self, track: int) -> Views:
        return self._views.select(self._owners == track)

    def best(self, face: Views) -> dict[int, float]:
        """One face's best likeness to each of the tracks that it is most like."""
        if not len(self._owners):
            return {}
        rows, scores = likeness(face, self._views)
        best = dict(zip(self._owners[rows].tolist(), scores.tolist(), strict=True))
        if len(best) >= _SEVERAL and face.turns[0] >= _FRONTAL_YAW:
            second, first = sorted(best, key=best.__getitem__)[-2:]
            best[first] += min(max(best[first] - best[second] - _LEAD, 0) / 2, _MOST_FOR_LEAD)
        return best

    def is_new(self, track: int, face: Views) -> bool:
        return not len(self._owners) or bool((self.of(track).embeddings @ face.embeddings[0] < _FAMILIAR).all())

    def add(self, track: int, views: Views) -> None:
        """Past `MOST_VIEWS`, those that are most like another of the person's make room."""
        self._views = _joined(self._views, views) if len(self._owners) else views
        self._owners = np.append(self._owners, [track] * len(views.embeddings)).astype(int)
        while len(rows := np.flatnonzero(self._owners == track)) > MOST_VIEWS:
            own = self._views.embeddings[rows]
            self._keep(np.arange(len(self._owners)) != rows[np.triu(own @ own.T, 1).max(1)[:-1].argmax()])

    def remove(self, track: int) -> None:
        self._keep(self._owners != track)

    def _keep(self, rows: Array) -> None:
        self._owners, self._views = self._owners[rows], self._views.select(rows)
