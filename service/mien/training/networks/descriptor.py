"""The descriptor network. It learns the trait teacher's answers through a head, which the SVMs then replace."""

import numpy as np
from torch import Tensor, nn

from mien.classifiers.descriptor import CROP
from mien.training.networks.bank import Sampler, augment, on_device
from mien.training.networks.export import quantised
from mien.training.networks.faces import FaceTable
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import begin, fit_student, infer
from mien.training.networks.trait_teacher import OUTPUTS, SoftTargets, Traits, distillation_loss
from mien.training.runner import Parts, Runner
from mien.training.settings import DESCRIPTOR

_FEATURES = 128


def train_descriptor(faces: FaceTable, traits: Traits, targets: SoftTargets, runner: Runner) -> Parts:
    schedule = begin(runner, "descriptor", DESCRIPTOR)
    network = with_head(sum(OUTPUTS))
    blended = targets.weights.any(1)
    sets = faces.sets[targets.pairs[:, 0]]
    real = [(np.flatnonzero(np.isin(sets, names.split()) & ~blended), n) for names, n in DESCRIPTOR.batch.items()]
    draw = Sampler([*real, (np.flatnonzero(blended), DESCRIPTOR.blended)])
    unblended = sum(DESCRIPTOR.batch.values())
    pairs, weights, taught = map(on_device, targets)

    def batch_loss() -> Tensor:
        drawn = draw()
        changes, coarsen = traits.changes(len(drawn)), augment.chance(0.08, len(drawn))
        crops = traits.blends(pairs[drawn], weights[drawn], CROP, changes, coarsen)
        outputs = infer(network, augment.degrade(augment.occlude(crops, 0.15), 0.7))
        labelled = traits.label_loss(outputs[:unblended], pairs[drawn[:unblended], 0])
        return distillation_loss(outputs, taught[drawn]) + 0.2 * labelled

    fit_student("Descriptor", network, batch_loss, schedule)
    examples = traits.crops(pairs[draw()[:unblended], 0], CROP, traits.changes(unblended))
    return {"descriptor": quantised(network[0], examples)}


def encoder() -> CropEncoder:
    return CropEncoder((16, 32, 64, 128), _FEATURES)


def with_head(outputs: int) -> nn.Sequential:
    network = nn.Sequential(encoder())
    network.add_module("head", nn.Linear(_FEATURES, outputs))
    return network
