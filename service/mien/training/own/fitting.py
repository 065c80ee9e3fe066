"""The fitter's parts, learned from a user's landmarks by the functions that learn the prebuilt ones."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter
from mien.aam.start import StartShape
from mien.analysis.finder import Finder
from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.fit import Signing
from mien.kernels.gradients import POINT_FEATURES, Ridge
from mien.kernels.svm import Svm
from mien.training.appearance import AppearanceSettings, train_appearance
from mien.training.confidence import judge, try_starts
from mien.training.embedding import discriminate, view_histograms
from mien.training.own.faces import shape_error, start_on
from mien.training.own.scheme import mirror_order
from mien.training.portraits import Portrait
from mien.training.predictor import train_predictor
from mien.training.progress import progress
from mien.training.ridge import spread_points, train_ridge
from mien.training.search import plan_search
from mien.training.svm import linear_probability
from mien.training.views import make_views

# The ridge stages see each face several times, augmented anew: up to so many views in all, and of one face.
_RIDGE_VIEWS, _MOST_COPIES = 4000, 12
_PREDICTOR_FACES, _SIGNING_FACES, _CONFIDENCE_FACES = 300, 2000, 200


def train_fitter(rng: Generator, bundle: Bundle, portraits: list[Portrait], settings: AppearanceSettings) -> None:
    """Writes the parts that move landmarks, and a signature that says nothing yet."""
    start = StartShape(bundle)
    if (order := mirror_order(start.template)) is not None:
        portraits = portraits + [portrait.mirrored(order) for portrait in portraits]
    copies = min(max(round(_RIDGE_VIEWS / len(portraits)), 1), _MOST_COPIES)
    points = spread_points(start.template)
    ridge = train_ridge(rng, make_views(rng, start, portraits * copies, 0.5, "Start shapes"), points)
    views = make_views(rng, start, portraits, 0, "Textures")
    model, triangles = train_appearance(views.patches, views.truths, settings)
    search, few = plan_search(model, ridge, views), rng.permutation(len(portraits))[:_PREDICTOR_FACES]
    parts = {
        "ridge": ridge._asdict(),
        "appearance": model._asdict(),
        "mesh": {"triangles": triangles},
        "search": search._asdict(),
        "predictor": train_predictor(rng, search, views.patches[few], views.truths[few])._asdict(),
        "signing": Signing(np.zeros((1, len(points) * POINT_FEATURES), np.int8), np.zeros(1, np.float32))._asdict(),
    }
    for name, arrays in parts.items():
        bundle.save_arrays(name, arrays)


def measure(bundle: Bundle, portraits: list[Portrait], cropped: bool) -> Array:
    """For each face: the error of its start, that of its fit, and whether it was found by the detector."""
    finder, fitter, rows = Finder(bundle), Fitter(bundle), []
    for portrait in progress(portraits, "Measuring"):
        starts, found = start_on(finder, portrait, cropped)
        shapes = np.concatenate([starts.shapes, fitter(portrait.picture, starts).shapes])
        rows.append([*shape_error(finder.start, shapes, portrait.shape), found])
    return np.array(rows)


def learn_embedding(rng: Generator, bundle: Bundle, portraits: list[Portrait], people: Sequence[str]) -> Signing:
    start, ridge = StartShape(bundle), Ridge(**bundle.arrays("ridge"))
    faces = portraits[:_SIGNING_FACES]
    made_up = view_histograms(rng, start, ridge, faces * 3).reshape(3, len(faces), -1)
    rows = defaultdict(list)
    for row, person in enumerate(people[: len(faces)]):
        rows[person].append(row)
    return discriminate(made_up, [np.concatenate(made_up[:, own]) for own in rows.values()])


def learn_confidence(rng: Generator, bundle: Bundle, held_out: list[Portrait], scenes: list[Portrait]) -> Svm:
    """From faces that are new to the bundle. Without scenes, their pictures upside down stand in."""
    finder, faces = Finder(bundle), held_out[:: len(held_out) // _CONFIDENCE_FACES + 1]
    scenes = scenes or [Portrait(Pyramid(picture.pixels[::-1].copy()), shape[:0]) for picture, shape in faces]
    rows, good = judge(Fitter(bundle), try_starts(rng, finder, faces, scenes), partial(shape_error, finder.start))
    # One made-up success keeps the regression defined for a model that never fits well.
    return linear_probability(np.vstack([rows, rows.mean(0)]), np.append(good, True))
