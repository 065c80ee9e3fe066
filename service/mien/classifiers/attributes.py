"""The classifiers of a model: pose, gender, age, expression, and any that its user trained."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from mien.bundle import Bundle
from mien.classifiers import labels
from mien.classifiers.labels import Bands
from mien.faces import Faces
from mien.geometry import Array, affine_degrees
from mien.kernels.backend import Backend
from mien.kernels.svm import Svm

ATTRIBUTES = "gender", "age", "expression"


class Classifiers:
    """The manifest lists them by the part that holds each SVM, with its `name` and its `classes` if it has any."""

    def __init__(self, bundle: Bundle, disabled: Collection[str], backend: Backend) -> None:
        listed = {part: entry for part, entry in bundle.manifest["classifiers"].items() if part not in disabled}
        self.names = {part: entry["name"] for part, entry in listed.items()}
        machines = {part: Svm(**bundle.arrays(part)) for part in listed}
        self.svms = {part: backend.svm(machine) for part, machine in machines.items()}
        self.lengths = {part: len(machine.bias) for part, machine in machines.items()}
        self.readers = {part: _reader(bundle, part, entry.get("classes", ())) for part, entry in listed.items()}

    def angles(self, faces: Faces) -> Array:
        """(n, 3) yaw, pitch and roll. The features know nothing of the crop's own turn, so it is added here."""
        pose = self.svms.get("pose")
        angles = pose(np.concatenate([faces.turns, faces.features], 1)) if pose else np.zeros((len(faces), 3), "f4")
        angles[:, 2] += affine_degrees(faces.affines)
        return angles

    def read(self, decisions: dict[str, Array]) -> dict[str, Any]:
        """One face's decisions as labels, by the name of their output."""
        found: dict[str, Any] = {}
        for part, decision in decisions.items():
            label = self.readers[part](decision.tolist())
            if part in ATTRIBUTES:
                found[part] = label
            else:
                found.setdefault("labels", {})[self.names[part]] = label
        return found


def _reader(bundle: Bundle, part: str, classes: Sequence[str]) -> Callable[[Sequence[float]], Any]:
    if part == "pose":
        sigmoids = bundle.arrays("bands")
        yaws, pitches = Bands(labels.YAW_EDGES, sigmoids["yaw"]), Bands(labels.PITCH_EDGES, sigmoids["pitch"])
        return partial(labels.read_pose, yaws, pitches)
    if part == "age":
        arrays = bundle.arrays("bands")
        ranges = arrays["age_ranges"].tolist() if "age_ranges" in arrays else ()
        return partial(labels.read_age, Bands(labels.AGE_EDGES, arrays["age"]), ranges)
    return partial(labels.read_expression if part == "expression" else labels.read_label, classes)
