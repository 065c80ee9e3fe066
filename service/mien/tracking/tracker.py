"""Follows people through frames. It alone owns a stream's state."""

from itertools import count, cycle, islice
from typing import NamedTuple

import cv2
import numpy as np

from mien.faces import Faces
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import matches
from mien.pipeline.finder import min_face
from mien.pipeline.model import Model
from mien.pipeline.options import StreamOptions
from mien.results import Event, Signals, Summary
from mien.tracking.clock import Clock
from mien.tracking.identity import Gallery, assign, views_of
from mien.tracking.observer import Observer
from mien.tracking.signals import Behaviour
from mien.tracking.smoothing import RunningDecisions, Smoother
from mien.tracking.tally import Tally, people
from mien.tracking.track import Template, Track

_LEAVE_AFTER_S = 1.0
# A camera may be off for 10 s, and a face may take a moment to be found after that.
_FORGET_AFTER_S = 12.0
_MOST_ABSENT, _MOST_FORGOTTEN = 64, 1000

# A face that is in view, and that the detector saw lately, gets the benefit of the doubt. Any other must be plain to
# see, or a track would stick to whatever background is a little like a face.
_DOUBTFUL_LOGIT, _PLAIN_LOGIT, _LATELY_S = -1.0, 2.0, 1.1
# A lost face's place is tried on every frame, which gives the background many chances. The sweep finds the less sure.
_RETURN_LOGIT = 6.0
_LEAST_SIDE = 10
# A start is reused while no pixel of its thumbnail changes by this share of its contrast: about a hundredth of the
# face in motion.
_CALM, _THUMBNAIL_SIDE, _REUSE_S = 0.3, 32, 0.5

# The detector's work is spread over the frames of this period. It looks at the same background again and again, so a
# newcomer must be surer than a face in a still.
_SWEEP_S, _SWEEP_LOGIT, _NEWCOMER_MARGIN = 0.46, -0.4, 2.5
# A claim that falls short by less than this may be a face that is still partly hidden.
_NEARLY = 0.25


class Update(NamedTuple):
    faces: Faces  # smoothed, and with their people's labels
    numbers: list[int]
    signals: list[Signals | None]
    events: list[Event]
    truncated: bool


