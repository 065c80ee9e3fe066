"""The SVMs for pose, gender, age and expression."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from mien.bundle import Bundle
from mien.classifiers.descriptor import Descriptor
from mien.classifiers.labels import (
    AGE_EDGES,
    PITCH_EDGES,
    YAW_EDGES,
    Bands,
    read_age,
    read_expression,
    read_gender,
    read_pose,
)
from mien.geometry import Array, frame_degrees
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import Backend
from mien.kernels.svm import Svm


class Classifiers:
    def __init__(self, bundle: Bundle, attributes: Collection[str], backend: Backend) -> None:
        """Loads the SVM for pose, and those of `attributes`."""
        self.svms = {name: backend.svm(Svm(**bundle.arrays(name))) for name in ("pose", *attributes)}
        self._descriptor = Descriptor(bundle, backend)
        sigmoids = bundle.arrays("bands")
        self.readers: dict[str, Callable[[Sequence[float]], Any]] = {
            "pose": partial(read_pose, Bands(YAW_EDGES, sigmoids["yaw"]), Bands(PITCH_EDGES, sigmoids["pitch"])),
            "gender": read_gender,
            "age": partial(read_age, Bands(AGE_EDGES, sigmoids["age"])),
            "expression": read_expression,
        }

    def angles(self, turns: Array, features: Array, frames: Array) -> Array:
        """(n, 3) yaw, pitch and roll. The features know nothing of the frame's own turn, so it is added here."""
        angles = self.svms["pose"](np.concatenate([turns, features], 1))
        angles[:, 2] += frame_degrees(frames)
        return angles

    def decide(
        self, names: Collection[str], picture: Pyramid, features: Array, frames: Array, angles: Array
    ) -> dict[str, Array]:
        """(n, outputs) decisions for each named attribute: calibrated logits, or years."""
        if not names:
            return {}
        features = np.concatenate([features, self._descriptor(picture, frames, angles[:, 0])], 1)
        return {name: self.svms[name](features) for name in names}
