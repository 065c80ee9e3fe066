"""One person in a stream."""

import math
from typing import Any

import numpy as np

from mien.analysis.glance import Glance
from mien.analysis.identity import Identity
from mien.analysis.model import Model
from mien.analysis.signals import Behaviour
from mien.analysis.steady import Impression, Smoother
from mien.geometry import Array
from mien.kernels.tracking import spans
from mien.landmarks import CHIN, LOWER_INNER_LIP, LOWER_LIDS, NOSE_BRIDGE, UPPER_INNER_LIP, UPPER_LIDS
from mien.results import Face, Person, Signals

# Pairs of landmarks, for the eyes' opening and width, the lip gap and the face's height.
_SPANS = np.array(
    [
        np.column_stack([UPPER_LIDS, LOWER_LIDS]),
        [(36, 39), (42, 45)] * 2,
        np.column_stack([UPPER_INNER_LIP, LOWER_INNER_LIP])[[0, 1, 1, 2]],
        [(NOSE_BRIDGE, CHIN)] * 4,
    ]
)
# Lips and angles read from a worse fit than this are mostly noise.
_TRUSTED = 0.8


class Track:
    def __init__(self, number: int, identity: Identity, model: Model, attributes: list[str], clock: float) -> None:
        self.number, self.identity, self._scheme = number, identity, model.scheme
        self.person = Person(number, expression_s={} if "expression" in attributes else None)
        self._watched = model.gives_signals
        self.impression = Impression(attributes, number)
        self.behaviour = Behaviour()
        self.smoother: Smoother | None = None
        self.glance: Glance | None = None
        self.labels: dict[str, Any] = {}  # the impression, as parts of a result
        self.classified: Glance | None = None  # the glance at the time of the last look
        self.seen_at = self.detected_at = clock

    @property
    def side(self) -> float:
        return math.hypot(*self.identity.frame[:, 0].tolist())

    @property
    def signals(self) -> Signals | None:
        """None if the model has no pose, or does not know where eyes and lips are."""
        return self.behaviour.signals if self._watched else None

    def wanted(self, clock: float) -> list[str]:
        """The attributes that are due for another look. A face that has not changed since the last can wait."""
        unchanged = self.glance is not None and self.glance is self.classified
        return [] if unchanged and self.impression.settled else self.impression.wanted(clock)

    def follow(self, clock: float, shape: Array, angles: Array, confidence: float) -> tuple[Smoother, list[str]]:
        """Take in this frame's fit. Returns the smoothed fit, and the types of the events that it completes."""
        elapsed, events = clock - self.seen_at, [] if self.identity.present else ["enter"]
        if not self.identity.in_view:  # only a sure sighting brings a person back
            self.detected_at = clock
        if self.smoother is None:
            self.smoother = Smoother(shape, angles, self._scheme.part_starts)
        self.smoother.update(shape, angles, self.side, elapsed)
        self.seen_at, self.identity.present, self.identity.in_view = clock, True, True
        if not self._watched:
            return self.smoother, events

        yaw, pitch, _ = self.smoother.angles.tolist()
        opening, width, lips, height = (span + 1e-6 for span in spans(self._scheme.ibug(shape), _SPANS).tolist())
        trusted = confidence > _TRUSTED
        self.behaviour.watch_face(
            clock, elapsed, yaw, pitch, opening / width, lips / height if trusted else None, height
        )
        if trusted:
            events += self.behaviour.gestures(clock, yaw, pitch, height)
        return self.smoother, events

    def lose(self) -> None:
        self.identity.in_view = False
        self.smoother = self.glance = self.classified = None

    def tally(self, face: Face, events: list[str], seconds: float) -> None:
        person, signals = self.person, self.behaviour.signals
        person.present_s += seconds
        if self._watched:
            person.facing_s = (person.facing_s or 0) + seconds * signals.facing
            person.talking_s = (person.talking_s or 0) + seconds * signals.talking
            person.nods = (person.nods or 0) + ("nod" in events)
            person.shakes = (person.shakes or 0) + ("shake" in events)
        person.gender, person.age = face.gender, face.age
        if face.expression and person.expression_s is not None:
            person.expression_s[face.expression.label] = person.expression_s.get(face.expression.label, 0) + seconds
