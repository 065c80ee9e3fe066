"""Eyes, gaze and blendshapes."""

from typing import Any

import numpy as np

from mien.aam.blendshapes import FROM_RIG
from mien.geometry import Array, bounding_boxes
from mien.kernels.eyes import EYE_POINTS
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, face_at, mean, ranked_higher, share
from mien.training.eye_labels import WFLW_EYES, WFLW_PUPILS
from mien.training.presence import FALSE_OVERLAP

_FIELDS = "box,landmarks,pose,gaze,blendshapes"
_TELLS = {"smile": "mouthSmile", "surprise": "jawOpen", "anger": "browDown", "sadness": "mouthFrown"}


def irises(run: Evaluation) -> Figures:
    """An offset is an iris's from between its eye's corners: the labelled ones, or our own."""
    errors, offsets, analysed = [], [], run.analysed("pupils", _FIELDS)
    for sample, faces in analysed:
        points = np.array(sample.face["points"])
        face, corners = face_at(faces, bounding_boxes(points), FALSE_OVERLAP), points[WFLW_EYES[:, [0, 3]]]
        across = corners[1, 0] - corners[0, 0]
        for eye, iris in enumerate(face.gaze.irises if face and face.gaze else ()):
            if iris:
                truth, middle = points[WFLW_PUPILS[eye]], corners[eye].mean(0)
                own_middle = face.landmarks[EYE_POINTS[eye, [0, 3]]].mean(0)
                errors.append(100 * np.linalg.norm(iris - truth) / np.linalg.norm(across))
                offsets.append(
                    np.array([truth - middle, iris - middle, iris - own_middle]) @ across / (across @ across)
                )
    _, labelled, own = np.corrcoef(np.transpose(offsets))[0] if len(offsets) > 2 else (0, 0, 0)
    return {
        "eyes_read": 50 * len(errors) / max(len(analysed), 1),
        "median_error": np.median(errors or 0),
        "offset_correlation": labelled,
        "offset_correlation_own_corners": own,
    }


def lids(run: Evaluation) -> Figures:
    """A face whose eyes cannot be read counts as wrong."""
    shut, opened = ([_openness(face) for _, face in run.largest(name, fields=_FIELDS)] for name in ("shut", "lfw"))
    return {
        "shut_called_shut": share(each < 0.5 for each in shut),
        "lfw_called_open": share(each >= 0.5 for each in opened),
        "unread": share(np.isnan(shut + opened)),
    }


def gaze(run: Evaluation) -> Figures:
    """`london`'s fronts look at the camera."""
    pairs = run.largest("london", lambda labels: labels["view"] == "front", _FIELDS)
    angles = [face.gaze[:2] for _, face in pairs if face and face.gaze and face.gaze.yaw is not None]
    yaw, pitch = np.abs(angles or [(0, 0)]).mean(0)
    return {"read": 100 * len(angles) / max(len(pairs), 1), "yaw_from_zero": yaw, "pitch_from_zero": pitch}


def blendshapes(run: Evaluation) -> Figures:
    """The area under the ROC curve of the shape that tells each expression, against all other faces or the neutral."""
    figures, against_neutral = {}, []
    for name in "ferplus", "ferplus-mixed":
        pairs = run.largest(name, fields=_FIELDS)
        truths = np.array([sample.expression for sample, _ in pairs])
        for label, shape in _TELLS.items():
            amounts = np.array([mean(v for key, v in face.blendshapes.items() if shape in key) for _, face in pairs])
            figures[f"{name}: {shape}"] = ranked_higher(amounts[truths == label], amounts[truths != label]) / 100
            against_neutral.append(ranked_higher(amounts[truths == label], amounts[truths == "neutral"]) / 100)
    means = {"auc": mean(figures.values()), "auc_against_neutral": mean(against_neutral)}
    return means | figures | {"moved_by_turning": _turning(run)}


def _turning(run: Evaluation) -> float:
    """The mean change of the shape that changes most, as `pointing04`'s people turn by 30°. Their eyes really move."""
    pairs = run.largest("pointing04", lambda labels: labels["pitch"] == 0 and abs(labels["yaw"]) in (0, 30), _FIELDS)
    amounts = {_place(sample): _amounts(face) for sample, face in pairs if face}
    changes = [abs(each - amounts[take, 0]) for (take, yaw), each in amounts.items() if yaw and (take, 0) in amounts]
    return np.mean(changes, 0).max() if changes else 0


def _place(sample: Sample) -> tuple[str, float]:
    """Each person was photographed twice, and a file's name begins with the person and the take."""
    return sample.name[: len("pointing04/person011")], sample.face["yaw"]


def _amounts(face: Any) -> Array:
    return np.array([face.blendshapes[name] for name in FROM_RIG])


def _openness(face: Any) -> float:
    return max(each for each in face.gaze.open if each is not None) if face and face.gaze else np.nan
