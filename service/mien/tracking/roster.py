"""Everybody whom a stream has seen: who is in view, who has left, and who has turned out to be somebody else."""

from collections.abc import Iterable

from mien.geometry import Array
from mien.results import Event
from mien.tracking.checkpoint import MOST_PEOPLE
from mien.tracking.clock import Clock
from mien.tracking.gallery import Gallery, Views
from mien.tracking.signals import Behaviour
from mien.tracking.smoothing import RunningDecisions
from mien.tracking.tally import Tally
from mien.tracking.track import Track

LEAVE_AFTER_S = 1.0
# For so long, and for so many, a lost face's place is tried on every frame.
RECENT_S, _MOST_RECENT = 12.0, 32


class Roster:
    def __init__(
        self, clock: Clock, classifiers: list[str], last_number: int, known: Iterable[tuple[Track, Views]] = ()
    ) -> None:
        self._clock, self._classifiers, views = clock, classifiers, dict(known)
        self.tracks = {track.number: track for track in views}
        self.gallery = Gallery({track.number: views[track] for track in self.tracks.values()})
        self.last_number = max([last_number, *self.tracks])
        self.in_view: list[Track] = []
        self.recent = [track for track in self.tracks.values() if track.present]  # in view, or their place is tried
        self.main = max(self.tracks.values(), key=lambda track: track.prominence, default=None)

    def add(self, affine: Array) -> Track:
        """When it is full, whoever was seen least makes room."""
        self.last_number = number = self.last_number + 1
        now = self._clock.now
        if len(self.tracks) >= MOST_PEOPLE:
            gone = (track for track in self.tracks.values() if not track.present and track.checked_at < now)
            if briefest := min(gone, key=lambda track: track.prominence, default=None):
                self.gallery.remove(briefest.number)
                self._remove(briefest)
        self.tracks[number] = Track(number, Tally(now, now), RunningDecisions(self._classifiers, number), affine, now)
        return self.tracks[number]

    def merge(self, track: Track, double: Track, time: float) -> Event:
        """`track` is in view, so it goes on, but under the older number."""
        kept, was = sorted((track.number, double.number))
        views = self.gallery.of(was)
        self.gallery.remove(was)
        self.gallery.add(kept, views)
        self._remove(double)
        self.tracks[kept], track.number = self.tracks.pop(track.number), kept
        track.absorb(double)
        for other in filter(None, map(self.tracks.get, track.seen_with)):
            other.seen_with.add(kept)
        self.main = track if self.main is double else self.main
        return Event("merge", kept, time, was)

    def meet(self, tracks: list[Track]) -> None:
        """These are now in view."""
        for track in set(self.in_view).difference(tracks):
            self._lose(track)
        if newcomers := [track for track in tracks if not track.in_view]:
            self.recent += [track for track in newcomers if track not in self.recent]
            numbers = {track.number for track in tracks}
            for track in tracks:
                track.seen_with |= numbers
        self.in_view = tracks

    def credit(self, track: Track, prominence: float) -> None:
        track.prominence += prominence
        if not self.main or track.prominence > self.main.prominence:
            self.main = track

    def see_off(self, time: float) -> list[Event]:
        now, events = self._clock.now, []
        absent = [track for track in self.recent if now - track.seen_at > LEAVE_AFTER_S + self._clock.usual_step]
        for rank, track in enumerate(sorted(absent, key=lambda track: -track.seen_at)):
            if track.present:
                track.present = False
                self._lose(track)
                events.append(Event("leave", track.number, time - (now - track.seen_at)))
            if now - track.seen_at > RECENT_S or rank >= _MOST_RECENT:
                self.recent.remove(track)
        return events

    def _lose(self, track: Track) -> None:
        self.in_view = [other for other in self.in_view if other is not track]
        track.in_view, track.checks, track.behaviour = False, 0, Behaviour()
        track.smoother = track.template = track.appearance = None

    def _remove(self, track: Track) -> None:
        del self.tracks[track.number]
        self.recent = [other for other in self.recent if other is not track]
