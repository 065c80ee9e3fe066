"""Which person each face of a frame is. Most are followed from the last frame, and cost nothing more."""

import numpy as np

from mien.classifiers.colours import colours_round
from mien.faces import Faces
from mien.geometry import affine_side
from mien.imaging.pyramid import Pyramid
from mien.pipeline.model import Model
from mien.pipeline.options import StreamOptions
from mien.pipeline.presence import stricter
from mien.results import Event
from mien.tracking import association
from mien.tracking.association import is_near
from mien.tracking.clock import Clock
from mien.tracking.gallery import Views
from mien.tracking.locator import NEWCOMER_ODDS
from mien.tracking.roster import LEAVE_AFTER_S, RECENT_S, Roster
from mien.tracking.track import Track

# A face that changes is checked against the gallery: often at first, and then now and again.
_FIRST_CHECKS, _FIRST_CHECKS_S, _CHECKS_S = 5, 0.2, 1.5
# A view is kept if it shows the face well. A profile has no confidence, however clear it is, so its logit tells.
_POOR, _CLEAR, _UNCOVERED = 0.5, 0.7, 0.9
_PROFILE_YAW, _PROFILE_LOGIT = 45, 8
# A covered face that is seen for less than this, in the place of somebody who is then back, was theirs.
_BLIP_S = 0.4

Origin = tuple[
    Track | None, float
]  # whoever was in a face's place in the last frame, and the continuity between the two
Owners = dict[int, Track]  # by the face's row
Likeness = dict[int, float]  # of one face, by track


