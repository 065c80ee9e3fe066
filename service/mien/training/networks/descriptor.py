"""The descriptor network. It learns through heads for gender, age and expression, which the SVMs then replace."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from mien.analysis.finder import Finder
from mien.classifiers.descriptor import CROP, descriptor_frames
from mien.classifiers.labels import EXPRESSIONS, GENDERS
from mien.geometry import Array, compose, square_frame
from mien.training.augment import MIRROR, degrade, jitter, occlude, pick
from mien.training.data import Data, Sample
from mien.training.located import locate
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import Schedule, export, fit_network

_BATCH = {"fairface": 71, "ferplus": 46, "genki": 8, "london": 3}
_FEATURES = 128
_AGE_STEPS = torch.tensor([2.5, 9.5, 19.5, 29.5, 39.5, 49.5, 59.5, 69.5])
_SMILE, _UNKNOWN, _NO_SMILE = EXPRESSIONS.index("smile"), -1, -2


class DescriptorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = CropEncoder((16, 32, 64, 96), (1, 2, 1), _FEATURES)
        self.head = nn.Linear(_FEATURES, 2 + len(_AGE_STEPS) + len(EXPRESSIONS))

    def forward(self, crops: Tensor) -> list[Tensor]:
        """Logits of being male; the age in decades from 30; logits of being past each age; of each expression."""
        features = functional.dropout(self.encoder(crops), 0.15, self.training)
        return list(self.head(features).split([1, 1, len(_AGE_STEPS), len(EXPRESSIONS)], 1))


def _targets(sample: Sample) -> list[float]:
    face = sample.face
    gender = GENDERS.index(face["gender"]) if "gender" in face else _UNKNOWN
    smile = (_SMILE if face["smile"] else _NO_SMILE) if "smile" in face else _UNKNOWN
    expression = EXPRESSIONS.index(face["expression"]) if "expression" in face else smile
    return [gender, _UNKNOWN if sample.years is None else sample.years, expression]


def _loss(outputs: list[Tensor], targets: Tensor) -> Tensor:
    (male, decades, past, expressions), (gender, years, expression) = outputs, targets.T
    has_gender, has_age, has_expression = gender >= 0, years >= 0, expression >= 0
    loss = 1.5 * functional.binary_cross_entropy_with_logits(male[has_gender, 0], 0.02 + 0.96 * gender[has_gender])
    loss += 0.5 * functional.smooth_l1_loss(decades[has_age, 0], (years[has_age] - 30) / 10, beta=0.4)
    loss += 2 * functional.binary_cross_entropy_with_logits(past[has_age], (years[has_age, None] > _AGE_STEPS).float())
    labelled = functional.cross_entropy(
        expressions[has_expression], expression[has_expression].long(), reduction="sum", label_smoothing=0.05
    )
    smiling = expressions[expression == _NO_SMILE].softmax(1)[:, _SMILE]
    return loss + 0.8 * (labelled - torch.log1p(-0.99 * smiling).sum()) / (expression != _UNKNOWN).sum()


def train_descriptor(data: Data, finder: Finder, schedule: Schedule, path: Path) -> None:
    faces = {
        name: [
            (sample, descriptor_frames(starts.frames)[0]) for sample, starts in locate(finder, data.load("train", name))
        ]
        for name in _BATCH
    }

    def view(rng: Generator, sample: Sample, frame: Array) -> Array:
        frame = jitter(rng, frame, shift=0.025, zoom=0.05, degrees=5, stretch=0.03)
        crop = sample.picture.crop(compose(frame, MIRROR) if rng.random() < 0.5 else frame, CROP)
        if rng.random() < 0.3:
            crop = occlude(rng, crop, pick(rng, faces["fairface"])[0].picture.crop(square_frame(12, 12, 24), CROP))
        # Full photos are spoiled more often, or sharpness alone would rule out the expressions that only `ferplus` has.
        return degrade(rng, crop, strength=0.5 if sample.is_crop else 2)

    def batch_loss(network: nn.Module, rng: Generator, _: float) -> Tensor:
        drawn = [pick(rng, faces[name]) for name, count in _BATCH.items() for _ in range(count)]
        crops = np.stack([view(rng, sample, frame) for sample, frame in drawn])
        return _loss(network(torch.from_numpy(crops)), torch.tensor([_targets(sample) for sample, _ in drawn]))

    network = fit_network("Descriptor", DescriptorNetwork, batch_loss, schedule, weight_decay=0.05)
    export(network.get_submodule("encoder"), torch.zeros(1, CROP, CROP, dtype=torch.uint8), [0], path)
