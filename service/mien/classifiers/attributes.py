"""The classifiers of a model: pose, gender, age, expression, and any that its user trained."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mien.bundle import Bundle
from mien.classifiers.class_models import ClassModels
from mien.classifiers.descriptor import Descriptor
from mien.classifiers.labels import (
    AGE_EDGES,
    PITCH_EDGES,
    YAW_EDGES,
    Bands,
    read_age,
    read_expression,
    read_label,
    read_pose,
)
from mien.geometry import Array, frame_degrees
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import Backend
from mien.kernels.fit import PATCH
from mien.kernels.frames import into_patch
from mien.kernels.svm import Svm


class Subjects(NamedTuple):
    """Fitted faces, as far as the classifiers look at them."""

    shapes: Array
    features: Array
    frames: Array
    angles: Array

    def select(self, which: list[int]) -> "Subjects":
        return self if len(which) == len(self.shapes) else Subjects(*(part[which] for part in self))


class Classifiers:
    """The manifest lists them by the part that holds each SVM, with its `name` and its `classes` if it has any.

    One with `class_models` reads how well the models in that part synthesise a face. The others read the polar
    landmarks, the coefficients and the descriptor.
    """

    def __init__(self, bundle: Bundle, disabled: Collection[str], backend: Backend) -> None:
        listed = {part: entry for part, entry in bundle.manifest["classifiers"].items() if part not in disabled}
        self.names = {part: entry["name"] for part, entry in listed.items()}
        self.svms = {part: backend.svm(Svm(**bundle.arrays(part))) for part in listed}
        self.readers = {part: _reader(bundle, part, entry.get("classes", ())) for part, entry in listed.items()}
        self._descriptor = Descriptor(bundle, backend)
        self._class_models = {
            part: ClassModels.from_arrays(bundle.arrays(entry["class_models"]))
            for part, entry in listed.items()
            if "class_models" in entry
        }

    def angles(self, turns: Array, features: Array, frames: Array) -> Array:
        """(n, 3) yaw, pitch and roll. The features know nothing of the frame's own turn, so it is added here."""
        pose = self.svms.get("pose")
        angles = pose(np.concatenate([turns, features], 1)) if pose else np.zeros((len(frames), 3), np.float32)
        angles[:, 2] += frame_degrees(frames)
        return angles

    def decide(self, parts: Collection[str], picture: Pyramid, faces: Subjects) -> dict[str, Array]:
        """(n, outputs) decisions of each classifier: calibrated logits, or years."""
        if not parts:
            return {}
        features = np.concatenate([faces.features, self._descriptor(picture, faces.frames, faces.angles[:, 0])], 1)
        return {
            part: self.svms[part](self._likeness(part, picture, faces) if part in self._class_models else features)
            for part in parts
        }

    def _likeness(self, part: str, picture: Pyramid, faces: Subjects) -> Array:
        shapes = [into_patch(frame, shape, PATCH) for frame, shape in zip(faces.frames, faces.shapes, strict=True)]
        return self._class_models[part].similarities(picture.crops(faces.frames, PATCH), np.array(shapes))


def _reader(bundle: Bundle, part: str, classes: Sequence[str]) -> Callable[[Sequence[float]], Any]:
    if part == "pose":
        sigmoids = bundle.arrays("bands")
        return partial(read_pose, Bands(YAW_EDGES, sigmoids["yaw"]), Bands(PITCH_EDGES, sigmoids["pitch"]))
    if part == "age":
        return partial(read_age, Bands(AGE_EDGES, bundle.arrays("bands")["age"]))
    return partial(read_expression if part == "expression" else read_label, classes)