class Identifier:
    """With a `participant`, an unknown face is the stream's main person, unless they are in view."""

    def __init__(self, model: Model, clock: Clock, roster: Roster, options: StreamOptions) -> None:
        self._model, self._clock, self._roster, self._one_person = model, clock, roster, bool(options.participant)
        self._least_score = 0 if options.box or options.cropped else stricter(options.min_score, NEWCOMER_ODDS)

    def identify(self, picture: Pyramid, faces: Faces, time: float) -> tuple[Faces, list[Event]]:
        """The faces that have a track, in the order of the roster's `in_view`, and any merges."""
        roster, owners, doubts = self._roster, Owners(), dict[int, Origin]()
        for row in range(len(faces)):
            track, continuity = self._origin(faces, row)
            if track and continuity == 1 and not self._is_due(track, faces, row):
                owners[row] = track
            else:
                doubts[row] = track, continuity
        merges = self._recognise(picture, faces, doubts, owners, time) if doubts else []
        rows = sorted(owners)
        if (tracks := [owners[row] for row in rows]) != roster.in_view:
            roster.meet(tracks)
        for track in roster.recent if len(roster.recent) > len(tracks) else ():
            track.template = track.template if track in tracks else None
        for row, track in owners.items():
            if track.number != faces.tracks[row]:  # its template is of another face
                track.template = None
            track.affine, track.appearance = faces.affines[row], faces.embeddings[row]
        return faces if len(rows) == len(faces) else faces[rows], merges

    def _origin(self, faces: Faces, row: int) -> Origin:
        track = self._roster.tracks.get(faces.tracks[row].item())
        if not (track and track.in_view):
            unfollowed = (each for each in self._roster.in_view if not each.template)
            track = next((each for each in unfollowed if is_near(each, faces.affines[row])), None)
        if not track or track.appearance is None:
            return None, 0
        before, track.steadiness = track.steadiness, float(track.appearance @ faces.embeddings[row])
        return track, association.continuity(track.steadiness, before)

    def _is_due(self, track: Track, faces: Faces, row: int) -> bool:
        if self._clock.now - track.checked_at < (_FIRST_CHECKS_S if track.checks < _FIRST_CHECKS else _CHECKS_S):
            return False
        return track.checks < _FIRST_CHECKS or track.checked @ faces.embeddings[row] < association.FAMILIAR

    def _recognise(
        self, picture: Pyramid, faces: Faces, doubts: dict[int, Origin], owners: Owners, time: float
    ) -> list[Event]:
        """Look the rows in `doubts` up in the gallery, and add their tracks to `owners`."""
        seen, offset = faces[list(doubts)], 0 if self._model.embedding_network else association.WITHOUT_NETWORK
        turns = abs(seen.angles[:, 0]).clip(0, 90).astype(np.uint8)
        appearances = seen.embeddings[:, : self._model.embedding_lengths[1]]
        together = Views(self._model.embed(picture, seen), appearances, colours_round(picture, seen.affines), turns)
        views = {row: together.select([index]) for index, row in enumerate(doubts)}
        likenesses = {
            row: {number: value + offset for number, value in self._roster.gallery.best(view).items()}
            for row, view in views.items()
        }
        owners |= self._claimed(faces, doubts, likenesses, {track.number for track in owners.values()})
        merges = []
        for row, likeness in likenesses.items():
            main = self._roster.main
            if row not in owners and self._one_person and main and main not in owners.values():
                owners[row] = main
            if row not in owners and (track := self._newcomer(faces, row, likeness, owners)):
                owners[row] = track
                self._roster.gallery.add(track.number, views[row])
            if row in owners:
                merges += self._learn(faces, row, views[row], likeness, owners, time)
        return merges

    def _claimed(
        self, faces: Faces, doubts: dict[int, Origin], likenesses: dict[int, Likeness], taken: set[int]
    ) -> Owners:
        tracks, claims = self._roster.tracks, []
        for row, (origin, continuity) in doubts.items():
            likeness = ({origin.number: 0.0} if origin else {}) | likenesses[row]
            for number in likeness.keys() - taken:
                track = tracks[number]
                recent = self._clock.now - track.seen_at < RECENT_S
                followed = continuity * (track is origin)
                strength = association.claim(track, likeness[number], faces.affines[row], recent, followed)
                claims.append((strength, row, number))
        return {row: tracks[number] for row, number in association.assign(claims).items()}

    def _newcomer(self, faces: Faces, row: int, likeness: Likeness, owners: Owners) -> Track | None:
        """A track for an unknown face, unless it may be somebody behind a hand or a head, or somebody's ear."""
        if faces.tracks[row] and faces.scores[row] < self._least_score:  # it was followed from somebody else's place
            return None
        confidence, affine = faces.confidences[row], faces.affines[row]
        profile = abs(faces.angles[row, 0]) > _PROFILE_YAW
        vanished = [track for track in self._vanished(owners) if is_near(track, affine)]
        possible = [track for track in vanished if likeness.get(track.number, 0) > association.POSSIBLE]
        poor = confidence < _POOR and not (profile and faces.face_logits[row] > _PROFILE_LOGIT)
        may_be = possible if confidence < _UNCOVERED and not profile else []
        hidden = (poor and vanished) or ((poor or may_be) and _is_on_a_head(faces, row))
        if hidden or not all(track.in_view for track in possible):
            return None
        track = self._roster.add(affine)
        track.may_be = may_be
        return track

    def _learn(
        self, faces: Faces, row: int, view: Views, likeness: Likeness, owners: Owners, time: float
    ) -> list[Event]:
        """Keep a good view of a face's person, and join the tracks that have turned out to be theirs."""
        roster, track = self._roster, owners[row]
        track.checked_at, track.checks, track.checked = self._clock.now, track.checks + 1, faces.embeddings[row]
        doubles = [] if track.in_view else self._blips_of(track, owners)
        for blip in doubles:
            roster.gallery.remove(blip.number)
        if faces.confidences[row] > _CLEAR or abs(faces.angles[row, 0]) > _PROFILE_YAW:
            if roster.gallery.is_new(track.number, view):
                roster.gallery.add(track.number, view)
            taken = {each.number for each in [*owners.values(), *doubles]}
            others = {number: value for number, value in likeness.items() if number not in taken}
            doubles += filter(None, [association.double_of(track, others, roster.tracks)])
        return [roster.merge(track, double, time) for double in doubles]

    def _blips_of(self, track: Track, owners: Owners) -> list[Track]:
        others = (other for other in self._vanished(owners) if track in other.may_be and is_near(track, other.affine))
        return [other for other in others if other.seen_at - other.tally.first_seen_s < _BLIP_S]

    def _vanished(self, owners: Owners) -> list[Track]:
        lately = self._clock.now - LEAVE_AFTER_S
        return [track for track in self._roster.recent if track.seen_at > lately and track not in owners.values()]


def _is_on_a_head(faces: Faces, row: int) -> bool:
    """Of a surer face."""
    away = np.linalg.norm(faces.affines[:, :, 2] - faces.affines[row, :, 2], axis=1) / affine_side(faces.affines)
    return bool(((away < 0.9) & (faces.face_logits > faces.face_logits[row] + 3)).any())
