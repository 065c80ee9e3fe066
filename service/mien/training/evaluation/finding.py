"""Are the faces found, do the landmarks sit on them, and does `confidence` say so?"""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from mien.aam.fitter import without_search
from mien.geometry import Array, apply, invert, overlaps, square_affine
from mien.kernels.boxes import face_boxes
from mien.landmarks import landmark_error
from mien.pipeline.outputs import Result
from mien.training.confidence import GOOD_FIT, random_box
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, boxes_of, face_at, mean, ranked_higher, share
from mien.training.evaluation.report import Case
from mien.training.presence import FALSE_OVERLAP, FOUND_OVERLAP
from mien.training.progress import progress

_CLEAR_WIDTH = 40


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


def rolled(run: Evaluation, degrees: tuple[int, ...]) -> Figures:
    """`300w`, turned until each face has one of these rolls, by turns."""
    matches = []
    for sample, roll in zip(run.data.load(run.split, "300w"), cycle(degrees)):
        x, y = sample.landmarks[45] - sample.landmarks[36]
        side = max(sample.picture.pixels.shape)
        turn = np.degrees(np.arctan2(y, x)) + roll
        affine = square_affine(sample.picture.width / 2, sample.picture.height / 2, side, turn)
        faces = run.analyzer.analyze(sample.picture.crop(affine, side, fill=128)).faces
        matches.append(_match(faces, (apply(invert(affine), sample.landmarks) + 0.5) * side - 0.5))
    return _fit_figures(matches)


def on_plain_background(run: Evaluation, name: str) -> Figures:
    """A set of crops, as photos. Where it has profiles, only those."""
    samples = [sample for sample in run.data.load(run.split, name) if sample.face.get("view") != "frontal"]
    results = run.analyzer.analyze_batch(sample.on_plain_background().encoded for sample in progress(samples, name))
    faces: list[Any] = [result.faces[0] for result in results if isinstance(result, Result) and result.faces]
    return {
        "found": 100 * len(faces) / max(len(samples), 1),
        "median_score": np.median([face.score for face in faces] or 0),
        "sure_of_a_smile": share(face.expression.scores.get("smile", 0) > 0.8 for face in faces),
    }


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


def false_faces(run: Evaluation, name: str) -> Figures:
    analysed = run.analysed(name)
    run.report.worst(f"{name}: false faces", [case for pair in analysed for case in _false_cases(*pair)])
    return {"false_per_100_scenes": 100 * mean(len(faces) for _, faces in analysed)}


def calibration(run: Evaluation) -> Figures:
    """Of `score`, over all that may be a face in `wider` and `things`. `wider`'s hard faces count for neither side."""
    stated, real = [], []
    for scene in progress(run.data.load(run.split, "wider", "things"), "score"):
        faces: list[Any] = run.analyzer.analyze(scene.encoded, min_score=0.01).faces
        for face, row in zip(faces, overlaps(boxes_of(faces), scene.boxes) >= FALSE_OVERLAP, strict=True):
            if row[scene.clear].any() or not row.any():
                stated.append(face.score)
                real.append(row.any())
    return {"calibration_error": run.calibration_error("score", stated, real)}


def non_faces(run: Evaluation) -> Figures:
    """Also how often a real face's fit scores above one forced on a scene with no face."""
    rng = np.random.default_rng(0)
    real = [match.face for match in _matches(run, "300w") if match.face]
    boxes = [(scene, random_box(rng, scene.picture)) for scene in run.data.load(run.split, "empty") for _ in range(5)]
    forced = [run.analyzer.analyze(scene.encoded, box=box).faces[0] for scene, box in boxes]
    figures = false_faces(run, "empty")
    for name in "texture_similarity", "confidence":
        scores = ([getattr(face, name) for face in faces] for faces in (real, forced))
        figures[f"{name}_ranks_faces_higher"] = ranked_higher(*scores)
    return figures


def _false_cases(scene: Sample, faces: Iterable[Any]) -> list[Case]:
    return [Case(scene, np.array(face.box), face.score, f"{face.score:.2f}") for face in faces]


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
