"""Measures the whole pipeline, as a caller meets it, on a split of the labelled sets. Shares are percentages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mien.aam.fitter import Fitter
from mien.analysis.analyzer import Analyzer
from mien.classifiers.labels import AGE_BANDS, EXPRESSIONS
from mien.geometry import Array, overlaps
from mien.kernels.boxes import face_boxes
from mien.kernels.svm import Svm
from mien.landmarks import landmark_error
from mien.options import ATTRIBUTES
from mien.results import Face
from mien.training.classifiers import THESIS
from mien.training.confidence import GOOD_FIT, random_box
from mien.training.data import Data, Sample, Split
from mien.training.presence import FALSE_OVERLAP, FOUND_OVERLAP
from mien.training.progress import progress

Figures = dict[str, Any]

_CLEAR_WIDTH = 40


class Evaluation:
    def __init__(self, analyzer: Analyzer, data: Data, split: Split) -> None:
        self._analyzer, self._data, self._split = analyzer, data, split

    def run(self) -> dict[str, Figures]:
        sets: dict[str, Callable[[], Figures]] = {
            "300w": lambda: self.landmarks("300w"),
            "wflw": lambda: self.landmarks("wflw"),
            "wider": self.detection,
            "empty": self.non_faces,
            "fairface": lambda: self._with_thesis_features(self.gender_and_age, "gender", "age_error_years"),
            "ferplus": lambda: self._with_thesis_features(self.expression, "expression"),
            "genki": self.smile_and_pose,
            "london": self.portraits,
            "pointing04": self.wide_poses,
        }
        return {
            name: {key: round(float(value), 3) for key, value in measure().items()} for name, measure in sets.items()
        }

    def landmarks(self, name: str) -> Figures:
        errors, _ = self._landmark_errors(name)
        model = self._analyzer.model
        with _replaced(model, "fitter", Fitter(model.bundle, model.backend, searching=False)):
            unsearched, _ = self._landmark_errors(name)
        return {
            "found": _share(np.isfinite(errors)),
            "error": np.nanmean(errors),
            "error_without_search": np.nanmean(unsearched),
            f"within_{GOOD_FIT}": _share(errors <= GOOD_FIT),
        }

    def detection(self) -> Figures:
        found, false = [], []
        for scene, faces in self._analysed("wider"):
            overlap = overlaps(_boxes(faces), scene.boxes)
            found += list(overlap.max(0, initial=0)[scene.clear & (scene.boxes[:, 2] >= _CLEAR_WIDTH)] >= FOUND_OVERLAP)
            false.append((overlap.max(1, initial=0) < FALSE_OVERLAP).sum())
        return {"found": _share(found), "false_per_100_scenes": 100 * np.mean(false)}

    def non_faces(self) -> Figures:
        """How often a real face's fit scores above one forced on a scene with no face."""
        rng, scenes, (_, real) = np.random.default_rng(0), self._analysed("empty"), self._landmark_errors("300w")
        boxes = [(scene, random_box(rng, scene.picture)) for scene, _ in scenes for _ in range(5)]
        forced = [self._analyzer.analyze(scene.encoded, box=box).faces[0] for scene, box in boxes]
        figures = {"false_per_100_scenes": 100 * np.mean([len(faces) for _, faces in scenes])}
        for name in "texture_similarity", "confidence":
            figures[f"{name}_ranks_faces_higher"] = _share(
                getattr(a, name) > getattr(b, name) for a in real for b in forced
            )
        return figures

    def gender_and_age(self) -> Figures:
        pairs = self._largest("fairface")
        gender = np.array([face.gender.label == sample.face["gender"] for sample, face in pairs])
        groups = np.array([sample.face["group"] for sample, _ in pairs])
        band = [AGE_BANDS[face.age.label][0] <= sample.years <= AGE_BANDS[face.age.label][1] for sample, face in pairs]
        return {
            "gender": _share(gender),
            "gender_worst_group": min(_share(gender[groups == group]) for group in set(groups)),
            "gender_calibration_error": _calibration_error([face.gender.probability for _, face in pairs], gender),
            "age_error_years": np.mean([abs(face.age.years - sample.years) for sample, face in pairs]),
            "age_class": _share(band),
            "age_calibration_error": _calibration_error([face.age.probability for _, face in pairs], band),
        }

    def expression(self) -> Figures:
        pairs = self._largest("ferplus")
        truths = np.array([sample.face["expression"] for sample, _ in pairs])
        right = truths == [face.expression.label for _, face in pairs]
        return {
            "expression": _share(right),
            "expression_mean_of_classes": np.mean(
                [_share(right[truths == name]) for name in EXPRESSIONS if name in truths]
            ),
            "expression_calibration_error": _calibration_error(
                [face.expression.probability for _, face in pairs], right
            ),
        }

    def smile_and_pose(self) -> Figures:
        pairs = self._largest("genki")
        smile = [
            face is not None and (face.expression.label == "smile") == sample.face["smile"] for sample, face in pairs
        ]
        return {"smile": _share(smile), **_pose_figures(pairs, "yaw", "pitch", "roll")}

    def portraits(self) -> Figures:
        pairs = self._largest("london", lambda labels: labels["view"] == "front")
        neutral = [face for sample, face in pairs if sample.face["expression"] == "neutral"]
        return {
            "gender": _share(face is not None and face.gender.label == sample.face["gender"] for sample, face in pairs),
            "neutral_called_neutral": _share(
                face is not None and face.expression.label == "neutral" for face in neutral
            ),
        }

    def wide_poses(self) -> Figures:
        pairs = self._largest("pointing04", lambda labels: abs(labels["yaw"]) <= 45 and abs(labels["pitch"]) <= 30)
        return _pose_figures(pairs, "yaw", "pitch")

    def _with_thesis_features(self, measure: Callable[[], Figures], *keys: str) -> Figures:
        model = self._analyzer.model
        svms = model.classifiers.svms | {
            name: model.backend.svm(Svm(**model.bundle.arrays(THESIS + name))) for name in ATTRIBUTES
        }
        with _replaced(model.classifiers, "svms", svms):
            thesis = measure()
        return measure() | {f"{key}_thesis_features": thesis[key] for key in keys}

    def _landmark_errors(self, name: str) -> tuple[Array, list[Face]]:
        """Each labelled face's error, or NaN if it was missed; and the faces that were found."""
        errors, found = [], []
        for sample, faces in self._analysed(name):
            overlap = overlaps(_boxes(faces), face_boxes(sample.landmarks[None]))[:, 0]
            if overlap.max(initial=0) < FALSE_OVERLAP:
                errors.append(np.nan)
            else:
                found.append(faces[overlap.argmax()])
                errors.append(float(landmark_error(found[-1].landmarks, sample.landmarks)))
        return np.array(errors), found

    def _largest(self, name: str, wanted: Callable[[dict[str, Any]], bool] = bool) -> list[tuple[Any, Any]]:
        return [(sample, faces[0] if faces else None) for sample, faces in self._analysed(name) if wanted(sample.face)]

    def _analysed(self, name: str) -> list[tuple[Sample, list[Any]]]:
        samples = progress(self._data.load(self._split, name), name)
        return [(sample, self._analyzer.analyze(sample.encoded, cropped=sample.is_crop).faces) for sample in samples]


def _pose_figures(pairs: list[tuple[Sample, Face | None]], *angles: str) -> Figures:
    found = [(sample, face.pose) for sample, face in pairs if face]
    errors = {f"{a}_error": np.mean([abs(getattr(pose, a) - sample.face[a]) for sample, pose in found]) for a in angles}
    return {"found": 100 * len(found) / max(len(pairs), 1), **errors}


def _boxes(faces: list[Face]) -> Array:
    return np.array([face.box for face in faces]).reshape(-1, 4)


def _share(outcomes: Iterable[Any]) -> float:
    return 100 * float(np.mean(list(outcomes)))


def _calibration_error(probabilities: Sequence[float], right: Sequence[bool] | Array) -> float:
    """The mean gap between stated probability and share right, over ten equal ranges of probability."""
    gaps = np.bincount(np.minimum(np.multiply(probabilities, 10).astype(int), 9), np.subtract(probabilities, right))
    return 100 * float(np.abs(gaps).sum()) / len(probabilities)


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
