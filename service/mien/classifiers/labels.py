"""From the SVMs' decisions to labels and probabilities."""

import math
from bisect import bisect
from collections.abc import Sequence

from mien.geometry import Array
from mien.results import Age, Expression, Label, Pose

GENDERS = "female", "male"
EXPRESSIONS = "neutral", "smile", "surprise", "sadness", "anger"
AGE_BANDS = {"0-19": (0.0, 19.0), "20-29": (20.0, 29.0), "30-39": (30.0, 39.0), "40+": (40.0, 100.0)}

AGE_EDGES = 19.5, 29.5, 39.5
YAW_EDGES = -15.0, 15.0
PITCH_EDGES = -12.0, 12.0


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


class Bands:
    """Ordered classes of a regressed value. Each edge has a Platt sigmoid for the truth lying above it."""

    def __init__(self, edges: Sequence[float], sigmoids: Array) -> None:
        self._edges, self._sigmoids = edges, sigmoids.tolist()

    def __call__(self, value: float) -> tuple[int, float]:
        """The band that the value is in, and the probability that the truth is there too."""
        above = [1.0, *(sigmoid(slope * value + offset) for slope, offset in self._sigmoids), 0.0]
        band = bisect(self._edges, value)
        return band, max(above[band] - above[band + 1], 0.0)


def read_label(classes: Sequence[str], logits: Sequence[float]) -> Label:
    scores = _softmax(logits)
    return Label(classes[scores.index(max(scores))], max(scores))


def read_expression(classes: Sequence[str], logits: Sequence[float]) -> Expression:
    scores = _softmax(logits)
    return Expression(classes[scores.index(max(scores))], max(scores), dict(zip(classes, scores, strict=True)))


def read_age(bands: Bands, decision: Sequence[float]) -> Age:
    band, probability = bands(decision[0])
    label, (youngest, oldest) = list(AGE_BANDS.items())[band]
    return Age(round(min(max(decision[0], youngest), oldest), 1), label, probability)


def read_pose(yaw_bands: Bands, pitch_bands: Bands, angles: Sequence[float]) -> Pose:
    yaw, pitch, roll = (round(angle, 2) for angle in angles)
    (across, across_probability), (upward, upward_probability) = yaw_bands(yaw), pitch_bands(pitch)
    label = "-".join(filter(None, [("down", "", "up")[upward], ("left", "", "right")[across]])) or "frontal"
    return Pose(yaw, pitch, roll, label, across_probability * upward_probability)


def _softmax(logits: Sequence[float]) -> list[float]:
    highest = max(logits)
    weights = [math.exp(logit - highest) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]
