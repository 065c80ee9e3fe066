"""Where the faces of a frame are: each person is sought where they were, and newcomers by the sweep."""

import numpy as np

from mien.faces import Faces
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import distinct, matches
from mien.pipeline.finder import Finder
from mien.pipeline.options import StreamOptions
from mien.tracking.clock import Clock
from mien.tracking.roster import Roster
from mien.tracking.sweep import PERIOD_S, Sweep
from mien.tracking.template import Template
from mien.tracking.track import Track

# A face that is in view, and that the detector saw lately, gets the benefit of the doubt. Any other must be plain to
# see, or a track would stick to whatever background is a little like a face.
_DOUBTFUL_LOGIT, _PLAIN_LOGIT, _LATELY_S = -1.0, 2.0, 1.1
# Trying a place again and again gives the background many chances. The sweep finds the less sure.
_RETURN_LOGIT = 6.0
_LEAST_SIDE, _REUSE_S = 10, 0.5
# The sweep, too, looks at the same background again and again, so a newcomer must be surer than a face in a still.
_SWEEP_LOGIT, NEWCOMER_ODDS = -0.4, 12


class Locator:
    def __init__(
        self, finder: Finder, options: StreamOptions, clock: Clock, roster: Roster, size: tuple[int, int] | None = None
    ) -> None:
        self._finder, self._options, self._clock, self._roster, self.size = finder, options, clock, roster, size
        # Each has the number of the track that it was followed from, or 0.
        self.starts = self._no_starts = _from_nobody(finder.nothing)
        self._sweep: Sweep | None = None
        self._searched_at = 0.0

    def find(self, picture: Pyramid, elapsed: float) -> bool:
        """Sets `starts`, and says whether they have changed."""
        if (size := (picture.width, picture.height)) != self.size or not self._sweep:
            self.starts = _from_nobody(self._finder.find(picture, self._options))  # first, since it may refuse a size
            self._resize(size)
            return True
        now, in_view, recent = self._clock.now, self._roster.in_view, self._roster.recent
        moved = [track for track in in_view if not (track.template and track.template.holds(picture, now))]
        if len(recent) > len(in_view):
            moved += self._in_free_places()
        if moved:
            self._restart(picture, moved)
        followed = {track: track.template.start for track in recent if track.template}
        # When a face is gone at once, the layout has changed, and its person or the next is somewhere else.
        whole = now - self._searched_at > 2 * PERIOD_S and not all(track.template for track in in_view)
        self._searched_at = now if whole else self._searched_at
        newcomers = self._seek_newcomers(picture, followed, self._sweep.due(elapsed, whole, not followed))
        if not moved and not newcomers and len(followed) == len(self.starts):
            return False
        found = self._no_starts.joined(*followed.values(), newcomers)
        before, self.starts = self.starts, self._finder.largest_first(self._finder.without_duplicates(found))
        return not np.array_equal(before.shapes, self.starts.shapes)

    def _resize(self, size: tuple[int, int]) -> None:
        stretch, self.size = np.divide(size, self.size or size), size
        for track in self._roster.recent:
            track.affine = (track.affine * np.column_stack([[[stretch.prod() ** 0.5] * 2] * 2, stretch])).astype("f4")
            track.template = None
            track.smoother = track.smoother if (stretch == 1).all() else None
        if not (self._options.box or self._options.cropped):  # with those, the options place the face in each frame
            self._sweep = Sweep(self._finder.scanner(self._options), self._options, *size)

    def _in_free_places(self) -> list[Track]:
        """Of the people who were lost, the latest in each place where nobody is now."""
        lost = sorted((track for track in self._roster.recent if not track.in_view), key=lambda track: -track.seen_at)
        squares = [
            [*(track.affine[:, 2] - track.side / 2), track.side, track.side] for track in self._roster.in_view + lost
        ]
        free = distinct(np.array(squares, np.float32))[len(self._roster.in_view) :]
        return [track for track, is_free in zip(lost, free, strict=True) if is_free]

    def _restart(self, picture: Pyramid, tracks: list[Track]) -> None:
        """Give each a new template, if there is a face where they last were."""
        finder, now = self._finder, self._clock.now
        starts = finder.scored(finder.start(picture, np.array([track.affine for track in tracks])))
        starts.tracks = np.array([track.number for track in tracks])
        for row, (track, logit) in enumerate(zip(tracks, starts.face_logits.tolist(), strict=True)):
            (cos, _, x), (sin, _, y) = starts.affines[row].tolist()
            visible = 0 <= x < picture.width and 0 <= y < picture.height and cos**2 + sin**2 > _LEAST_SIDE**2
            in_view_logit = _DOUBTFUL_LOGIT if now - track.detected_at < _LATELY_S else _PLAIN_LOGIT
            found = visible and logit > (in_view_logit if track.in_view else _RETURN_LOGIT)
            until = now + _REUSE_S * (logit > _PLAIN_LOGIT)
            track.template = Template.of(picture, starts[row : row + 1], until) if found else None

    def _seek_newcomers(self, picture: Pyramid, followed: dict[Track, Faces], scans: list[object]) -> Faces:
        if not scans:
            return self._no_starts
        finder = self._finder
        detections = finder.scanner(self._options).run(picture, scans, _SWEEP_LOGIT)
        known = matches(detections, finder.boxes(self._no_starts.joined(*followed.values()).shapes))
        for track, detected in zip(followed, np.any(known, 0), strict=True):
            track.detected_at = self._clock.now if detected else track.detected_at
        if not len(unknown := detections[~known.any(1)]):
            return self._no_starts
        return _from_nobody(finder.verify(picture, unknown, self._options, NEWCOMER_ODDS))


def _from_nobody(starts: Faces) -> Faces:
    return starts.having(tracks=np.zeros(len(starts), int))
