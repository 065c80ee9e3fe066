"""Every face of the training sets as one table, and what the shape teacher adds to it."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator

from mien.aam.scheme import IBUG, Scheme
from mien.analysis.finder import TIGHT_CROP_BOX
from mien.geometry import Aligner, Array
from mien.imaging.decode import load_picture
from mien.kernels.boxes import box_frames, face_boxes
from mien.landmarks import MIRRORED
from mien.training.data import Data, Sample
from mien.training.portraits import load_portraits, make_template, repose

LANDMARKED = "300w", "wflw"
SCENES = "wider", "empty"
SETS = *LANDMARKED, *SCENES, "fairface", "ferplus", "genki", "london", "pointing04"
REPOSED, OWN = "reposed", "own"

_STEEPEST_PITCH = 60
# Where a portrait's face is first looked for, as shares of its sides.
_PORTRAIT_BOX = np.array([[0.3, 0.28, 0.4, 0.48]], np.float32)


class PseudoLabels(NamedTuple):
    """Model labels, a row to each face. Landmarks that came with the data are kept."""

    shapes: Array
    angles: Array  # yaw and pitch
    uncertainties: (
        Array  # how far the teacher's answers lie apart, as a share of a crop; infinite where it found no face
    )


class FaceTable:
    def __init__(self, samples: list[Sample], template: Array, to_ibug: Array, mirror: Array | None) -> None:
        """`mirror` is the point that takes each one's place in a mirrored picture, if the scheme is symmetric."""
        self.samples, self.template, self.mirror = samples, template, mirror
        self.align = Aligner(self.template)
        self.picture_sets = np.array([sample.set for sample in samples])
        self.owners = np.repeat(np.arange(len(samples)), [len(sample.faces) for sample in samples])
        self.sets = self.picture_sets[self.owners]
        self.clear = np.concatenate([sample.clear for sample in samples])
        self.boxes = np.concatenate([_boxes(sample) for sample in samples], dtype=np.float32)
        self.boxes[:, 2:] = self.boxes[:, 2:].clip(1)
        self.box_frames = box_frames(self.boxes, Scheme(template, to_ibug).boxes(template[None])[0])
        self.landmarked = self.of(*LANDMARKED, REPOSED, OWN)
        self.landmarks = np.stack([self.sample(face).landmarks for face in self.landmarked])

    def of(self, *sets: str) -> Array:
        """The clear faces of some sets."""
        return np.flatnonzero(np.isin(self.sets, sets) & self.clear)

    def sample(self, face: int) -> Sample:
        return self.samples[self.owners[face]]

    def affines(self, pseudo: PseudoLabels) -> Array:
        """Aligned to each face's landmarks, or to its box where it has none."""
        return np.where(np.isfinite(pseudo.uncertainties)[:, None, None], self.align(pseudo.shapes), self.box_frames)

    def favouring_turns(self, faces: Array, pseudo: PseudoLabels) -> Array:
        """The faces again, with the rare ones that are turned far repeated."""
        turns = np.hypot(*(pseudo.angles[faces] * (1, 1.5)).T)
        return np.repeat(faces, 1 + (turns > 35) + (turns > 55))


def load_faces(data: Data, rng: Generator) -> FaceTable:
    portraits = load_portraits(data, "train")
    reposed = repose(rng, data, portraits, copies=2)
    samples = [
        sample
        for sample in data.load("train", *SETS)
        if not sample.faces or abs(sample.face.get("pitch", 0)) <= _STEEPEST_PITCH
    ]
    decoded = Parallel(-1, batch_size=64)(delayed(load_picture)(sample.encoded) for sample in samples)
    for sample, picture in zip(samples, decoded, strict=True):
        sample.picture = picture
    for picture, shape in reposed:
        samples.append(Sample(f"{REPOSED}/", b"", [{"landmarks": shape}]))
        samples[-1].picture = picture
    return FaceTable(samples, make_template(portraits), IBUG, MIRRORED)


def _boxes(sample: Sample) -> Array:
    if sample.set in (*LANDMARKED, REPOSED):
        return face_boxes(sample.landmarks[None])
    if sample.set in (*SCENES, "pointing04", OWN):
        return sample.boxes
    return (TIGHT_CROP_BOX if sample.is_crop else _PORTRAIT_BOX) * np.tile(sample.picture.pixels.shape[::-1], 2)
