"""Finds this frame's faces: each person is sought where they last were, and newcomers by a share of the detector."""

import numpy as np

from mien.aam.start import Starts
from mien.analysis.finder import Finder, min_face
from mien.analysis.glance import Glance
from mien.analysis.sweep import Sweep
from mien.analysis.track import Track
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import matches
from mien.options import Options

# A face that is in view, and that the detector saw lately, gets the benefit of the doubt. Any other must be plain to
# see, or a track would stick to whatever background is a little like a face.
_DOUBTFUL_LOGIT, _PLAIN_LOGIT = -1.0, 2.0
# A lost face's place is tried on every frame, which gives the background many chances. The sweep finds the less sure.
_RETURN_LOGIT = 6.0
_LATELY_S = 1.1
_REUSE_S = 0.5
# The sweep looks at the same background again and again, so a newcomer must be surer than a face in a still.
_NEWCOMER_MARGIN = 2.5
_SWEEP_LOGIT = -0.4
_LEAST_SIDE = 10


class Follower:
    def __init__(self, finder: Finder, options: Options) -> None:
        self._finder, self._options, self._scanner = finder, options, finder.scanner(options)
        self._size: tuple[int, int] | None = None
        self._last = self._nothing = finder.start.nothing

    def find(self, picture: Pyramid, tracks: list[Track], clock: float, elapsed: float) -> Starts:
        """The faces, largest first. If no face has changed, it is the very answer of the frame before."""
        if self._options.box or self._options.cropped:
            return self._finder.find(picture, self._options)
        size = picture.width, picture.height
        if size != self._size:
            self._last = self._begin(picture, size, tracks)
            return self._last
        changed = [track for track in tracks if not (track.glance and track.glance.holds(picture, clock))]
        self._refit(picture, changed, clock)
        glances = {track: track.glance.starts for track in tracks if track.glance}
        groups = list(glances.values())
        if scans := self._sweep.due(elapsed):
            detections = self._scanner.run(picture, scans, _SWEEP_LOGIT)
            known = matches(detections, self._finder.boxes(self._nothing.joined(*groups).shapes))
            for track, detected in zip(glances, np.any(known, 0), strict=True):
                track.detected_at = clock if detected else track.detected_at
            if len(unknown := detections[~known.any(1)]):
                groups.append(self._finder.verify(picture, unknown, self._options, _NEWCOMER_MARGIN))
        if changed or len(groups) != len(glances) or len(glances) != len(self._last.shapes):
            self._last = self._finder.largest_first(self._finder.without_duplicates(self._nothing.joined(*groups)))
        return self._last

    def _begin(self, picture: Pyramid, size: tuple[int, int], tracks: list[Track]) -> Starts:
        """Search the whole of a first frame, or of the first at a new resolution."""
        found = self._finder.find(picture, self._options)  # first, since it may refuse the size
        self._sweep = Sweep(self._scanner.parts(*size, min_face(self._options, *size)))
        if self._size:
            stretch = np.divide(size, self._size)
            for track in tracks:
                track.identity.frame[:, :2] *= stretch.prod() ** 0.5
                track.identity.frame[:, 2] *= stretch
                track.smoother = track.glance = None
        self._size = size
        return found

    def _refit(self, picture: Pyramid, tracks: list[Track], clock: float) -> None:
        """Give each a new glance, if there is a face where they last were."""
        if not tracks:
            return
        starts = self._finder.start(picture, np.array([track.identity.frame for track in tracks]))
        for index, (track, frame) in enumerate(zip(tracks, starts.frames.tolist(), strict=True)):
            (cos, _, x), (sin, _, y) = frame
            visible = 0 <= x < picture.width and 0 <= y < picture.height and cos**2 + sin**2 > _LEAST_SIDE**2
            logit = starts.face_logits[index]
            found = visible and logit > _least_logit(track, clock)
            until = clock + (_REUSE_S if logit > _PLAIN_LOGIT else 0)
            track.glance = Glance(picture, starts.select(slice(index, index + 1)), until) if found else None


def _least_logit(track: Track, clock: float) -> float:
    if not track.identity.in_view:
        return _RETURN_LOGIT
    return _DOUBTFUL_LOGIT if clock - track.detected_at < _LATELY_S else _PLAIN_LOGIT
