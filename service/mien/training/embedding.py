"""Learns the signature by which a stream tells people apart: a discriminant analysis of gradient histograms."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.random import Generator

from mien.aam.start import StartShape
from mien.analysis.finder import Finder
from mien.geometry import Array
from mien.kernels.fit import Signing
from mien.kernels.gradients import Ridge, orientation_maps, point_features, regress
from mien.training.appearance import principal_components
from mien.training.data import Data
from mien.training.located import locate
from mien.training.portraits import Portrait, repose
from mien.training.views import make_views

_COMPONENTS, _LENGTH = 500, 96
_REAL_SHARE, _SHRINKAGE = 0.55, 0.05


def train_embedding(rng: Generator, data: Data, finder: Finder, ridge: Ridge, portraits: list[Portrait]) -> Signing:
    """Many people seen in made-up poses show who differs how; a few in real ones show what really changes."""
    histograms = partial(view_histograms, rng, finder.start, ridge)
    made_up = histograms(portraits * 2 + repose(rng, data, portraits, 2)).reshape(4, len(portraits), -1)
    people = defaultdict(list)
    for sample, starts in locate(
        finder, [s for s in data.load("train", "london", "orl", "pointing04") if _in_view(s.face)]
    ):
        people[sample.name.split("/")[0], sample.face["person"]].append(Portrait(sample.picture, starts.shapes[0]))
    seen = histograms([face for faces in people.values() for face in faces * 3])
    real = np.split(seen, np.cumsum([3 * len(faces) for faces in people.values()])[:-1])
    return discriminate(made_up, real)


def view_histograms(rng: Generator, start: StartShape, ridge: Ridge, faces: list[Portrait]) -> Array:
    rows = []
    for patch, shape, _ in zip(*make_views(rng, start, faces, 0.5, "Views of people"), strict=True):
        maps = orientation_maps(patch)
        regress(ridge, maps, shape)
        rows.append(point_features(maps, shape, ridge.points, ridge.spacings[0]))
    return np.stack(rows)


def discriminate(made_up: Array, real: list[Array]) -> Signing:
    """From (views, faces, features) histograms of single pictures, and those of each person's several pictures."""
    everything = made_up.reshape(-1, made_up.shape[-1])
    mean = everything.mean(0)
    basis, _ = principal_components(everything - mean, _COMPONENTS)
    made_up_changes = (made_up - made_up.mean(0)).reshape(everything.shape) @ basis.T
    real_changes = np.concatenate([views - views.mean(0) for views in real]) @ basis.T
    within = (1 - _REAL_SHARE) * np.cov(made_up_changes.T) + _REAL_SHARE * np.cov(real_changes.T)
    within += _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    values, vectors = np.linalg.eigh(within)
    whitening = (vectors / np.sqrt(values)).T @ basis
    telling, spread = principal_components((made_up.mean(0) - mean) @ whitening.T, min(_LENGTH, made_up.shape[1] - 1))
    # Evening out the spread keeps a few traits, such as a beard, from deciding alone.
    weights = (telling / np.sqrt(spread)[:, None] @ whitening).astype(np.float32)
    weights = (weights * (127 / np.abs(weights).max())).round()
    return Signing(weights.astype(np.int8), -weights @ mean)


def _in_view(face: dict) -> bool:
    return "profile" not in face.get("view", "") and abs(face.get("yaw", 0)) <= 45 and abs(face.get("pitch", 0)) <= 30
