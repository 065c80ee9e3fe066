"""The face detector: a score and a box for each cell of two grids."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numba import njit
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from mien.analysis.finder import TIGHT_CROP_BOX
from mien.detection.detector import STRIDES, Detector
from mien.geometry import Array, apply, box_centres, compose, frame_side, invert, square_frame
from mien.kernels.boxes import face_boxes
from mien.training.augment import MIRROR, degrade, log_uniform, pick
from mien.training.data import Data, Sample
from mien.training.false_alarms import FalseAlarm, mine_false_alarms
from mien.training.networks.layers import Stage, convolution
from mien.training.networks.loop import Schedule, export, fit_network

_CROP = 128
_BATCH = 64
# The face sizes, in the network's pixels, that each grid answers for.
_SIZES = (12, 40), (30, 120)


class DetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(1, 16, kernel=4, stride=4, padding=0)
        self.stages = nn.ModuleList([Stage(16, 24), Stage(24, 48), Stage(48, 64)])
        self.lower_coarse = convolution(64, 48, kernel=1, padding=0)
        self.lower_middle = convolution(48, 24, kernel=1, padding=0)
        self.mix_middle = convolution(48, 48, kernel=1, padding=0)
        self.mix_fine = convolution(24, 24, kernel=1, padding=0)
        self.heads = nn.ModuleList([nn.Conv2d(24, 5, 1), nn.Conv2d(48, 5, 1)])
        for name, parameter in self.heads.named_parameters():
            parameter.data = torch.tensor([-4.0, 0, 0, 1, 1]) if "bias" in name else parameter.data * 0.1

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 1, height, width) grey levels about zero to, for each cell: logit, centre offset and log size."""
        fine = self.stages[0](self.stem(pixels).relu_())
        middle = self.stages[1](fine)
        coarse = self.stages[2](middle)
        middle = self.mix_middle(middle + functional.interpolate(self.lower_coarse(coarse), scale_factor=2)).relu_()
        fine = self.mix_fine(fine + functional.interpolate(self.lower_middle(middle), scale_factor=2)).relu_()
        return self.heads[0](fine), self.heads[1](middle)


class Scenes:
    """Draws training crops with their boxes."""

    def __init__(self, data: Data) -> None:
        self.scenes = data.load("train", "wider", "empty")
        self.faces = [(scene, box) for scene in self.scenes for box in scene.boxes[scene.clear] if box[2:].min() >= 10]
        self.portraits = data.load("train", "300w", "wflw")
        self.turned = [sample for sample in data.load("train", "pointing04") if abs(sample.face["pitch"]) <= 60]
        self.tight = data.load("train", "fairface")[:12000]
        self.false_alarms: list[FalseAlarm] = []
        self.polishing = False

    def draw(self, rng: Generator) -> tuple[Array, Array, Array, bool]:
        """A crop, its boxes, which of them are targets, and whether the rest is known to be background."""
        kind, one = rng.random(), np.ones(1, bool)
        if self.false_alarms and rng.random() < 0.3:
            scene, box, min_face = pick(rng, self.false_alarms)
            side = _CROP * max(min_face / 16, box[2] / 100) * log_uniform(rng, 0.85, 1.3)
            x, y = box_centres(box) + rng.uniform(-0.3, 0.3, 2) * side
            return *self._view(rng, scene, square_frame(x, y, side, rng.normal(0, 4)), scene.boxes, scene.clear), True
        if kind < (0.7 if self.polishing else 0.5):
            scene, box = pick(rng, self.faces)
            return *self._view(rng, scene, self._round_face(rng, box), scene.boxes, scene.clear), True
        if kind < 0.76:
            scene = pick(rng, self.scenes)
            x, y = rng.uniform(0.1, 0.9, 2) * (scene.picture.width, scene.picture.height)
            frame = square_frame(x, y, _CROP * log_uniform(rng, 0.5, 4), rng.normal(0, 12))
            return *self._view(rng, scene, frame, scene.boxes, scene.clear), True
        if kind < 0.88:
            sample = pick(rng, self.portraits)
            boxes = face_boxes(sample.landmarks[None])
        elif kind < 0.91:
            sample = pick(rng, self.turned)
            boxes = sample.boxes
        else:
            sample = pick(rng, self.tight)
            boxes = TIGHT_CROP_BOX * sample.picture.width
        return *self._view(rng, sample, self._round_face(rng, boxes[0]), boxes, one), False

    def _round_face(self, rng: Generator, box: Array) -> Array:
        size = float(np.sqrt(box[2] * box[3]))
        side = _CROP * size / log_uniform(rng, 13, min(115, 3 * size + 1))
        x, y = box_centres(box) + rng.uniform(-0.5, 0.5, 2) * max(side - 0.6 * size, 0)
        return square_frame(
            x, y, side, rng.uniform(-45, 45) if rng.random() < (0.12 if self.polishing else 0.25) else rng.normal(0, 6)
        )

    def _view(
        self, rng: Generator, sample: Sample, frame: Array, boxes: Array, clear: Array
    ) -> tuple[Array, Array, Array]:
        if rng.random() < 0.5:
            frame = compose(frame, MIRROR)
        crop = sample.picture.crop(frame, _CROP, fill=pick(rng, [0, 128, 128, 255, int(rng.integers(256))]))
        if not self.polishing or rng.random() < 0.35:
            blurred = cv2.GaussianBlur(crop, (5, 5), rng.uniform(0.5, 1.2)) if rng.random() < 0.15 else crop
            crop = degrade(rng, blurred, strength=0.4)
        centres = (apply(invert(frame), box_centres(boxes)) + 0.5) * _CROP
        sizes = np.maximum(boxes[:, 2:] * _CROP / frame_side(frame), 1)
        return crop, np.hstack([centres, sizes]), clear


