"""Finds and fits a user's faces, and learns the fitter from them by the functions that learn the prebuilt one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter
from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Array, affine_side, bounding_boxes, intersections, overlaps
from mien.imaging.decode import load_picture
from mien.imaging.pyramid import Pyramid
from mien.kernels.fit import Embedder
from mien.kernels.gradients import POINT_FEATURES
from mien.kernels.search import Search
from mien.kernels.svm import Svm
from mien.landmarks import eye_distance
from mien.pipeline.finder import Finder
from mien.pipeline.options import Options
from mien.training.confidence import judge, try_starts
from mien.training.embedding import discriminate, view_histograms
from mien.training.own.transfer import mirror_order
from mien.training.portraits import Portrait
from mien.training.progress import progress
from mien.training.ridge import spread_points, train_ridge
from mien.training.runner import Parts
from mien.training.search import appearance_parts, train_predictor
from mien.training.settings import OWN_LIMITS, AppearanceSettings
from mien.training.svm import linear_probability
from mien.training.views import make_views

_WIDEST_FACE, _WIDEST_SCENE = 256, 1024
# The distance between the outer eye corners, as a share of an affine's side.
_EYE_SHARE = 0.42


def load_portrait(path: Path, shape: Array | None) -> Portrait:
    """No larger than training needs, so that thousands of photos fit in memory. A scene has no points."""
    picture = load_picture(path)
    points = np.empty((0, 2)) if shape is None else shape
    size = np.array([picture.width, picture.height])
    scale = _WIDEST_SCENE / size.max() if shape is None else _WIDEST_FACE / np.ptp(shape, axis=0).max()
    pixels = picture.scaled(min(float(scale), 1))
    return Portrait(Pyramid(pixels), ((points + 0.5) * pixels.shape[::-1] / size - 0.5).astype(np.float32))


def find_face(finder: Finder, picture: Pyramid, shape: Array | None, cropped: bool) -> Faces:
    """The one under the landmarks, or else the largest. There may be none."""
    starts = finder.find(picture, Options(cropped=cropped))
    if shape is None or not len(starts):
        return starts.first(1)
    boxes, marked = finder.boxes(starts.shapes), bounding_boxes(shape[None])
    under = intersections(boxes, marked)[:, 0] > 0.5 * np.minimum(boxes[:, 2:].prod(1), marked[0, 2:].prod())
    return starts[np.flatnonzero(under)[np.argsort(-overlaps(boxes[under], marked)[:, 0])[:1]]]


def start_on(finder: Finder, portrait: Portrait, cropped: bool) -> tuple[Faces, bool]:
    """The start on an annotated face, and whether the detector found it. If not, it comes from the landmarks' box."""
    starts = find_face(finder, *portrait, cropped)
    if len(starts):
        return starts, True
    return finder.in_box(portrait.picture, bounding_boxes(portrait.shape[None])), False


def shape_error(start: StartShape, shape: Array, truth: Array) -> Array:
    """In percent of the eye distance: the true one if the scheme tells it, or else the usual one at that size."""
    eyes = (
        eye_distance(start.scheme.ibug(truth)) if start.scheme.known else _EYE_SHARE * affine_side(start.align(truth))
    )
    return 100 * np.linalg.norm(shape - truth, axis=-1).mean(-1) / eyes


def train_fitter(rng: Generator, bundle: Bundle, portraits: list[Portrait], settings: AppearanceSettings) -> Parts:
    """The parts that move landmarks, and an embedding that says nothing yet."""
    start = StartShape(bundle)
    if (order := mirror_order(start.template)) is not None:
        portraits = portraits + [portrait.mirrored(order) for portrait in portraits]
    copies = min(max(round(OWN_LIMITS.ridge_views / len(portraits)), 1), OWN_LIMITS.ridge_copies)
    points = spread_points(start.template)
    ridge = train_ridge(rng, make_views(rng, start, portraits * copies, 0.5, "Start shapes"), points)
    views = make_views(rng, start, portraits, 0, "Textures")
    parts = appearance_parts(views, ridge, settings)
    few = rng.permutation(len(portraits))[: OWN_LIMITS.predictor]
    predictor = train_predictor(rng, Search.from_arrays(parts["search"]), views.patches[few], views.truths[few])
    blank = Embedder(np.zeros((1, len(points) * POINT_FEATURES), np.int8), np.zeros(1, np.float32))
    return parts | {"ridge": ridge, "predictor": predictor, "signing": blank}


class Measured(NamedTuple):
    start_error: float
    error: float
    detected: bool


def measure(bundle: Bundle, portraits: list[Portrait], cropped: bool) -> Iterator[Measured]:
    finder, fitter = Finder(bundle), Fitter(bundle)
    for portrait in progress(portraits, "Measuring"):
        starts, detected = start_on(finder, portrait, cropped)
        shapes = np.concatenate([starts.shapes, fitter(portrait.picture, starts).shapes])
        start_error, error = shape_error(finder.start, shapes, portrait.shape)
        yield Measured(start_error, error, detected)


def learn_embedding(rng: Generator, bundle: Bundle, portraits: list[Portrait], people: Sequence[str]) -> Embedder:
    faces = portraits[: OWN_LIMITS.embedding]
    made_up = view_histograms(rng, bundle, faces * 3).reshape(3, len(faces), -1)
    rows = defaultdict(list)
    for row, person in enumerate(people[: len(faces)]):
        rows[person].append(row)
    return discriminate(made_up, [np.concatenate(made_up[:, own]) for own in rows.values()])


def learn_confidence(rng: Generator, bundle: Bundle, held_out: list[Portrait], scenes: list[Portrait]) -> Svm:
    """From faces that are new to the bundle. Without scenes, their pictures upside down stand in."""
    finder = Finder(bundle)
    faces = held_out[:: len(held_out) // OWN_LIMITS.confidence + 1]
    scenes = scenes or [Portrait(Pyramid(picture.pixels[::-1].copy()), shape[:0]) for picture, shape in faces]
    rows, good = judge(Fitter(bundle), try_starts(rng, finder, faces, scenes), partial(shape_error, finder.start))
    # One made-up success keeps the regression defined for a model that never fits well.
    return linear_probability(np.vstack([rows, rows.mean(0)]), np.append(good, True))
