"""The start-shape network: landmarks, whether there is a face at all, and its own expected error."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from mien.aam.start import CROP
from mien.detection.detector import Detector
from mien.geometry import Aligner, Array, apply, compose, invert, square_frame
from mien.kernels.boxes import box_frames, face_boxes
from mien.training.augment import MIRROR, degrade, jitter, log_uniform, occlude, pick
from mien.training.data import Data, Sample
from mien.training.false_alarms import faceless, mine_false_alarms
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import Schedule, export, fit_network
from mien.training.portraits import load_portraits, make_puppets

# A batch: faces with landmarks, faces with only a box, and things that are no face.
_LABELLED, _BOXED, _BACKGROUND = 72, 10, 14
_FALSE_ALARMS_FROM = 0.5


class StartNetwork(nn.Module):
    def __init__(self, template: Array) -> None:
        super().__init__()
        self.encoder = CropEncoder((16, 24, 48, 80), (1, 2, 1), 192)
        self.head = nn.Linear(192, 2 + template.size)
        self.head.weight.data *= 0.1
        self.offset = nn.Buffer(torch.tensor([0, -4, *template.ravel().tolist()]))
        self.gain = nn.Buffer(torch.tensor([1, 0.3, *[0.03] * template.size]))

    def forward(self, crops: Tensor) -> Tensor:
        """For each crop: a face logit, the log of the expected error, then the points."""
        return self.head(self.encoder(crops).relu()) * self.gain + self.offset


class Crops:
    """Draws the three kinds of training crop."""

    def __init__(self, data: Data, template: Array, detector: Detector, rng: Generator) -> None:
        self.portraits = load_portraits(data, "train")
        self.puppets = make_puppets(rng, data, self.portraits, copies=2)
        self.scenes = data.load("train", "wider", "empty")
        self.faces = [(scene, box) for scene in self.scenes for box in scene.boxes[scene.clear] if box[2] >= 18]
        turned = [sample for sample in data.load("train", "pointing04") if abs(sample.face["pitch"]) <= 60]
        self.faces += [(sample, sample.boxes[0]) for sample in turned]
        self.align, self.template_box, self.detector = Aligner(template), face_boxes(template[None])[0], detector

    def labelled(self, rng: Generator) -> tuple[Array, Array]:
        picture, shape = pick(rng, self.puppets if rng.random() < 0.4 else self.portraits)
        if rng.random() < 0.35:  # as from the detector's box
            frame = jitter(rng, self.align(shape), shift=0.06, zoom=0.13, degrees=19, stretch=0.06)
        else:  # as from an earlier answer
            frame = jitter(rng, self.align(shape), shift=0.025, zoom=0.05, degrees=5, stretch=0.06)
        crop = picture.crop(frame, CROP)
        if rng.random() < 0.1:  # a tight crop, or a face at the picture's edge
            top, bottom, left, right = rng.integers(0, 13, 4)
            crop = np.pad(crop[top : CROP - bottom, left : CROP - right], [(top, bottom), (left, right)], "edge")
        return self._spoil(rng, crop), apply(invert(frame), shape)

    def boxed(self, rng: Generator) -> Array:
        return self._spoil(rng, self._crop_box(rng, *pick(rng, self.faces)))

    def background(self, rng: Generator, false_alarm: bool) -> Array:
        scene, box = pick(rng, self.false_alarms) if false_alarm and self.false_alarms else self._faceless_box(rng)
        return self._spoil(rng, self._crop_box(rng, scene, box))

    @cached_property
    def false_alarms(self) -> list[tuple[Sample, Array]]:
        return [(scene, box) for scene, box, _ in mine_false_alarms(self.detector, self.scenes, least_logit=-1.8)]

    def _faceless_box(self, rng: Generator) -> tuple[Sample, Array]:
        while True:
            scene, side = pick(rng, self.scenes), log_uniform(rng, 24, 200)
            box = np.array([*(rng.random(2) * (scene.picture.width, scene.picture.height) - side / 2), side, side])
            if faceless(scene, box):
                return scene, box

    def _crop_box(self, rng: Generator, scene: Sample, box: Array) -> Array:
        frame = jitter(rng, box_frames(box[None], self.template_box)[0], shift=0.04, zoom=0.1, degrees=10)
        return scene.picture.crop(compose(frame, MIRROR) if rng.random() < 0.5 else frame, CROP)

    def _spoil(self, rng: Generator, crop: Array) -> Array:
        if rng.random() < 0.3:
            cover = pick(rng, self.scenes).picture
            x, y = rng.random(2) * (cover.width, cover.height)
            crop = occlude(rng, crop, cover.crop(square_frame(x, y, log_uniform(rng, 20, 90)), CROP))
        return degrade(rng, crop)


def train_start_shape(data: Data, template: Array, detector: Detector, schedule: Schedule, path: Path) -> None:
    crops = Crops(data, template, detector, np.random.default_rng(schedule.seed))
    is_face = (torch.arange(_LABELLED + _BOXED + _BACKGROUND) < _LABELLED + _BOXED).float()

    def batch_loss(network: nn.Module, rng: Generator, share: float) -> Tensor:
        labelled, shapes = zip(*(crops.labelled(rng) for _ in range(_LABELLED)), strict=True)
        boxed = [crops.boxed(rng) for _ in range(_BOXED)]
        hard = share >= _FALSE_ALARMS_FROM
        background = [crops.background(rng, hard and index % 3 > 0) for index in range(_BACKGROUND)]
        output = network(torch.from_numpy(np.stack([*labelled, *boxed, *background])))
        points = output[:_LABELLED, 2:].view(_LABELLED, -1, 2)
        errors = (points - torch.from_numpy(np.stack(shapes))).norm(dim=-1).mean(1)
        self_doubt = (output[:_LABELLED, 1] - errors.detach().log()).abs().mean()
        face_loss = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
        return 100 * errors.mean() + 0.3 * self_doubt + 1.5 * face_loss

    network = fit_network("Start shape", lambda: StartNetwork(template), batch_loss, schedule)
    export(network, torch.zeros(1, CROP, CROP, dtype=torch.uint8), [0], path)
