"""The thesis's pose classes (6.6) on `pointing04`. Rates are percentages, and a face that is not found is wrong."""

from typing import NamedTuple

import numpy as np
from footage import DATA
from mien import Analyzer
from mien.aam.synthesis import synthesise
from mien.geometry import Aligner, Array, apply
from mien.kernels.affines import into_patch
from mien.kernels.appearance import MOST_DEVIATIONS, encode, pack
from mien.kernels.fit import PATCH
from mien.kernels.svm import decide
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.appearance import train_appearance
from mien.training.data import Sample, Split
from mien.training.svm import Recipe, train_classifier

PROBLEMS = "15 classes", "5 horizontal", "3 vertical", "Left / centre / right", "Side"
YAW_STEP, WIDEST_YAW = 15, 30


class View(NamedTuple):
    patch: Array
    shape: Array  # flat, in the patch


class MirroredModel:
    """An appearance model of heads that face the camera or the left, and an SVM for their nine poses (6.6.2.3)."""

    def __init__(self, views: list[View], poses: Array) -> None:
        patches, shapes = map(np.stack, zip(*views, strict=True))
        self._appearance, _ = train_appearance(patches, shapes)
        self._poses, classes = np.unique(poses, axis=0, return_inverse=True)
        features = np.stack([self._fit(view)[0] for view in views])
        recipe = Recipe([(features.shape[1], 0.1)], cost=3, vectors=128)
        self._svm = train_classifier(np.random.default_rng(0), recipe, features, classes.ravel())

    def __call__(self, view: View, mirrored: View) -> tuple[float, float, int]:
        """Yaw, pitch, and the side that was chosen first: −1 for the left."""
        (coefficients, similarity), (others, other_similarity) = self._fit(view), self._fit(mirrored)
        side = -1 if similarity >= other_similarity else 1
        yaw, pitch = self._poses[decide(self._svm, (coefficients if side < 0 else others)[None]).argmax()]
        return -side * yaw, pitch, side

    def _fit(self, view: View) -> tuple[Array, float]:
        """The similarity is taken under the model's own shape, which cannot follow a head that turns right."""
        quads = pack(view.patch)
        coefficients, _ = encode(self._appearance, quads, view.shape)
        own = synthesise(self._appearance, coefficients.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))[0].reshape(-1, 2)
        placed = apply(Aligner(own)(view.shape.reshape(-1, 2)), own).astype(np.float32)
        return coefficients, encode(self._appearance, quads, placed.ravel())[1]


def pose_rates(analyzer: Analyzer, pitch: int, split: Split = "test") -> tuple[int, dict[str, list[float]]]:
    """The number of pictures, and each system's rate on each of `PROBLEMS`, with pitches of 0 and ±`pitch`."""
    model = analyzer.model
    both = [each for sample in _samples("train", pitch) for each in (sample, sample.mirrored())]
    learned = [(view, _pose(sample)) for sample in both if sample.face["yaw"] <= 0 and (view := _view(model, sample))]
    mirrored_model = MirroredModel([view for view, _ in learned], np.array([pose for _, pose in learned]))

    samples, steps = _samples(split, pitch), np.array([YAW_STEP, pitch])
    by_mirror, by_angles = np.full((2, len(samples), 3), np.nan)
    for index, sample in enumerate(samples):
        view, mirrored = _view(model, sample), _view(model, sample.mirrored())
        for face in analyzer.analyze(sample.encoded).faces[:1]:
            angles = np.array([face.pose.yaw, face.pose.pitch])
            nearest = np.clip(np.round(angles / steps) * steps, (-WIDEST_YAW, -pitch), (WIDEST_YAW, pitch))
            by_angles[index] = *nearest, np.sign(angles[0])
        if view and mirrored:
            by_mirror[index] = mirrored_model(view, mirrored)
    truths = np.array([_pose(sample) for sample in samples])
    return len(samples), {"mirrored model": _rates(by_mirror, truths), "default's angles": _rates(by_angles, truths)}


def _samples(split: Split, pitch: int) -> list[Sample]:
    samples = DATA.load(split, "pointing04")
    return [s for s in samples if abs(s.face["yaw"]) <= WIDEST_YAW and abs(s.face["pitch"]) in (0, pitch)]


def _pose(sample: Sample) -> tuple[int, int]:
    return sample.face["yaw"], sample.face["pitch"]


def _view(model: Model, sample: Sample) -> View | None:
    starts = model.finder.find(sample.picture, Options()).first(1)
    if not len(starts.shapes):
        return None
    fits, frame = model.fitter(sample.picture, starts), starts.affines[0]
    return View(sample.picture.crop(frame, PATCH), into_patch(frame, fits.shapes[0], PATCH))


def _rates(answers: Array, truths: Array) -> list[float]:
    right, sides = answers[:, :2] == truths, np.sign(truths[:, 0])
    outcomes = right.all(1), *right.T, np.sign(answers[:, 0]) == sides, (answers[:, 2] == sides)[sides != 0]
    return [100 * outcome.mean() for outcome in outcomes]
