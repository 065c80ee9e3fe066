"""The trait teacher. It learns gender, age and expression, then answers for every face and for many blends of two."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mien.geometry import Array
from mien.training.networks import variation
from mien.training.networks.bank import Sampler, on_device
from mien.training.networks.faces import LANDMARKED, FaceTable, PseudoLabels
from mien.training.networks.loop import Schedule, infer
from mien.training.networks.teacher import Teacher, in_batches
from mien.training.networks.traits import OUTPUTS, Traits

_CROP = 128
_BATCH = {"fairface": 150, "ferplus": 88, "genki": 14, "london": 4}
_BLENDS_PER_STEP = 400
_LEAST_WIDTH = 28
# A face is blended with one of about so many that are turned most like it.
_NEIGHBOURS = 3000


class SoftTargets(NamedTuple):
    """The teacher's outputs for `Traits.blends`. Each real face comes first, with itself as its partner."""

    pairs: Array
    weights: Array
    outputs: Array


class TraitTeacher(Teacher):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.head = nn.Sequential(nn.LayerNorm(self.width), nn.Linear(self.width, sum(OUTPUTS)))

    def forward(self, crops: Tensor) -> Tensor:
        return self.head(self.tokens(crops).mean(1))


def train_trait_teacher(faces: FaceTable, traits: Traits, name: str, schedule: Schedule) -> TraitTeacher:
    teacher, draw = TraitTeacher(name), Sampler((faces.of(name), count) for name, count in _BATCH.items())

    def batch_loss() -> Tensor:
        drawn = draw()
        crops = traits.crops(drawn, _CROP, variation.changes(len(drawn)), variation.chance(0.1, len(drawn)))
        crops = variation.occlude(crops, crops.roll(1, 0).transpose(1, 2), 0.2)
        return traits.label_loss(infer(teacher, variation.degrade(crops, 0.5)), drawn)

    teacher.learn("Trait teacher", batch_loss, 8e-5, schedule)
    return teacher


def choose_blends(rng: Generator, faces: FaceTable, pseudo: PseudoLabels, steps: int) -> tuple[Array, Array]:
    real = faces.of(*_BATCH, *LANDMARKED, "wider")
    real = real[np.isfinite(pseudo.uncertainties[real]) & (faces.boxes[real, 2] >= _LEAST_WIDTH)]
    by_yaw, count = real[np.argsort(pseudo.angles[real, 0], kind="stable")], _BLENDS_PER_STEP * steps
    first = rng.integers(len(real), size=count)
    second = len(real) - 1 - abs(len(real) - 1 - abs(first + rng.integers(-_NEIGHBOURS, _NEIGHBOURS, count) // 2))
    even, halves = rng.uniform(0.15, 0.5, (count, 1)), rng.uniform(0, 0.3, (count, 2)) + np.array([0, 0.7])
    weights = np.where(rng.random((count, 1)) < 0.6, even, halves)
    pairs = np.column_stack([by_yaw[first], by_yaw[second % len(real)]])
    return np.vstack([np.column_stack([real, real]), pairs]), np.vstack([np.zeros((len(real), 2)), weights])


def soft_targets(teacher: TraitTeacher, traits: Traits, pairs: Array, weights: Array) -> SoftTargets:
    all_pairs, all_weights = on_device(pairs), on_device(weights)

    def answer(rows: Tensor) -> Tensor:
        changes = variation.changes(len(rows), 0.3, stretch=0.008)
        return infer(teacher, traits.blends(all_pairs[rows], all_weights[rows], _CROP, changes))

    outputs = in_batches(answer, on_device(np.arange(len(pairs))))
    # The real faces are shown most often, so they get the mean of several views.
    real = on_device(np.flatnonzero(~weights.any(1)))
    outputs[real] = torch.stack([outputs[real], *(in_batches(answer, real) for _ in range(2))]).mean(0)
    return SoftTargets(pairs, weights, outputs.half().cpu().numpy())
