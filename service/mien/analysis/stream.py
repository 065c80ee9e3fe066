"""Follows people through the frames of a video. The WebSocket, the library and the command line all use it."""

from copy import deepcopy
from functools import partial
from itertools import count
from time import perf_counter

import numpy as np

from mien.aam.start import Starts
from mien.analysis.clock import Clock
from mien.analysis.finder import spare_resolution
from mien.analysis.follower import Follower
from mien.analysis.identity import Identity, assign, undecided
from mien.analysis.model import Model
from mien.analysis.sweep import PERIOD_S
from mien.analysis.track import Track
from mien.classifiers.attributes import Subjects
from mien.imaging.decode import Source, load_picture
from mien.imaging.pyramid import Pyramid
from mien.kernels.likeness import Sightings
from mien.options import Options
from mien.results import Event, Face, FrameResult, Person, Size, Summary

_LEAVE_AFTER_S = 1.0
# A camera may be off for 10 s, and a face may take a moment to be found after that.
_FORGET_AFTER_S = 12.0
_MOST_ABSENT, _MOST_FORGOTTEN = 64, 1000


class Stream:
    """Feed it frames in order, from one thread at a time."""

    def __init__(self, model: Model, options: Options, fps: float) -> None:
        self._model, self._options, self._clock = model, options, Clock(fps)
        self._attributes = model.attributes_for(options)
        self._with_pose = "pose" in options.fields
        self._track_numbers, self._next_frame = count(1), 0
        self.reset()

    def reset(self) -> None:
        """Forget everybody. Frame and track numbers go on counting."""
        self._follower = Follower(self._model.finder, self._options)
        self._tracks: list[Track] = []
        self._forgotten: list[Person] = []
        self._identified: tuple[Starts, list[Track]] | None = None
        self._crowded_until = 0.0
        self._clock.restart()

    def summary(self) -> Summary:
        people = self._forgotten + [track.person for track in self._tracks]
        return Summary(self._clock.now, deepcopy(sorted(people, key=lambda person: person.track)))

    def push(self, frame: Source, time: float | None = None, number: int | None = None) -> FrameResult:
        """Analyse the next frame, taken at `time` seconds. A bad one raises MienError, and the stream goes on.

        A caller that skips frames gives each one's `number`.
        """
        began = perf_counter()
        number = self._next_frame if number is None else number
        self._next_frame = number + 1
        time = self._clock.time_of(number, time)
        picture = load_picture(frame, partial(spare_resolution, self._options))
        elapsed, seconds = self._clock.advance(time)

        events = self._see_off(time)
        starts = self._follower.find(picture, self._tracks, self._clock.now, elapsed)
        faces = self._analyse(picture, starts.first(self._options.max_faces), time, seconds, events)
        in_view = {face.track for face in faces}
        for track in self._tracks:
            if track.number not in in_view:
                track.lose()
        # Faces past the limit are not followed, so they show only when the sweep passes them.
        if len(starts.shapes) > self._options.max_faces:
            self._crowded_until = self._clock.now + 1.5 * PERIOD_S
        size = Size(picture.width, picture.height)
        truncated = len(faces) == self._options.max_faces and self._clock.now < self._crowded_until
        elapsed_ms = 1000 * (perf_counter() - began)
        return FrameResult(size, self._model.name, faces, elapsed_ms, truncated, frame=number, time=time, events=events)

    def _analyse(
        self, picture: Pyramid, starts: Starts, time: float, seconds: float, events: list[Event]
    ) -> list[Face]:
        if not len(starts.shapes):
            return []
        model, now = self._model, self._clock.now
        # Faces that have not changed are who they were.
        known = self._identified[1] if self._identified and self._identified[0] is starts else None
        fits = model.fit(picture, starts, self._options, sign=not known)
        frames, confidences = model.finder.start.align(fits.shapes), model.confidences(starts, fits)
        angles = model.angles(starts, fits, frames)
        if not (tracks := known):
            sightings = Sightings(fits.signatures, angles, np.array(confidences), frames)
            if later := undecided([track.identity for track in self._tracks], sightings):  # the sweep brings them back
                others = np.delete(np.arange(len(frames)), later)
                return self._analyse(picture, starts.select(others), time, seconds, events)
            tracks = self._identify(sightings)
        self._identified = starts, tracks
        self._look_at(picture, tracks, Subjects(fits.shapes, fits.features, frames, angles), confidences)

        labels, happened = [], []
        for index, track in enumerate(tracks):
            smoothed, kinds = track.follow(now, fits.shapes[index], angles[index], confidences[index])
            fits.shapes[index] = smoothed.shape
            labels.append(track.labels | model.read({"pose": smoothed.angles} if self._with_pose else {}))
            happened.append(kinds)
        faces = model.faces(Size(picture.width, picture.height), fits, confidences, labels, self._options)
        for face, track, kinds in zip(faces, tracks, happened, strict=True):
            face.track, face.signals = track.number, track.signals
            track.tally(face, kinds, seconds)
            events += [Event(kind, track.number, time) for kind in kinds]
        return faces

    def _identify(self, faces: Sightings) -> list[Track]:
        """Each face's track, new or old."""
        owners, tracks = assign([track.identity for track in self._tracks], faces), []
        for face in range(len(faces.frames)):
            if face in owners:
                tracks.append(self._tracks[owners[face]])
                tracks[-1].identity.remember(faces, face)
            else:
                tracks.append(
                    Track(
                        next(self._track_numbers),
                        Identity(faces, face),
                        self._model,
                        self._attributes,
                        self._clock.now,
                    )
                )
                self._tracks.append(tracks[-1])
        return tracks

    def _look_at(self, picture: Pyramid, tracks: list[Track], faces: Subjects, confidences: list[float]) -> None:
        """Classify the faces that are due for it."""
        now = self._clock.now
        wanted = {index: names for index, track in enumerate(tracks) if (names := track.wanted(now))}
        if due := list(wanted):
            decided = self._model.classifiers.decide(set().union(*wanted.values()), picture, faces.select(due))
            for row, index in enumerate(due):
                decisions, track = {name: rows[row] for name, rows in decided.items()}, tracks[index]
                track.impression.look(now, decisions, confidences[index], faces.angles[index], track.side)
                track.labels, track.classified = self._model.read(track.impression.decisions), track.glance

    def _see_off(self, time: float) -> list[Event]:
        """Report who has left, and forget who has been gone for long."""
        now, events = self._clock.now, []
        absent = [track for track in self._tracks if now - track.seen_at > _LEAVE_AFTER_S + self._clock.usual_step]
        for rank, track in enumerate(sorted(absent, key=lambda track: -track.seen_at)):
            if track.identity.present:
                track.identity.present = False
                track.lose()
                events.append(Event("leave", track.number, time - (now - track.seen_at)))
            if now - track.seen_at > _FORGET_AFTER_S or rank >= _MOST_ABSENT:
                self._tracks.remove(track)
                self._forgotten.append(track.person)
                if len(self._forgotten) > _MOST_FORGOTTEN:
                    self._forgotten.remove(min(self._forgotten, key=lambda person: person.present_s))
        return events
