"""Finds the centre of the eyeball, from studio portraits of people who look where their heads point."""

import numpy as np

from mien.aam.eyes import CROP
from mien.geometry import Array
from mien.kernels.eyes import EYE_VIEW, OPEN, RADIUS, VISIBLE, eye_affines, iris_offset
from mien.pipeline.model import Model
from mien.training.data import Data
from mien.training.examples import locate


def locate_eyeball(data: Data, model: Model) -> Array:
    """As `read_eyes` takes it. The fronts say how far in and down it lies, and the three-quarter views how far back."""
    network, rows, offsets = model.backend.network(model.bundle.network("eyes")), list[list[float]](), list[float]()
    samples = [sample for sample in data.load("train", "london") if "profile" not in sample.face["view"]]
    for sample, starts in locate(model.finder, samples):
        face = model.fit(sample.picture, starts)
        (outputs,) = network(sample.picture.crops(eye_affines(face.affines, face.shapes, EYE_VIEW), CROP))
        (yaw, pitch, _), turned = np.radians(face.angles[0]), sample.face["view"] != "front"
        for side, output in zip((1, -1), outputs, strict=True):
            if output[VISIBLE] > 0 and output[OPEN] > 0:
                ahead = side * np.sin(yaw) * np.cos(pitch)
                rows += [np.cos(yaw), 0, -ahead], [0, 1, np.sin(pitch)]
                offsets += iris_offset(output, 0) - turned * RADIUS * ahead, iris_offset(output, 1)
    return np.linalg.lstsq(np.reshape(rows, (-1, 3)), offsets)[0].astype(np.float32)