class Tracker:
    def __init__(self, model: Model, options: StreamOptions) -> None:
        self._model, self._finder, self._options = model, model.finder, options
        self._classifiers = model.classifiers_for(model.fields(options))
        self._numbers = count(1)
        self.reset()

    def reset(self) -> None:
        """Forget everybody. Track numbers go on counting."""
        self._clock = Clock(self._options.fps)
        self._tracks: list[Track] = []
        self._forgotten: list[Track] = []
        self._observer = Observer(self._model)
        self._size: tuple[int, int] | None = None
        self._starts, self._in_view = self._finder.start.nothing, list[Track]()  # of the last frame
        self._crowded_until = 0.0

    def summary(self) -> Summary:
        tracks = {track.number: track for track in self._forgotten + self._tracks}
        persons = people({number: track.tally for number, track in tracks.items()}, self._observer.soundtrack)
        for person in persons:
            person.gender, person.age = map(tracks[person.track].labels.get, ("gender", "age"))
        return Summary(duration_s=self._clock.now, people=persons)

    def update(self, picture: Pyramid, time: float, sound: list[float] | None = None) -> Update:
        elapsed, seconds = self._clock.advance(time)
        now, most = self._clock.now, self._options.max_faces
        events = self._see_off(time)
        changed = self._find(picture, elapsed) or len(self._starts) != len(self._in_view)
        faces, tracks = self._fit(picture, self._starts.first(most), identify=changed)
        for track in set(self._tracks).difference(tracks):
            _lose(track)
        self._in_view, fitted = tracks, faces.shapes
        if tracks:
            self._classify(picture, faces, tracks)
            faces.shapes = faces.shapes.copy()  # they are smoothed in place
            faces.labels = np.array([track.labels for track in tracks], object)
        for row, track in enumerate(tracks):
            events += [Event(kind, track.number, time) for kind in self._follow(track, faces, row)]
        subjects = [(track.behaviour, track.tally) for track in tracks]
        gestures = self._observer.observe(self._clock, seconds, picture, sound, faces, fitted, subjects)
        events += [Event(kind, track.number, time) for track, own in zip(tracks, gestures, strict=True) for kind in own]
        # Faces past the limit are not followed, so they show only when the sweep passes them.
        if len(self._starts) > most:
            self._crowded_until = now + 1.5 * _SWEEP_S
        signals = [track.behaviour.signals for track in tracks]
        numbers = [track.number for track in tracks]
        return Update(faces, numbers, signals, events, truncated=len(tracks) == most and now < self._crowded_until)

    def _see_off(self, time: float) -> list[Event]:
        """Report who has left, and forget who has been gone for long."""
        now, events = self._clock.now, []
        absent = [track for track in self._tracks if now - track.seen_at > _LEAVE_AFTER_S + self._clock.usual_step]
        for rank, track in enumerate(sorted(absent, key=lambda track: -track.seen_at)):
            if track.present:
                track.present = False
                _lose(track)
                events.append(Event("leave", track.number, time - (now - track.seen_at)))
            if now - track.seen_at > _FORGET_AFTER_S or rank >= _MOST_ABSENT:
                self._tracks.remove(track)
                self._forgotten.append(track)
                if len(self._forgotten) > _MOST_FORGOTTEN:
                    self._forgotten.remove(min(self._forgotten, key=lambda track: track.tally.present_s))
        return events

    def _find(self, picture: Pyramid, elapsed: float) -> bool:
        """Seek each person where they were, and newcomers by the sweep. Says whether who is who may have changed."""
        if self._options.box or self._options.cropped or (picture.width, picture.height) != self._size:
            self._search_all(picture)
            return True
        moved = [track for track in self._tracks if not self._is_calm(picture, track.template)]
        if moved:
            self._restart(picture, moved)
        followed = {track: track.template.start for track in self._tracks if track.template}
        newcomers = self._sweep(picture, followed, elapsed)
        if not moved and newcomers is None and len(followed) == len(self._starts):
            return False
        found = self._finder.start.nothing.joined(*followed.values(), *filter(None, [newcomers]))
        before, self._starts = self._starts, self._finder.largest_first(self._finder.without_duplicates(found))
        return len(found) > 1 or not np.array_equal(before.shapes, self._starts.shapes)

    def _search_all(self, picture: Pyramid) -> None:
        """For a first frame, the first at a new resolution, or any in which the options place the face."""
        self._starts = self._finder.find(picture, self._options)  # first, since it may refuse the size
        if self._options.box or self._options.cropped:
            return
        size = picture.width, picture.height
        scans = self._finder.scanner(self._options).parts(*size, min_face(self._options, *size))
        self._scans, self._scans_a_sweep, self._scans_owed = cycle(scans), len(scans), 0.0
        stretch, self._size = np.divide(size, self._size or size), size
        for track in self._tracks:
            track.gallery.affine[:, :2] *= stretch.prod() ** 0.5
            track.gallery.affine[:, 2] *= stretch
            track.smoother = track.template = None

    def _is_calm(self, picture: Pyramid, template: Template | None) -> bool:
        if template is None or self._clock.now >= template.valid_until:
            return False
        thumbnail = picture.crop(template.start.affines[0], _THUMBNAIL_SIDE)
        return cv2.norm(thumbnail, template.thumbnail, cv2.NORM_INF) < template.tolerance

    def _restart(self, picture: Pyramid, tracks: list[Track]) -> None:
        """Give each a new template, if there is a face where they last were."""
        starts, now = self._finder.start(picture, np.array([track.gallery.affine for track in tracks])), self._clock.now
        for row, (track, logit) in enumerate(zip(tracks, starts.face_logits.tolist(), strict=True)):
            (cos, _, x), (sin, _, y) = starts.affines[row].tolist()
            visible = 0 <= x < picture.width and 0 <= y < picture.height and cos**2 + sin**2 > _LEAST_SIDE**2
            in_view_logit = _DOUBTFUL_LOGIT if now - track.detected_at < _LATELY_S else _PLAIN_LOGIT
            track.template = None
            if visible and logit > (in_view_logit if track.in_view else _RETURN_LOGIT):
                thumbnail = picture.crop(starts.affines[row], _THUMBNAIL_SIDE)
                tolerance, until = _CALM * cv2.meanStdDev(thumbnail)[1].item(), now + _REUSE_S * (logit > _PLAIN_LOGIT)
                track.template = Template(starts[row : row + 1], thumbnail, tolerance, until)

    def _sweep(self, picture: Pyramid, followed: dict[Track, Faces], elapsed: float) -> Faces | None:
        """Run this frame's share of the detector. None if it saw nothing but the faces that are followed."""
        due, self._scans_owed = divmod(self._scans_owed + self._scans_a_sweep * min(elapsed / _SWEEP_S, 1) + 1e-6, 1)
        if not due:
            return None
        finder, scans = self._finder, list(islice(self._scans, int(due)))
        detections = finder.scanner(self._options).run(picture, scans, _SWEEP_LOGIT)
        known = matches(detections, finder.boxes(finder.start.nothing.joined(*followed.values()).shapes))
        for track, detected in zip(followed, np.any(known, 0), strict=True):
            track.detected_at = self._clock.now if detected else track.detected_at
        unknown = detections[~known.any(1)]
        return finder.verify(picture, unknown, self._options, _NEWCOMER_MARGIN) if len(unknown) else None

    def _fit(self, picture: Pyramid, starts: Faces, identify: bool) -> tuple[Faces, list[Track]]:
        """The fitted faces and their tracks, new or old. Unless it must `identify` them, they are who they were."""
        if not len(starts):
            return starts, []
        faces = self._model.fit(picture, starts, self._options.optimizer, embed=identify)
        if not identify:
            return faces, self._in_view
        views = views_of(faces)
        claims = [track.gallery.claims(views, track.present) for track in self._tracks]
        owners = {row: self._tracks[index] for row, index in assign(claims).items()}
        # A face that is nearly that of somebody who vanished a moment ago waits until the sweep brings it back.
        missing = [row for row, track in zip(claims, self._tracks, strict=True) if track.present and not track.in_view]
        rows = [row for row in range(len(faces)) if row in owners or all(each[row] <= -_NEARLY for each in missing)]
        for row in rows:
            if row in owners:
                owners[row].gallery.remember(views, row)
            else:
                owners[row] = self._new_track(Gallery(views, row))
        return faces if len(rows) == len(faces) else faces[rows], [owners[row] for row in rows]

    def _new_track(self, gallery: Gallery) -> Track:
        number, now = next(self._numbers), self._clock.now
        decisions = RunningDecisions(self._classifiers, number)
        self._tracks.append(Track(number, Tally(now, now), gallery, decisions, now, now))
        return self._tracks[-1]

    def _classify(self, picture: Pyramid, faces: Faces, tracks: list[Track]) -> None:
        """Those that are due for it. A settled face that has not changed since it was last classified can wait."""
        now, due, parts = self._clock.now, [], set[str]()
        for row, track in enumerate(tracks):
            unchanged = track.template and track.template.classified and track.decisions.settled
            if not unchanged and (wanted := track.decisions.wanted(now)):
                due.append(row)
                parts.update(wanted)
        if not due:
            return
        described = self._model.describe(picture, faces if len(due) == len(faces) else faces[due], parts)
        for row, decisions in zip(due, described.decisions.tolist(), strict=True):
            track = tracks[row]
            track.decisions.add(now, decisions, faces.confidences[row].item(), faces.angles[row], track.side)
            track.labels = self._model.classifiers.read(track.decisions.means)
            if track.template:
                track.template.classified = True

    def _follow(self, track: Track, faces: Faces, row: int) -> list[str]:
        """Smooth one face in place. Returns the types of the events it completes."""
        now, shape = self._clock.now, faces.shapes[row]
        elapsed, events = now - track.seen_at, [] if track.present else ["enter"]
        if not track.in_view:  # only a sure sighting brings a person back
            track.detected_at = now
        track.seen_at = now
        track.present = track.in_view = True
        smoother = track.smoother = track.smoother or Smoother(shape, faces.angles[row], self._model.scheme.part_starts)
        smoother.update(shape, faces.angles[row], track.side, elapsed)
        faces.shapes[row], faces.angles[row] = smoother.shape, smoother.angles
        return events


def _lose(track: Track) -> None:
    track.in_view, track.behaviour = False, Behaviour()
    track.smoother = track.template = None
