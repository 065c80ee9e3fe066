"""Are the faces found, do the landmarks sit on them, and does `confidence` say so?"""

from collections.abc import Iterable
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from mien.aam.fitter import without_search
from mien.geometry import Array, apply, invert, overlaps, square_affine
from mien.kernels.boxes import face_boxes
from mien.landmarks import landmark_error
from mien.training.confidence import GOOD_FIT, random_box
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, boxes_of, face_at, mean, ranked_higher, share
from mien.training.evaluation.report import Case
from mien.training.presence import FALSE_OVERLAP, FOUND_OVERLAP

_CLEAR_WIDTH = 40
_ROLL = 45


class Match(NamedTuple):
    face: Any  # None if it was missed
    error: float  # and then infinite


def landmarks(run: Evaluation, name: str) -> Figures:
    model = run.analyzer.model
    samples = run.data.load(run.split, name)
    matches = _matches(run, name)
    with patch.object(model, "fitter", model.fitter.using(without_search)):
        unsearched = _matches(run, name)
    run.report.curve(f"{name}: landmark error, % of the eye distance", [match.error for match in matches], 12)
    cases = [
        Case(sample, face_boxes(sample.landmarks[None])[0], error, f"{error:.1f}", face and face.landmarks)
        for sample, (face, error) in zip(samples, matches, strict=True)
    ]
    run.report.worst(f"{name}: the worst fits", cases)
    return _fit_figures(matches) | {"error_without_search": _fit_figures(unsearched)["error"]}


def rolled(run: Evaluation) -> Figures:
    """`300w`, turned until each face has the steepest roll that is promised, to either side by turns."""
    matches = []
    for index, sample in enumerate(run.data.load(run.split, "300w")):
        x, y = sample.landmarks[45] - sample.landmarks[36]
        side = max(sample.picture.pixels.shape)
        degrees = np.degrees(np.arctan2(y, x)) + _ROLL * (-1) ** index
        affine = square_affine(sample.picture.width / 2, sample.picture.height / 2, side, degrees)
        faces = run.analyzer.analyze(sample.picture.crop(affine, side, fill=128)).faces
        matches.append(_match(faces, (apply(invert(affine), sample.landmarks) + 0.5) * side - 0.5))
    return _fit_figures(matches)


def confidence(run: Evaluation) -> Figures:
    found = [match for name in ("300w", "wflw") for match in _matches(run, name) if match.face]
    stated, good = np.array([match.face.confidence for match in found]), np.array([m.error <= GOOD_FIT for m in found])
    return {
        "auc": ranked_higher(stated[good], stated[~good]) / 100,
        "poor_fits": np.count_nonzero(~good),
        "calibration_error": run.calibration_error("confidence", stated.tolist(), good),
    }


def scenes(run: Evaluation) -> Figures:
    found, misses, false = [], [], []
    for scene, faces in (analysed := run.analysed("wider")):
        overlap = overlaps(boxes_of(faces), scene.boxes)
        targets = scene.clear & (scene.boxes[:, 2] >= _CLEAR_WIDTH)
        hit = overlap.max(0, initial=0) >= FOUND_OVERLAP
        found += list(hit[targets])
        misses += [Case(scene, box, box[2], f"{box[2]:.0f} px") for box in scene.boxes[targets & ~hit]]
        false += _false_cases(scene, (f for f, row in zip(faces, overlap, strict=True) if (row < FALSE_OVERLAP).all()))
    run.report.worst("wider: the largest missed faces", misses)
    run.report.worst("wider: false faces", false)
    return {"found": share(found), "false_per_100_scenes": 100 * len(false) / max(len(analysed), 1)}


def non_faces(run: Evaluation) -> Figures:
    """Also how often a real face's fit scores above one forced on a scene with no face."""
    rng = np.random.default_rng(0)
    analysed = run.analysed("empty")
    real = [match.face for match in _matches(run, "300w") if match.face]
    boxes = [(scene, random_box(rng, scene.picture)) for scene, _ in analysed for _ in range(5)]
    forced = [run.analyzer.analyze(scene.encoded, box=box).faces[0] for scene, box in boxes]
    run.report.worst("empty: false faces", [case for pair in analysed for case in _false_cases(*pair)])
    figures = {"false_per_100_scenes": 100 * mean(len(faces) for _, faces in analysed)}
    for name in "texture_similarity", "confidence":
        scores = ([getattr(face, name) for face in faces] for faces in (real, forced))
        figures[f"{name}_ranks_faces_higher"] = ranked_higher(*scores)
    return figures


def _false_cases(scene: Sample, faces: Iterable[Any]) -> list[Case]:
    return [Case(scene, np.array(face.box), face.confidence, f"{face.confidence:.2f}") for face in faces]


def _fit_figures(matches: list[Match]) -> Figures:
    return {
        "found": share(face is not None for face, _ in matches),
        "error": mean(error for face, error in matches if face),
        f"within_{GOOD_FIT}": share(error <= GOOD_FIT for _, error in matches),
    }


def _matches(run: Evaluation, name: str) -> list[Match]:
    return [_match(faces, sample.landmarks) for sample, faces in run.analysed(name)]


def _match(faces: list[Any], truth: Array) -> Match:
    face = face_at(faces, face_boxes(truth[None].astype(np.float32))[0], FALSE_OVERLAP)
    return Match(face, float(landmark_error(face.landmarks, truth)) if face else np.inf)
