"""The start shape: a small network's answer to "where are the landmarks in this crop?"."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array, apply, box_centres
from mien.imaging.pyramid import Pyramid
from mien.kernels.network import Network
from mien.landmarks import face_boxes

CROP = 64


class Start(NamedTuple):
    shapes: Array  # (n, points, 2), in image pixels
    face_logits: Array  # (n,): is there a face in the crop?
    log_errors: Array  # (n,): how far off the network expects to be


def box_frames(boxes: Array, template_box: Array) -> Array:
    """The upright frames in which the template, whose own box is given, would fill (n, 4) boxes."""
    sides = np.sqrt(boxes[:, 2] * boxes[:, 3] / (template_box[2] * template_box[3]))
    frames = np.zeros((len(boxes), 2, 3), np.float32)
    frames[:, 0, 0] = frames[:, 1, 1] = sides
    frames[:, :, 2] = box_centres(boxes) - sides[:, None] * box_centres(template_box)
    return frames


class StartShape:
    def __init__(self, model: bytes, template: Array) -> None:
        self._network = Network(model)
        self._template_box = face_boxes(template)

    def frames(self, boxes: Array) -> Array:
        return box_frames(boxes, self._template_box)

    def __call__(self, picture: Pyramid, frames: Array) -> Start:
        (output,) = self._network(picture.crops(frames, CROP))
        return Start(apply(frames, output[:, 2:].reshape(len(frames), -1, 2)), output[:, 0], output[:, 1])
