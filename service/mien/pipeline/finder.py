"""Decides where the faces in a picture are: from detections, a given box, or the picture as one crop."""

from functools import cached_property

import numpy as np

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.detection.detector import Detector, Scanner, default_min_face
from mien.effort import expect
from mien.errors import BadOption
from mien.faces import Faces
from mien.geometry import Array, affine_side, intersections
from mien.imaging.decode import Source, load_picture
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.boxes import detection_affines, distinct
from mien.pipeline.options import Options
from mien.thesis.cascade import HEADS, CascadeDetector

# Where the face sits in a tight crop, as shares of its sides.
TIGHT_CROP_BOX = np.array([[0.12, 0.0, 0.76, 0.95]], np.float32)

_CHUNK = 32
_WIDTH_TOLERANCE = 0.85
_SURE_LOGIT, _SURE_LOG_ERROR = 3.0, np.log(0.025)
# A narrower face than this, in decoded pixels, is analysed less accurately.
_FULL_DETAIL = 64


def min_face(options: Options, width: int, height: int) -> float:
    """The narrowest face that the options ask for."""
    if options.box:
        return options.box[2]
    if options.cropped:
        return max(min(width, height) / 6, 16, default_min_face(width, height))
    return options.min_face or default_min_face(width, height)


def load(source: Source, options: Options) -> Pyramid:
    """The picture, decoded as much smaller as it can be with no loss to the faces asked for."""
    return load_picture(source, lambda width, height: min_face(options, width, height) / _FULL_DETAIL)


def presence_evidence(detections: Array, starts: Faces) -> Array:
    """A detector's score is capped, since the cascade's are on another scale."""
    return np.array([np.minimum(detections[:, 4], 1), starts.face_logits, starts.log_errors]).T


class Finder:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self.detector = Detector(bundle.network("detector"), backend)
        self.start = StartShape(bundle, backend)
        self.boxes = self.start.scheme.boxes
        presence = bundle.arrays("presence")
        self._bundle, self._weights, self._least = bundle, presence["weights"], presence["threshold"].item()

    def scanner(self, options: Options) -> Scanner:
        return self._cascade if options.detector == "cascade" else self.detector

    def find(self, picture: Pyramid, options: Options) -> Faces:
        """The faces, largest first. Past `max_faces` it may stop, once it has found more than that."""
        if options.box:
            return self.in_box(picture, np.array([options.box], np.float32))
        if options.cropped:
            return self.in_crop(picture)
        detections = self.scanner(options).detect(picture, min_face(options, picture.width, picture.height))
        return self.verify(picture, detections, options)

    def verify(self, picture: Pyramid, detections: Array, options: Options, margin: float = 0) -> Faces:
        """The detections that hold a face, with `margin` logits to spare, largest first."""
        found = self.start.nothing
        if len(detections) > _CHUNK:
            detections = detections[(-detections[:, 2]).argsort()]
        for first in range(0, len(detections), _CHUNK):
            expect()
            chunk = detections[first : first + _CHUNK]
            starts = self.start(picture, detection_affines(chunk))
            real = presence_evidence(chunk, starts) @ self._weights > self._least + margin
            if options.min_face:  # by default, whatever the detector happens to find below its limit is welcome
                boxes = self.boxes(starts.shapes) if self.start.scheme.known else chunk
                real &= boxes[:, 2] >= _WIDTH_TOLERANCE * options.min_face
            found = self.without_duplicates(found.joined(starts if all(real) else starts[real]))
            if len(found) > options.max_faces:
                break
        return self.largest_first(found)

    def in_box(self, picture: Pyramid, box: Array) -> Faces:
        if not intersections(box, np.array([[0, 0, picture.width, picture.height]])).any():
            raise BadOption(f"`box` lies outside the {picture.width}×{picture.height} image.")
        return self.start(picture, self.start.affines(box))

    def in_crop(self, picture: Pyramid) -> Faces:
        """The one face of a crop. A loose crop needs the detector after all."""
        starts = self.start(picture, self.start.affines(TIGHT_CROP_BOX * np.tile([picture.width, picture.height], 2)))
        if starts.face_logits[0] > _SURE_LOGIT and starts.log_errors[0] < _SURE_LOG_ERROR:
            return starts
        detections = self.detector.detect(picture, min_face(Options(cropped=True), picture.width, picture.height))
        if len(detections):
            starts = starts.joined(self.start(picture, detection_affines(detections[:4])))
        merit = (
            np.minimum(starts.face_logits, _SURE_LOGIT)
            - 3 * starts.log_errors
            + 4 * np.log(affine_side(starts.affines))
        )
        return starts[[int(merit.argmax())]]

    def without_duplicates(self, starts: Faces) -> Faces:
        """Of starts that ended on one face, the one that expects the least error."""
        if len(starts) < 2:
            return starts
        order = np.argsort(starts.log_errors)
        return starts[order[distinct(self.boxes(starts.shapes[order]))]]

    def largest_first(self, starts: Faces) -> Faces:
        if len(starts) < 2:
            return starts
        return starts[np.argsort(-self.boxes(starts.shapes)[:, 2:].prod(1))]

    @cached_property
    def _cascade(self) -> Scanner:
        return CascadeDetector(self._bundle.having(HEADS, "`detector=cascade`"))
