"""What one person is doing: facing, looking, talking, blinking, nodding, shaking the head. Times are seconds."""

import math
from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.tracking import spans
from mien.landmarks import CHIN, LOWER_LIDS, NOSE_BRIDGE, UPPER_LIDS
from mien.results import Signals
from mien.tracking.clock import Clock
from mien.tracking.eyes import Eyes
from mien.tracking.gestures import Gestures
from mien.tracking.liveness import Liveness
from mien.tracking.talking import Mouth, Network, read
from mien.tracking.tally import Gesture, Measure, Tally
from mien.tracking.voice import Voice

# Pairs of landmarks, for the eyes' opening and width, and the face's height.
_SPANS = np.array([np.column_stack([UPPER_LIDS, LOWER_LIDS]), [(36, 39), (42, 45)] * 2, [(NOSE_BRIDGE, CHIN)] * 4])
# What each measure needs: pixels from the bridge of the nose to the chin, and the longest step between frames.
_NEEDS: dict[Measure, tuple[float, float]] = {
    "facing": (0, math.inf),
    "talking": (20, 0.26),
    "nod": (20, 0.14),
    "shake": (20, 0.14),
}
_LIVELY_HEIGHT, _BLINK_STEP_S = 16, 0.14
# One late frame does not make a slow stream.
_PACE_GAIN = 0.25
# Angles read from a worse fit than the first are mostly noise. The mouth's network has met worse.
_TRUSTED, _LEGIBLE = 0.8, 0.3
# All but the eyes are read no more often than this, which costs less and is the same at any higher frame rate.
_READING_S = 0.075

# Wide enough for a laptop, whose camera looks up at a face that looks at the screen.
_FACING_DEGREES, _SLACK_DEGREES = 25, 3
_EYE_MEMORY_S = 5
# Lids that are this far down make the pitch read too low.
_DROOPING_SHARE = 0.8
# A speaker's head goes on moving through a pause.
_SPEAKER_S = 0.7


class Sighting(NamedTuple):
    picture: Pyramid
    landmarks: Array  # iBUG's, not smoothed
    affine: Array
    yaw: float
    pitch: float
    confidence: float
    openness: list[float]  # of each eye; NaN if unknown
    gaze: list[float]  # yaw and pitch; likewise


class Behaviour:
    """A person's last few seconds in view. On each frame it must `watch`, and once all have, `conclude`."""

    def __init__(self) -> None:
        self.signals: Signals | None = None
        self.mouth = Mouth()
        self._gestures, self._liveness, self._eyes = Gestures(), Liveness(), Eyes()
        self._facing = self._changed = False
        self._usual_eye = 0.0
        self._found: list[Gesture] = []
        self._pace: float | None = None
        self._time = self._read_at = self._talked_at = -math.inf

    def watch(self, clock: Clock, face: Sighting, network: Network, voice: Voice) -> None:
        time, elapsed, self._time = clock.now, clock.now - self._time, clock.now
        opening, width, self._height = (span + 1e-6 for span in spans(face.landmarks, _SPANS).tolist())
        # A stream's first frame knows only the rate that was stated.
        pace = clock.usual_step if self._pace is None else self._pace + _PACE_GAIN * (clock.usual_step - self._pace)
        self._pace = min(pace, 1) if time else None
        self._able = [name for name, (height, step) in _NEEDS.items() if self._height >= height and pace <= step]
        self._facing = max(abs(face.yaw), abs(face.pitch)) < _FACING_DEGREES + _SLACK_DEGREES * self._facing

        eyes, were_open = self._eyes, self._eyes.open
        blinked = eyes.watch(time, face.openness, face.gaze)
        if eyes.open is not None and pace <= _BLINK_STEP_S:
            self._able.append("blink")
            self._found += ["blink"] * blinked
        if eyes.looking is not None:
            self._able.append("looking")
        self._changed = self._liveness.look(time, face.picture, face.affine, {eyes.open, were_open} == {True, False})
        eye = opening / width
        if eyes.open is not False:
            share = 1 - math.exp(-elapsed / _EYE_MEMORY_S) if self._usual_eye else 1
            self._usual_eye += share * (eye - self._usual_eye)
        if time - self._read_at < _READING_S:
            return
        reading = read(face.picture, face.landmarks, face.yaw, face.pitch)
        legible = "talking" in self._able and face.confidence > _LEGIBLE
        self.mouth.update(network, reading, time - self._read_at, voice, legible)
        self._read_at = time
        if "nod" in self._able and face.confidence > _TRUSTED and eye > _DROOPING_SHARE * self._usual_eye:
            self._found += self._gestures.update(time, face.yaw, face.pitch, self._height)

    def conclude(self, tally: Tally, seconds: float, talking: bool, muted: bool) -> list[Gesture]:
        """Set `signals` and add them to the person's totals. Returns the gestures that this frame completes."""
        if self._changed:
            tally.stir()
        elif self._height >= _LIVELY_HEIGHT:
            tally.rest(seconds, self._liveness.frozen)
        living, able = not tally.lifeless, self._able
        self._talked_at = self._time if talking else self._talked_at
        listens = self._time - self._talked_at > _SPEAKER_S
        gestures = [name for name in self._found if living and (listens or name != "nod")]
        self._found = []
        self.signals = Signals(
            facing=living and self._facing,
            talking=living and talking if "talking" in able else None,
            eyes_open=self._eyes.open,
            looking=living and self._eyes.looking if "looking" in able else None,
        )
        tally.measure(able, seconds)
        tally.count(seconds, self.signals, gestures, muted)
        return gestures
