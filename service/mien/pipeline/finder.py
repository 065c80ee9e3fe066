"""Decides where the faces in a picture are: from detections, a given box, or the picture as one crop."""

from functools import cached_property

import numpy as np

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.detection.detector import TURNED, TURNED_WIDTH, Detector, Scanner, default_min_face
from mien.effort import expect
from mien.errors import BadOption
from mien.faces import Faces
from mien.geometry import Array, affine_degrees, affine_side, compose, intersections, square_affine
from mien.imaging.decode import Source, load_picture
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.boxes import detection_affines, distinct
from mien.pipeline.options import Options
from mien.pipeline.presence import Presence, stricter
from mien.thesis.cascade import HEADS, CascadeDetector

# Where the face sits in a tight crop, as shares of its sides.
TIGHT_CROP_BOX = np.array([[0.12, 0.0, 0.76, 0.95]], np.float32)

_QUARTER_TURNS = np.stack([square_affine(0, 0, 1, degrees) for degrees in (90, 180, 270)])
# A picture with an upright face of this score is upright. Turned faces are rare, so they must be surer.
_PLAIN_SCORE, _TURNED_LOGIT, _TURNED_ODDS = 0.9, -1.0, 8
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


class Finder:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self.detector = Detector(bundle.network("detector"), backend)
        self.start = StartShape(bundle, backend)
        self.boxes = self.start.scheme.boxes
        self.scored = Presence(bundle).scored
        self.nothing = self.scored(self.start.nothing)
        self._bundle = bundle

    def scanner(self, options: Options) -> Scanner:
        return self._cascade if options.detector == "cascade" else self.detector

    def find(self, picture: Pyramid, options: Options) -> Faces:
        """The faces, largest first. Past `max_faces` it may stop, once it has found more than that."""
        if options.box:
            return self.in_box(picture, np.array([options.box], np.float32))
        if options.cropped:
            return self.in_crop(picture)
        narrowest = min_face(options, picture.width, picture.height)
        found = self.verify(picture, self.scanner(options).detect(picture, narrowest), options)
        if options.detector == "network" and max(found.scores.tolist(), default=0) < _PLAIN_SCORE:
            return self.largest_first(self.without_duplicates(found.joined(self._turned(picture, narrowest, options))))
        return found

    def _turned(self, picture: Pyramid, narrowest: float, options: Options) -> Faces:
        """A quick look for larger faces on their side or their head, and if there is one, a full one at its turn."""
        detections = self.detector.scan(picture, TURNED_WIDTH * narrowest, _TURNED_LOGIT, TURNED)
        if not len(found := self.verify(picture, detections, options, _TURNED_ODDS)):
            return found
        turns = round(affine_degrees(found.affines[found.scores.argmax()]).item() / 90) % 4
        return found.joined(self.verify(picture, self.detector.detect(picture, narrowest, [turns]), options))

    def verify(self, picture: Pyramid, detections: Array, options: Options, odds: float = 1) -> Faces:
        """The detections that hold a face, with so many times the `odds` of `min_score`, largest first."""
        found, least = self.nothing, stricter(options.min_score, odds)
        if len(detections) > _CHUNK:
            detections = detections[(-detections[:, 2]).argsort()]
        for first in range(0, len(detections), _CHUNK):
            expect()
            chunk = detections[first : first + _CHUNK]
            starts = self.scored(self.start(picture, detection_affines(chunk)), chunk[:, 4])
            real = starts.scores >= least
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
        affines = self.start.affines(box)
        return self._at_any_turn(picture, affines, self.start(picture, affines))

    def _at_any_turn(self, picture: Pyramid, affines: Array, upright: Faces) -> Faces:
        """The start that was found upright, unless it is of no face, and one at another turn plainly is."""
        if upright.face_logits[0] < 0:
            turned = self.start(picture, compose(affines, _QUARTER_TURNS))
            if turned.face_logits.max() > _SURE_LOGIT:
                return self.scored(turned[[int(turned.face_logits.argmax())]])
        return self.scored(upright)

    def in_crop(self, picture: Pyramid) -> Faces:
        """The one face of a crop. A loose crop needs the detector after all."""
        affines = self.start.affines(TIGHT_CROP_BOX * np.tile([picture.width, picture.height], 2))
        starts = self.start(picture, affines)
        if starts.face_logits[0] > _SURE_LOGIT and starts.log_errors[0] < _SURE_LOG_ERROR:
            return self.scored(starts)
        detections = self.detector.detect(picture, min_face(Options(cropped=True), picture.width, picture.height))
        if len(detections):
            starts = starts.joined(self.start(picture, detection_affines(detections[:4])))
        merit = (
            np.minimum(starts.face_logits, _SURE_LOGIT)
            - 3 * starts.log_errors
            + 4 * np.log(affine_side(starts.affines))
        )
        return self._at_any_turn(picture, affines, starts[[int(merit.argmax())]])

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
