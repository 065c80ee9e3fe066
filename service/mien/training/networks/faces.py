"""Every face of the training sets as one table, and what the shape teacher adds to it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator

from mien.aam.scheme import IBUG, Scheme
from mien.geometry import Aligner, Array, apply
from mien.imaging.decode import load_picture
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import box_affines
from mien.landmarks import MIRRORED
from mien.pipeline.finder import TIGHT_CROP_BOX
from mien.training.data import Data, Sample
from mien.training.masking import wear_mask
from mien.training.networks.bank import Bank
from mien.training.portraits import Portrait, load_portraits, make_template
from mien.training.reposing import repose

LANDMARKED = "300w", "wflw"
SCENES = "wider", "empty", "things", "drawn"
CROPS = "fairface", "fairface-large", "ferplus", "ferplus-mixed", "cfp", "masks", "shut"
UNBOXED = "genki", "london", "fgnet"
SETS = *LANDMARKED, *SCENES, *CROPS, *UNBOXED, "pointing04", "aflw2000"
REPOSED, MASKED, OWN = "reposed", "masked", "own"
_WITH_LANDMARKS = *LANDMARKED, REPOSED, MASKED, OWN
BOXED = *_WITH_LANDMARKS, "wider", "pointing04", "aflw2000"
# A teacher whose answer overlaps a given box less has found something else.
LEAST_OVERLAP = 0.4

_STEEPEST_PITCH = 60
# Where a portrait's face is first looked for, as shares of its sides.
_PORTRAIT_BOX = np.array([[0.3, 0.28, 0.4, 0.48]], np.float32)


class PseudoLabels(NamedTuple):
    """Model labels, a row to each face. Landmarks that came with the data are kept."""

    shapes: Array
    angles: Array  # yaw and pitch
    uncertainties: Array  # how far the teacher's answers lie apart, as a share of a crop; infinite for no face


class FaceTable:
    def __init__(self, samples: list[Sample], template: Array, to_ibug: Array, mirror: Array | None) -> None:
        """`mirror` is the point that takes each one's place in a mirrored picture, if the scheme is symmetric."""
        self.samples = samples
        self.template = template
        self.to_ibug = to_ibug
        self.mirror = mirror
        self.bank = Bank([sample.picture for sample in samples])
        self.align = Aligner(self.template)
        self.picture_sets = np.array([sample.set for sample in samples])
        self.owners = np.repeat(np.arange(len(samples)), [len(sample.faces) for sample in samples])
        self.sets = self.picture_sets[self.owners]
        self.clear = np.concatenate([sample.clear for sample in samples])
        scheme = Scheme(template, to_ibug)
        self.boxes = np.concatenate([_boxes(sample, scheme) for sample in samples], dtype=np.float32)
        self.boxes[:, 2:] = self.boxes[:, 2:].clip(1)
        self.box_affines = box_affines(self.boxes, scheme.boxes(template[None])[0])
        self.landmarked = self.of(*_WITH_LANDMARKS)
        self.landmarks = np.stack([self.sample(face).landmarks for face in self.landmarked])
        # Until a teacher has seen it, a face without landmarks has the template in its box.
        count = len(self.owners)
        self.pseudo = PseudoLabels(apply(self.box_affines, template), np.zeros((count, 2)), np.full(count, np.inf))
        self.keep_true_landmarks()

    def keep_true_landmarks(self) -> None:
        self.pseudo.shapes[self.landmarked] = self.landmarks
        self.pseudo.uncertainties[self.landmarked] = 0

    def of(self, *sets: str) -> Array:
        """The clear faces of some sets."""
        return np.flatnonzero(np.isin(self.sets, sets) & self.clear)

    def sample(self, face: int) -> Sample:
        return self.samples[self.owners[face]]

    def affines(self) -> Array:
        """Aligned to each face's landmarks, or to its box where it has none."""
        found = np.isfinite(self.pseudo.uncertainties)
        return np.where(found[:, None, None], self.align(self.pseudo.shapes), self.box_affines)

    def groups(self, batch: Mapping[str, int], least_width: float) -> list[tuple[Array, int]]:
        """For a `Sampler`. The rare faces that are turned far are repeated."""
        turns = np.hypot(*(self.pseudo.angles * (1, 1.5)).T)
        repeats = (1 + (turns > 35) + (turns > 55)) * (self.boxes[:, 2] >= least_width)
        return [(np.repeat(faces := self.of(*sets.split()), repeats[faces]), count) for sets, count in batch.items()]


def as_samples(name: str, portraits: list[Portrait]) -> list[Sample]:
    """A set of pictures that are already decoded. One without points has no face."""
    samples = [Sample(name, b"", [{"landmarks": shape}] if len(shape) else []) for _, shape in portraits]
    for sample, portrait in zip(samples, portraits, strict=True):
        sample.picture = portrait.picture
    return samples


def load_faces(data: Data, rng: Generator) -> FaceTable:
    portraits = load_portraits(data, "train")
    reposed = repose(rng, data, portraits, copies=2)
    samples = [
        sample
        for sample in data.load("train", *SETS)
        if sample.set != "pointing04" or abs(sample.face["pitch"]) <= _STEEPEST_PITCH
    ]
    decoded = Parallel(-1, batch_size=64)(delayed(load_picture)(sample.encoded) for sample in samples)
    for sample, picture in zip(samples, decoded, strict=True):
        sample.picture = picture
    bare = portraits[::2] + reposed[1::4]
    masked = [Portrait(Pyramid(wear_mask(rng, picture.pixels, shape)), shape) for picture, shape in bare]
    samples += as_samples(REPOSED, reposed) + as_samples(MASKED, masked)
    return FaceTable(samples, make_template(portraits), IBUG, MIRRORED)


def _boxes(sample: Sample, scheme: Scheme) -> Array:
    if sample.set in (*_WITH_LANDMARKS, "aflw2000"):
        return scheme.boxes(sample.landmarks[None])
    if sample.set in (*SCENES, "pointing04"):
        return sample.boxes
    return (TIGHT_CROP_BOX if sample.is_crop else _PORTRAIT_BOX) * np.tile(sample.picture.pixels.shape[::-1], 2)
