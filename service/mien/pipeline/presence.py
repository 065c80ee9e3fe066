"""`score`: the probability that what was found is a real face."""

import numpy as np

from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Array


def evidence(starts: Faces, detector_logits: Array) -> Array:
    """A detector's logit is capped, since the cascade's are on another scale."""
    return np.array([np.minimum(detector_logits, 1), starts.face_logits, starts.log_errors]).T


def stricter(score: float, odds: float) -> float:
    """The score that has so many times the odds."""
    return odds * score / (1 + (odds - 1) * score)


class Presence:
    def __init__(self, bundle: Bundle) -> None:
        arrays = bundle.arrays("presence")
        self._weights, self._threshold = arrays["weights"] / 2, arrays["threshold"].item() / 2

    def scored(self, starts: Faces, detector_logits: Array | None = None) -> Faces:
        """Where no detector was asked, it counts as undecided."""
        logits = np.zeros(len(starts)) if detector_logits is None else detector_logits
        return starts.having(scores=0.5 + 0.5 * np.tanh(evidence(starts, logits) @ self._weights - self._threshold))