@njit
def _grid_targets(boxes: Array, clear: Array, background: bool, stride: int, smallest: int, largest: int) -> Array:
    """For each cell: is it a face, does its score count, does its box count, and the box. Boxes are centred."""
    cells = _CROP // stride
    targets = np.zeros((7, cells, cells), np.float32)
    for row, column in np.ndindex(cells, cells):
        face, unsure, known, nearest = False, False, background, np.inf
        for index in range(len(boxes)):
            x, y, width, height = boxes[index]
            dx, dy = x / stride - column - 0.5, y / stride - row - 0.5
            away, apart = max(abs(dx) / width, abs(dy) / height) * stride, max(abs(dx), abs(dy))
            if away > 0.5 and apart > 1:
                continue
            known, size = True, np.sqrt(width * height)
            if not clear[index]:
                unsure = True
            # A face far too large for this grid is background: its eyes and mouth must not pass for faces.
            elif size < 1.6 * largest and (away < 0.33 or apart < 1):
                unsure = True
                face = face or (smallest <= size <= largest and (away < 0.18 or apart < 0.6))
                if size > 0.7 * smallest and apart < nearest:
                    nearest = apart
                    targets[2:, row, column] = 1.0, dx, dy, np.log(width / stride), np.log(height / stride)
        targets[:2, row, column] = face, face or (known and not unsure)
    return targets


def train_detector(data: Data, schedule: Schedule, path: Path) -> None:
    scenes, example = Scenes(data), torch.zeros(1, 1, _CROP, _CROP)

    def batch_loss(network: nn.Module, rng: Generator, _: float) -> Tensor:
        drawn = [scenes.draw(rng) for _ in range(_BATCH)]
        pixels = torch.from_numpy(np.stack([item[0] for item in drawn]))[:, None].float() - 128
        loss = torch.zeros(())
        for grid, stride, sizes in zip(network(pixels), STRIDES, _SIZES, strict=True):
            targets = torch.from_numpy(np.stack([_grid_targets(*item[1:], stride, *sizes) for item in drawn]))
            face, counted, boxed = targets[:, 0], targets[:, 1], targets[:, 2] > 0
            surprise = functional.binary_cross_entropy_with_logits(grid[:, 0], face, reduction="none")
            loss = loss + (counted * surprise * (1 - (-surprise).exp())).sum()  # focal loss
            found, wanted = grid.movedim(1, -1)[boxed][:, 1:], targets.movedim(1, -1)[boxed][:, 3:]
            per_face_size = torch.cat([2 * (-wanted[:, 2:]).exp(), torch.ones(len(wanted), 2)], 1)
            loss = loss + (0.12 if scenes.polishing else 0.3) * ((found - wanted).abs() * per_face_size).sum()
        return loss / (4 * _BATCH)

    network = fit_network("Detector", DetectorNetwork, batch_loss, schedule)
    export(network, example, [2, 3], path)

    # The network is too small to master everything. So a second round spoils its pictures less, asks less of its
    # boxes, and shows it its own false alarms.
    scenes.polishing = True
    scenes.false_alarms = mine_false_alarms(Detector(path.read_bytes()), scenes.scenes, least_logit=-1.2)
    export(
        fit_network("Detector, second round", network.train, batch_loss, schedule.second_round()), example, [2, 3], path
    )
