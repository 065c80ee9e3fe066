"""The face that a picture's landmarks or labels speak of."""

from pathlib import Path

import numpy as np

from mien.aam.start import Starts, StartShape
from mien.analysis.finder import Finder
from mien.geometry import Array, bounding_boxes, frame_side, intersections, overlaps
from mien.imaging.decode import load_picture
from mien.imaging.pyramid import Pyramid
from mien.landmarks import eye_distance
from mien.options import Options
from mien.training.portraits import Portrait

_WIDEST_FACE, _WIDEST_SCENE = 256, 1024
# The distance between the outer eye corners, as a share of an affine's side.
_EYE_SHARE = 0.42


def load_portrait(path: Path, shape: Array | None) -> Portrait:
    """No larger than training needs, so that thousands of photos fit in memory. A scene has no points."""
    picture, points = load_picture(path), np.empty((0, 2)) if shape is None else shape
    size = np.array([picture.width, picture.height])
    scale = _WIDEST_SCENE / size.max() if shape is None else _WIDEST_FACE / np.ptp(shape, axis=0).max()
    pixels = picture.scaled(min(float(scale), 1))
    return Portrait(Pyramid(pixels), ((points + 0.5) * pixels.shape[::-1] / size - 0.5).astype(np.float32))


def find_face(finder: Finder, picture: Pyramid, shape: Array | None, cropped: bool) -> Starts:
    """The one under the landmarks, or else the largest. There may be none."""
    starts = finder.find(picture, Options(cropped=cropped))
    if shape is None or not len(starts.shapes):
        return starts.first(1)
    boxes, marked = finder.boxes(starts.shapes), bounding_boxes(shape[None])
    under = intersections(boxes, marked)[:, 0] > 0.5 * np.minimum(boxes[:, 2:].prod(1), marked[0, 2:].prod())
    return starts.select(np.flatnonzero(under)[np.argsort(-overlaps(boxes[under], marked)[:, 0])[:1]])


def start_on(finder: Finder, portrait: Portrait, cropped: bool) -> tuple[Starts, bool]:
    """The start on a marked face, and whether it was found by the detector. If not, it comes from the landmarks' box."""
    starts = find_face(finder, *portrait, cropped)
    if len(starts.shapes):
        return starts, True
    return finder.in_box(portrait.picture, bounding_boxes(portrait.shape[None])), False


def shape_error(start: StartShape, shape: Array, truth: Array) -> Array:
    """In percent of the eye distance: the true one if the scheme tells it, or else the usual one at that size."""
    eyes = eye_distance(start.scheme.ibug(truth)) if start.scheme.known else _EYE_SHARE * frame_side(start.align(truth))
    return 100 * np.linalg.norm(shape - truth, axis=-1).mean(-1) / eyes
