"""ARKit's blendshapes, from the landmarks, the eyes and what the picture says of the expression."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mien.bundle import Bundle
from mien.geometry import Array
from mien.kernels.blendshapes import Rig, fit_rig


def paired(*names: str) -> list[str]:
    return [name + side for name in names for side in ("Left", "Right")]


def kind_of(name: str) -> str:
    return name.removesuffix("Left").removesuffix("Right")


FROM_RIG = [*paired("browDown"), "browInnerUp", *paired("browOuterUp"), "jawOpen", *paired("jaw", "mouth")]
FROM_RIG += paired("mouthSmile", "mouthFrown", "mouthUpperUp", "mouthStretch")
FROM_RIG += "mouthPucker", "mouthFunnel", "mouthRollLower", "mouthRollUpper"
# The rig's, in order. The last are there only so that they are not taken for others.
FITTED = FROM_RIG + paired("eyeBlink", "eyeWide", "mouthLowerDown")
NAMES = FROM_RIG + paired("eyeBlink", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeLookDown")

# Landmarks cannot tell a low brow from a lowered one. So a fit starts from what is typical of each expression, after
# Ekman and Friesen's prototypes.
_TYPICAL = {
    "smile": {"mouthSmile": 0.6, "mouthUpperUp": 0.2},
    "surprise": {"browInnerUp": 0.5, "browOuterUp": 0.5, "eyeWide": 0.5, "jawOpen": 0.3},
    "sadness": {"mouthFrown": 0.6, "browInnerUp": 0.3},
    "anger": {"browDown": 0.7},
}
_TYPICAL_ROWS = np.array([[each.get(kind_of(name), 0) for name in FITTED] for each in _TYPICAL.values()], np.float32)
_FULL_LOOK = 35  # degrees
# A neutral face is the mean of the frontal, neutral-looking frames with a closed mouth. The mean of all people counts
# for the first of these seconds, it is half learned after the second, and forgotten in the third.
_FIRST_S, _LEARNING_S, _MEMORY_S = 0.5, 2.0, 30.0
_SUREST, _FRONTAL, _SPEAKING = 20.0, 25, 0.2


@dataclass
class NeutralFace:
    """One person's, as its difference from the rig's mean shape."""

    offset: Array | float = 0.0
    seconds: float = 0.0


class Blendshapes:
    def __init__(self, bundle: Bundle) -> None:
        self._rig = Rig(**bundle.arrays("rig"))

    def __call__(
        self, shape: Array, angles: Array, scores: Mapping[str, float], neutral: NeutralFace, seconds: float = 0
    ) -> dict[str, float]:
        """Of iBUG's landmarks, and the expressions' `scores`. `neutral` learns from so many `seconds` of it."""
        typical = np.array([scores.get(label, 0) for label in _TYPICAL], np.float32) @ _TYPICAL_ROWS
        sureness = 1 + _SUREST * neutral.seconds / (neutral.seconds + _LEARNING_S)
        at_rest = self._rig.mean_shape + neutral.offset
        parameters, difference = fit_rig(self._rig, at_rest, sureness, shape, angles, typical)
        amounts = dict(zip(FROM_RIG, parameters[-len(FITTED) :].tolist(), strict=False))
        astray = (math.hypot(*angles[:2]) / _FRONTAL) ** 2 + (amounts["jawOpen"] / _SPEAKING) ** 2
        if weight := seconds * scores.get("neutral", 0) ** 2 * math.exp(-astray):
            neutral.seconds = min(neutral.seconds + weight, _MEMORY_S)
            neutral.offset = neutral.offset + min(weight / (neutral.seconds + _FIRST_S), 1) * difference
        return amounts


def from_eyes(openness: list[float], gaze: list[float], angles: list[float]) -> dict[str, float]:
    """Those that are known. A person's own left eye is on the picture's right."""
    found: dict[str, float] = {}
    right, up = (gaze[0] - angles[0]) / _FULL_LOOK, (gaze[1] - angles[1]) / _FULL_LOOK
    for side, opened, inward in zip(("Right", "Left"), openness, (right, -right), strict=True):
        amounts = {"Blink": 1 - opened, "LookIn": inward, "LookOut": -inward, "LookUp": up, "LookDown": -up}
        found |= {
            f"eye{name}{side}": min(max(value, 0.0), 1.0) for name, value in amounts.items() if not math.isnan(value)
        }
    return found
