"""Background that looks like a face: what the networks learn most from."""

from typing import NamedTuple

import numpy as np

from mien.detection.detector import Detector
from mien.geometry import Array, intersections
from mien.training.data import Sample
from mien.training.progress import progress


class FalseAlarm(NamedTuple):
    scene: Sample
    box: Array
    min_face: float  # with which the detector saw it


def mine_false_alarms(detector: Detector, scenes: list[Sample], least_logit: float) -> list[FalseAlarm]:
    return [
        FalseAlarm(scene, box, min_face)
        for scene in progress(scenes, "Mining false alarms")
        for min_face in (16, 26)
        for box in detector.detect(scene.picture, min_face, least_logit)[:20, :4]
        if box[2] >= 16 and faceless(scene, box)
    ]


def faceless(scene: Sample, box: Array) -> bool:
    """No labelled face of a comparable size lies in the box."""
    area, areas = box[2] * box[3], scene.boxes[:, 2:].prod(1)
    shared = intersections(box[None], scene.boxes)[0]
    return not ((shared > 0.25 * np.minimum(area, areas)) & (areas > area / 12) & (areas < area * 8)).any()
