"""From the SVMs' decisions to labels and probabilities."""

import math
from bisect import bisect
from collections.abc import Sequence

from mien.geometry import Array
from mien.results import Age, Expression, Label, Pose

GENDERS = "female", "male"
EXPRESSIONS = "neutral", "smile", "surprise", "sadness", "anger"
AGE_BANDS = {"0-19": (0.0, 19.0), "20-29": (20.0, 29.0), "30-39": (30.0, 39.0), "40+": (40.0, 100.0)}
_AGES = list(AGE_BANDS.items())
_WIDEST_SPREAD = 3

AGE_EDGES = 19.5, 29.5, 39.5
YAW_EDGES = -15.0, 15.0
PITCH_EDGES = -12.0, 12.0
_POSES = ("down-left", "down", "down-right"), ("left", "frontal", "right"), ("up-left", "up", "up-right")


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


class Bands:
    """Ordered classes of a regressed value. Each edge has a Platt sigmoid for the truth lying above it."""

    def __init__(self, edges: Sequence[float], sigmoids: Array) -> None:
        self._edges, self._sigmoids = edges, [(0, math.inf), *sigmoids.tolist(), (0, -math.inf)]

    def __call__(self, value: float, spread: float = 1) -> tuple[int, float]:
        """The band that the value is in, and the probability that the truth is there too. A `spread` flattens it."""
        band = bisect(self._edges, value)
        (slope, offset), (next_slope, next_offset) = self._sigmoids[band : band + 2]
        above, beyond = (slope * value + offset) / spread, (next_slope * value + next_offset) / spread
        return band, max(sigmoid(above) - sigmoid(beyond), 0.0)


def read_label(classes: Sequence[str], logits: Sequence[float]) -> Label:
    scores = _softmax(logits)
    return Label(classes[scores.index(max(scores))], max(scores))


def read_expression(classes: Sequence[str], logits: Sequence[float]) -> Expression:
    scores = _softmax(logits)
    return Expression(classes[scores.index(max(scores))], max(scores), dict(zip(classes, scores, strict=True)))


def age_spread(decision: Sequence[float]) -> float:
    """How far off the years may be, in any unit. An SVM with a second output gives its logarithm."""
    return math.exp(min(max(decision[1], -_WIDEST_SPREAD), _WIDEST_SPREAD)) if len(decision) > 1 else 1


def read_age(bands: Bands, ranges: Sequence[Sequence[float]], decision: Sequence[float]) -> Age:
    """`ranges` has how many spreads the truth may lie below and above each whole number of years, if that is known."""
    band, probability = bands(decision[0], spread := age_spread(decision))
    label, (youngest, oldest) = _AGES[band]
    years = round(min(max(decision[0], youngest), oldest), 1)
    if not ranges:
        return Age(years, label, probability)
    below, above = ranges[round(years)]
    return Age(years, label, probability, round(max(years - spread * below, 0), 1), round(years + spread * above, 1))


def read_pose(yaw_bands: Bands, pitch_bands: Bands, angles: Sequence[float]) -> Pose:
    yaw, pitch, roll = [round(100 * angle) / 100 for angle in angles]  # as in JSON, where the label must still hold
    (across, across_probability), (upward, upward_probability) = yaw_bands(yaw), pitch_bands(pitch)
    return Pose(
        yaw, pitch, round(math.remainder(roll, 360), 2), _POSES[upward][across], across_probability * upward_probability
    )


def _softmax(logits: Sequence[float]) -> list[float]:
    highest = max(logits)
    weights = [math.exp(logit - highest) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]
