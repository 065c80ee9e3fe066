"""Calibrates `score`, from what the detector and the start network say of each detection."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.detection.detector import Detector, default_min_face
from mien.geometry import Array, overlaps
from mien.kernels.boxes import detection_affines, face_boxes
from mien.pipeline.presence import evidence
from mien.training.data import Sample
from mien.training.progress import progress
from mien.training.settings import PRESENCE

# A box that overlaps a labelled one this much has found it; one that overlaps none this much is false.
FOUND_OVERLAP, FALSE_OVERLAP = 0.5, 0.3


def train_presence(bundle: Bundle, samples: list[Sample]) -> dict[str, Array]:
    """The pictures must be new to both networks. Each is scanned at several scales, for more examples."""
    detector, start = Detector(bundle.network("detector")), StartShape(bundle)
    rows, truths, weights = [], [], []
    for sample in progress(samples, "Weighing detections"):
        scene = sample.on_plain_background() if sample.is_crop else sample
        for zoom in PRESENCE.zooms:
            found = detector.detect(scene.picture, zoom * default_min_face(scene.picture.width, scene.picture.height))
            starts = start(scene.picture, detection_affines(found))
            overlap = overlaps(face_boxes(starts.shapes), scene.boxes)
            real = overlap[:, scene.clear].max(1, initial=0) >= (FALSE_OVERLAP if sample.is_crop else FOUND_OVERLAP)
            false = (overlap.max(1, initial=0) < FALSE_OVERLAP) & (not sample.is_crop)
            rows.append(evidence(starts, found[:, 4]))
            truths.append(real)
            weights.append(PRESENCE.sets[sample.set] * (real | false))
    logistic = LogisticRegression().fit(*map(np.concatenate, (rows, truths, weights)))
    return {"weights": logistic.coef_[0], "threshold": -logistic.intercept_}
