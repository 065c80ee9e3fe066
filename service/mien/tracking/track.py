"""What is known of one person in a stream. Only the tracker writes it."""

import math
from dataclasses import dataclass, field
from typing import Any

from mien.faces import Faces
from mien.geometry import Array
from mien.tracking.identity import Gallery
from mien.tracking.signals import Behaviour
from mien.tracking.smoothing import RunningDecisions, Smoother
from mien.tracking.tally import Tally


@dataclass
class Template:
    """The start network's last answer for a face, with a thumbnail of what it answered."""

    start: Faces
    thumbnail: Array
    tolerance: float  # in grey levels
    valid_until: float
    classified: bool = False


@dataclass(eq=False)
class Track:
    number: int
    tally: Tally
    gallery: Gallery
    decisions: RunningDecisions
    seen_at: float
    detected_at: float
    present: bool = False  # between its `enter` and its `leave`
    in_view: bool = True
    template: Template | None = None
    smoother: Smoother | None = None
    behaviour: Behaviour = field(default_factory=Behaviour)
    labels: dict[str, Any] = field(default_factory=dict)

    @property
    def side(self) -> float:
        """Of the face's crop, in pixels."""
        return math.hypot(*self.gallery.affine[:, 0].tolist())
