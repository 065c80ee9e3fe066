"""The descriptor network. It learns the trait teacher's answers through a head, which the SVMs then replace."""

from types import SimpleNamespace

import numpy as np
from torch import Tensor, nn

from mien.classifiers.descriptor import CROP
from mien.training.networks.bank import Sampler, augment, on_device
from mien.training.networks.export import quantised
from mien.training.networks.faces import FaceTable
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import begin, fit_student, infer, start_from_base
from mien.training.networks.trait_teacher import OUTPUTS, SoftTargets, Traits, distillation_loss
from mien.training.networks.weights import float_weights
from mien.training.runner import Parts, Runner

_FEATURES = 128


def train_descriptor(
    faces: FaceTable, traits: Traits, targets: SoftTargets, runner: Runner, settings: SimpleNamespace
) -> Parts:
    schedule = begin(runner, "descriptor", settings)
    network = with_head(sum(OUTPUTS))
    start_from_base(network, "descriptor", runner)
    blended = targets.weights.any(1)
    sets = faces.sets[targets.pairs[:, 0]]
    real = [(np.flatnonzero(np.isin(sets, names.split()) & ~blended), n) for names, n in settings.batch.items()]
    draw = Sampler([*real, (np.flatnonzero(blended), settings.blended)])
    unblended = sum(settings.batch.values())
    pairs, weights, taught = map(on_device, targets)

    def batch_loss() -> Tensor:
        drawn = draw()
        changes, coarsen = (
            traits.changes(len(drawn)),
            augment.chance(0.1, len(drawn)) * augment.uniform(1, 2.4, len(drawn)),
        )
        crops = traits.blends(pairs[drawn], weights[drawn], CROP, changes, coarsen)
        # The targets are those of the whole face, so one that is hidden learns to say what is usual.
        outputs = infer(network, augment.degrade(augment.cover_mouths(augment.occlude(crops, 0.15), 0.07), 0.7))
        lasting, expression = traits.label_losses(outputs[:unblended], pairs[drawn[:unblended], 0])
        labelled = 0.2 * lasting + settings.expressions_labelled * expression
        return distillation_loss(outputs, taught[drawn], settings.expressions_taught) + labelled

    fit_student("Descriptor", network, batch_loss, schedule, settings.rate)
    examples = traits.crops(pairs[draw()[:unblended], 0], CROP, traits.changes(unblended))
    return {"descriptor": quantised(network[0], examples)} | float_weights("descriptor", network)


def encoder() -> CropEncoder:
    return CropEncoder((16, 32, 64, 128), _FEATURES)


def with_head(outputs: int) -> nn.Sequential:
    network = nn.Sequential(encoder())
    network.add_module("head", nn.Linear(_FEATURES, outputs))
    return network
