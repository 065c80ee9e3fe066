"""The descriptor network. It learns the trait teacher's answers through a head, which the SVMs then replace."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from mien.classifiers.descriptor import CROP
from mien.training.networks import variation
from mien.training.networks.bank import Sampler, on_device
from mien.training.networks.faces import FaceTable
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import Schedule, export, fit_student, infer
from mien.training.networks.quantise import quantise
from mien.training.networks.traits import OUTPUTS, Traits, distillation_loss

if TYPE_CHECKING:
    from mien.training.networks.trait_teacher import SoftTargets

_FEATURES = 128
_REAL = {("fairface",): 260, ("ferplus",): 130, ("genki", "london", "300w", "wflw", "wider"): 90}
_BLENDED = 544


def train_descriptor(faces: FaceTable, traits: Traits, targets: "SoftTargets", schedule: Schedule, path: Path) -> None:
    network = with_head(sum(OUTPUTS))
    blended, sets = targets.weights.any(1), faces.sets[targets.pairs[:, 0]]
    real = [(np.flatnonzero(np.isin(sets, names) & ~blended), count) for names, count in _REAL.items()]
    draw = Sampler([*real, (np.flatnonzero(blended), _BLENDED)])
    pairs, weights, taught = map(on_device, targets)

    def batch_loss() -> Tensor:
        drawn = draw()
        changes, coarsen = variation.changes(len(drawn)), variation.chance(0.08, len(drawn))
        crops = traits.blends(pairs[drawn], weights[drawn], CROP, changes, coarsen)
        crops = variation.occlude(crops, crops.roll(1, 0).transpose(1, 2), 0.15)
        outputs = infer(network, variation.degrade(crops, 0.7))
        labelled = traits.label_loss(outputs[:-_BLENDED], pairs[drawn[:-_BLENDED], 0])
        return distillation_loss(outputs, taught[drawn]) + 0.2 * labelled

    fit_student("Descriptor", network, batch_loss, schedule)
    save_descriptor(
        network, traits.crops(pairs[draw()[:-_BLENDED], 0], CROP, variation.changes(sum(_REAL.values()))), path
    )


def with_head(outputs: int) -> nn.Sequential:
    network = nn.Sequential(CropEncoder((16, 32, 64, 128), _FEATURES))
    network.add_module("head", nn.Linear(_FEATURES, outputs))
    return network


def save_descriptor(network: nn.Sequential, examples: Tensor, path: Path) -> None:
    """Without its head, and in bytes that span what the example crops need."""
    export(network[0], torch.zeros(1, CROP, CROP, dtype=torch.uint8), [0], path)
    quantise(path, examples.byte().cpu().numpy())
