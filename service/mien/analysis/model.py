"""A resident model: every part of a bundle, loaded once and shared by all threads."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.aam.fitter import Fits, Fitter, evidence
from mien.aam.painter import Colour, Painter
from mien.aam.start import Starts
from mien.analysis.finder import Finder
from mien.analysis.recogniser import Recogniser
from mien.bundle import Bundle
from mien.classifiers.attributes import Classifiers
from mien.classifiers.labels import sigmoid
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import Backend
from mien.kernels.fit import DEFORMATION, EVALUATIONS, SIMILARITY
from mien.kernels.svm import Svm, decide
from mien.landmarks import eye_centres
from mien.options import ATTRIBUTES, Options
from mien.results import Box, Eyes, Face, Fit, Size

if TYPE_CHECKING:
    from mien.aam.head import HeadFitter

_OWN_FIELDS = "pose", *ATTRIBUTES


class Model:
    def __init__(self, bundle: Bundle, disabled: Collection[str], backend: Backend) -> None:
        self.bundle, self.name, self.backend = bundle, bundle.name, backend
        self.finder = Finder(bundle, backend)
        self.scheme = self.finder.start.scheme
        self.fitter = Fitter(bundle, backend)
        self.classifiers = Classifiers(bundle, disabled, backend)
        self._confidence = Svm(**bundle.arrays("confidence"))
        self._field_of = {part: part if part in _OWN_FIELDS else "labels" for part in self.classifiers.names}
        self.absent_fields = set(_OWN_FIELDS).difference(self._field_of)
        # A head that was built from the user's own profiles is in their scheme. Any other is in iBUG's.
        self._own_head = bundle.manifest.get("own_head", False)
        if not self.scheme.known:
            self.absent_fields.add("eyes")
        if not (bundle.has("head") and (self._own_head or self.scheme.known)):
            self.absent_fields.add("landmarks_3d")
        self.gives_signals = self.scheme.known and "pose" not in self.absent_fields

    @cached_property
    def triangles(self) -> Array:
        return self.bundle.arrays("mesh")["triangles"]

    @cached_property
    def head(self) -> "HeadFitter":
        # Imported here, because declaring its kernels takes time that the default fields need not spend.
        from mien.aam.head import HeadFitter

        return HeadFitter(self.bundle, self.backend)

    @cached_property
    def painter(self) -> Painter:
        return Painter(
            self.fitter.appearance,
            Colour(**self.bundle.having("colour", "drawing faces").arrays("colour")),
            self.triangles,
        )

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(
            self.finder,
            self.fitter,
            self.bundle.having("identity", "comparing faces").arrays("identity")["threshold"].item(),
        )

    def fit(self, picture: Pyramid, starts: Starts, options: Options, sign: bool = False) -> Fits:
        return self.fitter(picture, starts, sign, options.optimizer, measure="fit" in options.fields)

    def angles(self, starts: Starts, fits: Fits, frames: Array) -> Array:
        return self.classifiers.angles(starts.turns, fits.features, frames)

    def landmarks_3d(self, shapes: Array) -> Array:
        """The same x and y, with depths in pixels toward the camera."""
        if self._own_head:
            return np.dstack([shapes, self.head.lift(shapes)[0]])
        return np.dstack([shapes, self.scheme.from_ibug(self.head.lift(self.scheme.ibug(shapes))[0])])

    def attributes_for(self, options: Options) -> list[str]:
        """The classifiers to run, other than pose, which `angles` runs."""
        return [part for part, field in self._field_of.items() if field in options.fields and part != "pose"]

    def confidences(self, starts: Starts, fits: Fits) -> list[float]:
        return [sigmoid(logit) for (logit,) in decide(self._confidence, evidence(starts, fits)).tolist()]

    def read(self, decisions: dict[str, Array]) -> dict[str, Any]:
        """One face's SVM decisions, as the parts of its result."""
        parts: dict[str, Any] = {}
        for part, decision in decisions.items():
            label = self.classifiers.readers[part](decision.tolist())
            if part in _OWN_FIELDS:
                parts[part] = label
            else:
                parts.setdefault("labels", {})[self.classifiers.names[part]] = label
        return parts

    def faces(
        self, size: Size, fits: Fits, confidences: list[float], labels: list[dict[str, Any]], options: Options
    ) -> list[Face]:
        """The fitted faces with the parts asked for, given what was `read` of each."""
        faces, fields, boxes = [], options.fields, self.scheme.boxes(fits.shapes).tolist()
        coefficients = fits.coefficients
        for index, quality in enumerate(fits.quality.tolist()):
            shape = fits.shapes[index]
            parts = {
                "box": _clipped(boxes[index], size),
                "confidence": confidences[index],
                "landmarks": shape,
                "coefficients": coefficients[index],
                "texture_similarity": quality[SIMILARITY],
                **labels[index],
            }
            if fits.errors:
                evaluations, errors = int(quality[EVALUATIONS]), fits.errors[index]._asdict()
                parts["fit"] = Fit(options.optimizer, evaluations, quality[SIMILARITY], quality[DEFORMATION], **errors)
            if "landmarks_3d" in fields:
                parts["landmarks_3d"] = self.landmarks_3d(shape[None])[0]
            if "eyes" in fields:
                parts["eyes"] = Eyes(*eye_centres(self.scheme.ibug(shape)))
            faces.append(Face(**{name: parts[name] for name in parts.keys() & fields}))
        return faces

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "device": self.backend.device,
            "networks_device": self.backend.networks_device,
            "landmarks": len(self.finder.start.template),
            "coefficients": len(self.fitter.appearance.deviations),
            "triangles": self.triangles.tolist(),
            "classifiers": list(self.classifiers.names.values()),
            "accuracy": self.bundle.manifest.get("accuracy", {}),
            "parts": self.bundle.manifest["parts"],
        }


def _clipped(box: list[float], size: Size) -> Box:
    """In whole hundredths, so that its far edges are still inside once JSON has rounded it."""
    x, y, width, height = box
    left, right = int(100 * min(max(x, 0), size.width)), int(100 * min(max(x + width, 0), size.width))
    top, bottom = int(100 * min(max(y, 0), size.height)), int(100 * min(max(y + height, 0), size.height))
    return Box(left / 100, top / 100, (right - left) / 100, (bottom - top) / 100)
