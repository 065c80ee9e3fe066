"""A resident model: every part of a bundle, loaded once and shared by all threads."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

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
from mien.kernels.boxes import face_boxes
from mien.kernels.fit import DEFORMATION, EVALUATIONS, SIMILARITY
from mien.kernels.svm import Svm, decide
from mien.landmarks import LEFT_EYE, RIGHT_EYE
from mien.options import ATTRIBUTES, Options
from mien.results import Box, Eyes, Face, Fit, Size


class Model:
    def __init__(self, bundle: Bundle, disabled: Collection[str], backend: Backend) -> None:
        self.bundle, self.name, self.backend = bundle, bundle.name, backend
        self.attributes = [name for name in ATTRIBUTES if name not in disabled]
        self.finder = Finder(bundle, backend)
        self.fitter = Fitter(bundle, backend)
        self.classifiers = Classifiers(bundle, self.attributes, backend)
        self._confidence = Svm(**bundle.arrays("confidence"))

    @cached_property
    def triangles(self) -> Array:
        return self.bundle.arrays("mesh")["triangles"]

    @cached_property
    def painter(self) -> Painter:
        return Painter(self.fitter.appearance, Colour(**self.bundle.arrays("colour")), self.triangles)

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self.finder, self.fitter, self.bundle.arrays("identity")["threshold"].item())

    def fit(self, picture: Pyramid, starts: Starts, options: Options, sign: bool = False) -> Fits:
        return self.fitter(picture, starts, sign, options.optimizer, measure="fit" in options.fields)

    def attributes_for(self, options: Options) -> list[str]:
        return [name for name in self.attributes if name in options.fields]

    def confidences(self, starts: Starts, fits: Fits) -> list[float]:
        return [sigmoid(logit) for (logit,) in decide(self._confidence, evidence(starts, fits)).tolist()]

    def faces(
        self, size: Size, fits: Fits, confidences: list[float], decisions: list[dict[str, Array]], options: Options
    ) -> list[Face]:
        """The fitted faces with the parts asked for, given each one's SVM decisions."""
        faces, fields, boxes = [], options.fields, face_boxes(fits.shapes).tolist()
        for index, quality in enumerate(fits.quality.tolist()):
            shape = fits.shapes[index]
            parts: dict[str, Any] = {
                "box": _clipped(boxes[index], size),
                "confidence": confidences[index],
                "landmarks": shape,
                "coefficients": fits.coefficients[index],
                "texture_similarity": quality[SIMILARITY],
            }
            if fits.errors:
                evaluations, errors = int(quality[EVALUATIONS]), fits.errors[index]._asdict()
                parts["fit"] = Fit(options.optimizer, evaluations, quality[SIMILARITY], quality[DEFORMATION], **errors)
            for name, decision in decisions[index].items():
                parts[name] = self.classifiers.readers[name](decision.tolist())
            if "eyes" in fields:
                parts["eyes"] = Eyes(shape[LEFT_EYE].mean(0), shape[RIGHT_EYE].mean(0))
            faces.append(Face(**{name: part for name, part in parts.items() if name in fields}))
        return faces

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "device": self.backend.device,
            "networks_device": self.backend.networks_device,
            "landmarks": len(self.finder.start.template),
            "coefficients": len(self.fitter.appearance.deviations),
            "triangles": self.triangles.tolist(),
            "classifiers": list(self.classifiers.svms),
            "accuracy": self.bundle.manifest.get("accuracy", {}),
            "parts": self.bundle.manifest["parts"],
        }


def _clipped(box: list[float], size: Size) -> Box:
    x, y, width, height = box
    left, right = (round(min(max(edge, 0.0), size.width), 2) for edge in (x, x + width))
    top, bottom = (round(min(max(edge, 0.0), size.height), 2) for edge in (y, y + height))
    return Box(left, top, right - left, bottom - top)
