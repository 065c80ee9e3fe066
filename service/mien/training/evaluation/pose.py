"""Head angles. Sets differ on where level is, so pitch is measured once each set's median offset is removed."""

from typing import Any

import numpy as np

from mien.classifiers.labels import PITCH_EDGES, YAW_EDGES
from mien.kernels.boxes import face_boxes
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, face_at, mean, share
from mien.training.presence import FALSE_OVERLAP


def everyday(run: Evaluation) -> Figures:
    pairs = run.largest("genki")
    found = [(sample.face, face.pose) for sample, face in pairs if face]
    right = [_classes(labels["yaw"], labels["pitch"]) == _classes(pose.yaw, pose.pitch) for labels, pose in found]
    gap = run.calibration_error("genki: pose", [pose.probability for _, pose in found], right)
    figures = _angle_figures(run, "genki", pairs, "yaw", "pitch", "roll")
    return figures | {"pose_class": share(right), "pose_calibration_error": gap}


def wide(run: Evaluation) -> Figures:
    pairs = run.largest("pointing04", lambda labels: abs(labels["yaw"]) <= 45 and abs(labels["pitch"]) <= 30)
    return _angle_figures(run, "pointing04", pairs, "yaw", "pitch")


def extreme(run: Evaluation) -> Figures:
    """`aflw2000` composes its angles in another order, so only its yaw compares."""
    pairs = [
        (sample, face_at(faces, face_boxes(sample.landmarks[None])[0], FALSE_OVERLAP))
        for sample, faces in run.analysed("aflw2000")
    ]
    yaws = [(sample.face["yaw"], face.pose.yaw) for sample, face in pairs if face]
    overshoot = mean((said - truth) * np.sign(truth) for truth, said in yaws if abs(truth) > 60)
    return _angle_figures(run, "aflw2000", pairs, "yaw") | {"overshoot_past_60": overshoot}


def sides(run: Evaluation) -> Figures:
    """How often a turned portrait is found and its label names the right side."""
    pairs = run.largest("london")
    figures = {}
    for view in "3quarter", "profile":
        turned = [
            ("left" if "left" in s.face["view"] else "right", face) for s, face in pairs if view in s.face["view"]
        ]
        figures[f"{view}_side"] = share(bool(face) and side in face.pose.label for side, face in turned)
        figures[f"{view}_confidence"] = mean(face.confidence for _, face in turned if face)
    return figures


def _angle_figures(run: Evaluation, name: str, pairs: list[tuple[Sample, Any]], *angles: str) -> Figures:
    figures = {"found": share(face is not None for _, face in pairs)}
    for angle in angles:
        misses = np.array([getattr(face.pose, angle) - sample.face[angle] for sample, face in pairs if face] or [0.0])
        if angle == "pitch":
            figures["pitch_offset"] = offset = float(np.median(misses))
            misses -= offset
        figures[f"{angle}_error"] = mean(abs(misses))
        run.report.curve(f"{name}: {angle} error, degrees", abs(misses), 20)
    return figures


def _classes(yaw: float, pitch: float) -> tuple[int, int]:
    return int(np.digitize(yaw, YAW_EDGES)), int(np.digitize(pitch, PITCH_EDGES))
