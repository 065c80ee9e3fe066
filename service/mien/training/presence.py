"""Learns which detections to believe, from what the detector and the start network say of each."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.detection.detector import Detector, default_min_face
from mien.geometry import Array, overlaps
from mien.kernels.boxes import detection_affines, face_boxes
from mien.pipeline.finder import presence_evidence
from mien.training.data import Sample
from mien.training.progress import progress
from mien.training.settings import PRESENCE

# A box that overlaps a labelled one this much has found it; one that overlaps none this much is false.
FOUND_OVERLAP, FALSE_OVERLAP = 0.5, 0.3


def train_presence(bundle: Bundle, scenes: list[Sample]) -> dict[str, Array]:
    """The scenes must be new to both networks. Each is scanned at several scales, for more examples."""
    detector, start = Detector(bundle.network("detector")), StartShape(bundle)
    evidence, real, false = [], [], []
    for scene in progress(scenes, "Weighing detections"):
        for zoom in PRESENCE.zooms:
            found = detector.detect(scene.picture, zoom * default_min_face(scene.picture.width, scene.picture.height))
            starts = start(scene.picture, detection_affines(found))
            overlap = overlaps(face_boxes(starts.shapes), scene.boxes)
            evidence.append(presence_evidence(found, starts))
            real.append(overlap[:, scene.clear].max(1, initial=0) >= FOUND_OVERLAP)
            false.append(overlap.max(1, initial=0) < FALSE_OVERLAP)
    rows, is_real, is_false = (np.concatenate(part) for part in (evidence, real, false))
    (weights,) = LogisticRegression().fit(rows[is_real | is_false], is_real[is_real | is_false]).coef_
    false_scores = np.sort(rows[is_false] @ weights)[::-1]
    allowed = min(round(PRESENCE.false_per_scene * len(scenes) * len(PRESENCE.zooms)), len(false_scores) - 1)
    return {"weights": weights, "threshold": false_scores[allowed]}
