"""Background that looks like a face: what the start network learns most from."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from mien.detection.detector import Detector
from mien.geometry import Array, intersections
from mien.kernels.boxes import detection_frames
from mien.training.data import Sample
from mien.training.progress import progress

# Far below the detector's threshold in use, since it knows these scenes.
_LEAST_LOGIT = -3.5
_MOST_PER_SCAN = 25
_MIN_FACES = 11, 15, 20, 27


def mine_false_alarms(detector: Detector, samples: Sequence[Sample], scenes: Array) -> tuple[Array, Array]:
    """The sample that each false alarm is in, and its affine. Only the samples that `scenes` index are searched."""
    jobs = (delayed(_false_affines)(detector, samples[scene]) for scene in progress(scenes.tolist(), "False alarms"))
    affines = Parallel(-1, prefer="threads")(jobs)
    return np.repeat(scenes, [len(found) for found in affines]), np.concatenate(affines)


def _false_affines(detector: Detector, scene: Sample) -> Array:
    found = np.concatenate([detector.scan(scene.picture, size, _LEAST_LOGIT)[:_MOST_PER_SCAN] for size in _MIN_FACES])
    return faceless_affines(found, scene)


def faceless_affines(found: Array, scene: Sample) -> Array:
    """The affines of those detections that are not on one of a scene's faces."""
    area, areas = found[:, 2:4].prod(1, keepdims=True), scene.boxes[:, 2:].prod(1)
    shared = intersections(found[:, :4], scene.boxes)
    on_face = (shared > 0.25 * np.minimum(area, areas)) & (areas > area / 12) & (areas < area * 8)
    return detection_frames(found[~on_face.any(1) & (found[:, 2] >= 14)])
