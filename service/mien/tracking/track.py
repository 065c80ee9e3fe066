"""What is known of one person in a stream."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.aam.blendshapes import NeutralFace
from mien.geometry import Array
from mien.tracking.signals import Behaviour
from mien.tracking.smoothing import RunningDecisions, Smoother
from mien.tracking.tally import Tally
from mien.tracking.template import Template


@dataclass(eq=False)
class Track:
    number: int
    tally: Tally
    decisions: RunningDecisions
    affine: Array  # where they were last seen
    seen_at: float
    present: bool = False  # between their `enter` and their `leave`
    seen_with: set[int] = field(default_factory=set)  # the tracks that cannot be this person
    score: float = 0.0  # the highest so far: who was once plainly a face still is one behind a hand
    prominence: float = 0.0  # seconds in view, weighted by size
    labels: dict[str, Any] = field(default_factory=dict)
    # What follows is lost with the connection.
    in_view: bool = False
    may_be: list["Track"] = field(default_factory=list)  # whose covered face it may have begun as
    detected_at: float = -math.inf
    checked_at: float = -math.inf  # against the gallery
    checked: Array = field(default_factory=lambda: np.empty(0))  # its appearance then
    checks: int = 0  # since they came into view
    appearance: Array | None = None  # the fit's own embedding in the last frame, which shows a cut
    steadiness: float = 1.0  # how like the one before it that was
    template: Template | None = None
    smoother: Smoother | None = None
    neutral: NeutralFace = field(default_factory=NeutralFace)
    behaviour: Behaviour = field(default_factory=Behaviour)

    @property
    def side(self) -> float:
        """Of the face's crop, in pixels."""
        return math.hypot(*self.affine[:, 0].tolist())

    def absorb(self, other: "Track") -> None:
        """Take in another track of the same person. The labels are those of whichever was looked at more."""
        self.tally.absorb(other.tally)
        self.seen_with |= other.seen_with
        self.prominence += other.prominence
        self.score = max(self.score, other.score)
        if other.decisions.looks > self.decisions.looks:
            self.decisions, self.labels = other.decisions, other.labels
