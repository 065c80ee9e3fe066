"""Follows people through frames. It alone holds a stream's state."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mien.faces import Faces
from mien.imaging.pyramid import Pyramid
from mien.pipeline.model import Model
from mien.pipeline.options import StreamOptions
from mien.results import Event, Signals, Summary
from mien.tracking.checkpoint import SavedStream, SavedTrack
from mien.tracking.clock import Clock
from mien.tracking.gallery import Views
from mien.tracking.identifier import Identifier
from mien.tracking.locator import Locator
from mien.tracking.observer import Observer
from mien.tracking.roster import LEAVE_AFTER_S, Roster
from mien.tracking.smoothing import Smoother
from mien.tracking.sweep import PERIOD_S
from mien.tracking.tally import people
from mien.tracking.track import Track


class Known(NamedTuple):
    """What a stream adds to a face."""

    track: int
    participant: str | None
    signals: Signals | None


class Update(NamedTuple):
    faces: Faces  # smoothed, and with their people's labels
    people: list[Known]
    events: list[Event]
    truncated: bool


class Tracker:
    def __init__(self, model: Model, options: StreamOptions) -> None:
        self._model, self._options = model, options
        self._classifiers = model.classifiers_for(model.fields(options))
        self._blends, self._gazes = (name in model.fields(options) for name in ("blendshapes", "gaze"))
        self._begin(0)

    @property
    def now(self) -> float:
        return self._clock.now

    def update(self, picture: Pyramid, time: float, sound: list[float] | None = None) -> Update:
        elapsed, seconds = self._clock.advance(time)
        now, most, roster, locator = self._clock.now, self._options.max_faces, self._roster, self._locator
        events = roster.see_off(time)
        changed = locator.find(picture, elapsed) or len(locator.starts) != len(roster.in_view)
        faces = locator.starts.first(most)
        if len(faces):
            faces = self._model.fit(picture, faces, self._options.optimizer, embed=changed)
        if changed:
            faces, merges = self._identifier.identify(picture, faces, time)
            events += merges
        fitted, tracks = faces.shapes, roster.in_view
        if tracks:
            self._classify(picture, faces, tracks)
            if "eyes" in self._model.abilities:
                faces = self._read_eyes(picture, faces, tracks)
            faces.shapes = faces.shapes.copy()  # they are smoothed in place
            for track, score in zip(tracks, faces.scores.tolist(), strict=True):
                track.score = max(track.score, score)
            faces.scores = np.array([track.score for track in tracks])
            faces.labels = np.array([track.labels for track in tracks], object)
        for row, track in enumerate(tracks):
            if not track.present:
                events.append(Event("enter", track.number, time))
            self._follow(track, faces, row)
            roster.credit(track, seconds * track.side / picture.height)
        if tracks and self._blends:
            faces.blendshapes = self._model.blend(faces, [track.neutral for track in tracks], seconds)
        subjects = [(track.behaviour, track.tally) for track in tracks]
        gestures = self._observer.observe(self._clock, seconds, picture, sound, faces, fitted, subjects)
        events += [Event(kind, track.number, time) for track, own in zip(tracks, gestures, strict=True) for kind in own]
        # Faces past the limit are not followed, so they show only when the sweep passes them.
        if len(locator.starts) > most:
            self._crowded_until = now + 1.5 * PERIOD_S
        names = [Known(track.number, self._participant(track), track.behaviour.signals) for track in tracks]
        return Update(faces, names, events, truncated=len(tracks) == most and now < self._crowded_until)

    def summary(self) -> Summary:
        tracks = self._roster.tracks
        persons = people({number: track.tally for number, track in tracks.items()}, self._observer.soundtrack)
        for person in persons:
            track = tracks[person.track]
            person.gender, person.age = track.labels.get("gender"), track.labels.get("age")
            person.participant = self._participant(track)
        return Summary(duration_s=self._clock.now, people=persons)

    def reset(self) -> None:
        """Forget everybody. Track numbers go on counting."""
        self._begin(self._roster.last_number)

    def save(self, since: float) -> tuple[SavedStream, dict[int, SavedTrack | None]]:
        """Everybody, but as None those who have not changed `since` that time on the clock."""
        clock, roster = self._clock, self._roster
        stream = SavedStream.model_construct(
            model=self._model.name,
            now=clock.now,
            time=clock.last or 0,
            step=clock.usual_step,
            size=self._locator.size,
            last_track=roster.last_number,
            soundtrack=self._observer.soundtrack,
        )
        lately = since - 2 * (LEAVE_AFTER_S + clock.usual_step)
        return stream, {
            number: SavedTrack.of(track, roster.gallery.of(number)) if track.seen_at >= lately else None
            for number, track in roster.tracks.items()
        }

    def restore(self, stream: SavedStream, saved: Iterable[SavedTrack]) -> None:
        """Raises ValueError, and changes nothing, if they do not fit this model."""
        if stream.model != self._model.name:
            raise ValueError(f"it is of the model {stream.model!r}")
        known = [each.restored(self._model, self._classifiers, stream.now) for each in saved]
        self._begin(max(self._roster.last_number, stream.last_track), known, stream)
        self._clock.go_on_from(stream.now, stream.time, stream.step)

    def _begin(self, last: int, known: Iterable[tuple[Track, Views]] = (), saved: SavedStream | None = None) -> None:
        model, options = self._model, self._options
        self._clock = Clock(options.fps)
        self._roster = Roster(self._clock, self._classifiers, last, known)
        self._locator = Locator(model.finder, options, self._clock, self._roster, saved.size if saved else None)
        self._identifier = Identifier(model, self._clock, self._roster, options)
        self._observer = Observer(model, saved.soundtrack if saved else None)
        self._crowded_until = 0.0

    def _participant(self, track: Track) -> str | None:
        return self._options.participant if track is self._roster.main else None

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

    def _read_eyes(self, picture: Pyramid, faces: Faces, tracks: list[Track]) -> Faces:
        """A blink or a glance breaks a template. Only a caller who wants the gaze itself would miss a slighter move."""
        looks = [None if self._gazes or not track.template else track.template.eyes for track in tracks]
        faces = self._model.read_eyes(picture, faces, looks)
        for track, look in zip(tracks, looks, strict=True):
            if track.template:
                track.template.eyes = look
        return faces

    def _follow(self, track: Track, faces: Faces, row: int) -> None:
        """Smooth one face in place."""
        now, shape = self._clock.now, faces.shapes[row]
        if not track.in_view:  # only a sure sighting brings a person back
            track.detected_at = now
        smoother = track.smoother = track.smoother or Smoother(shape, faces.angles[row], self._model.scheme.part_starts)
        smoother.update(shape, faces.angles[row], track.side, now - track.seen_at)
        faces.shapes[row], faces.angles[row] = smoother.shape, smoother.angles
        if "eyes" in self._model.abilities:
            smoother.steady_gaze(faces.gazes[row])
        track.seen_at = now
        track.present = track.in_view = True
