"""Measures the cascades alone, before the start network has checked or moved anything. Shares are percentages."""

import numpy as np

from mien.bundle import Bundle
from mien.detection.detector import default_min_face
from mien.geometry import Array, overlaps
from mien.kernels.boxes import face_boxes
from mien.landmarks import eye_centres
from mien.thesis.cascade import CascadeDetector
from mien.training.data import Data, Sample, Split
from mien.training.presence import FALSE_OVERLAP, FOUND_OVERLAP
from mien.training.progress import progress

# Thesis 3.3.2: an eye is found within 5 pixels, with the face's box scaled to 90 pixels wide.
_FACE_WIDTH, _TOLERANCE = 90, 5


def measure(bundle: Bundle, data: Data, split: Split) -> dict[str, float]:
    """Heads and eyes on `300w`, and false heads on `wider`. Eyes count only in heads that are found."""
    detector = CascadeDetector(bundle)
    portraits = data.load(split, "300w")
    scenes = data.load(split, "wider")
    found = [errors for sample in progress(portraits, "Eyes") if (errors := _eye_errors(detector, sample)) is not None]
    errors = np.concatenate(found) if found else np.array([np.inf])
    false = [
        (overlaps(_heads(detector, scene)[:, :4], scene.boxes).max(1, initial=0) < FALSE_OVERLAP).sum()
        for scene in progress(scenes, "False heads")
    ]
    return {
        "heads_found": 100 * len(found) / max(len(portraits), 1),
        "eyes_within_5_px": 100 * float(np.mean(errors < _TOLERANCE)),
        "eyes_within_2_px": 100 * float(np.mean(errors < 2)),
        "false_per_100_scenes": 100 * float(sum(false)) / max(len(scenes), 1),
    }


def _heads(detector: CascadeDetector, sample: Sample) -> Array:
    return detector.heads(sample.picture, default_min_face(sample.picture.width, sample.picture.height))


def _eye_errors(detector: CascadeDetector, sample: Sample) -> Array | None:
    """Both eyes' errors at the thesis's scale, infinite if they were not found; or None if the head was not."""
    heads, box = _heads(detector, sample), face_boxes(sample.landmarks[None])
    overlap = overlaps(heads[:, :4], box)[:, 0]
    if overlap.max(initial=0) < FOUND_OVERLAP:
        return None
    eyes = detector.eyes(sample.picture, heads[overlap.argmax()])
    if eyes is None:
        return np.full(2, np.inf)
    return np.linalg.norm(eyes - eye_centres(sample.landmarks), axis=1) * _FACE_WIDTH / box[0, 2]
