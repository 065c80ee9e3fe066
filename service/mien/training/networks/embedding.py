"""The identity embedding: the descriptor network, fine-tuned until a face is most like another of the same person."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mien.classifiers.embedding import CROP, FRONTAL_YAW, embedding_affines
from mien.faces import Faces
from mien.geometry import Array
from mien.pipeline.model import Model
from mien.training.data import Data
from mien.training.examples import locate
from mien.training.networks.bank import Bank, Sampler, augment, on_device
from mien.training.networks.descriptor import with_head
from mien.training.networks.export import quantised
from mien.training.networks.loop import begin, fit_student, infer, start_from_base
from mien.training.networks.trait_teacher import OUTPUTS
from mien.training.networks.weights import float_weights, load_weights
from mien.training.runner import Parts, Runner
from mien.training.settings import EMBEDDING_NETWORK as SETTINGS


class People(NamedTuple):
    """Faces, sorted by person."""

    bank: Bank
    affines: Tensor
    frontal: Tensor
    sets: Array  # of each person
    counts: Array  # of each person's faces

    def crops(self, faces: Tensor) -> Tensor:
        count, affines = len(faces), augment.vary(self.affines[faces], SETTINGS.jitter, mirror=0)
        affines[:, :, 0] *= 1 - 2 * (augment.chance(0.5, count) & self.frontal[faces])[:, None]
        crops = self.bank.crops(faces, affines, CROP, augment.chance(0.2, count), augment.tight_windows(count, 0.2))
        return augment.degrade(augment.occlude(crops, 0.2), SETTINGS.damage)


def load_people(data: Data, model: Model) -> People:
    """A face with no `person` is a person of its own, whose two views differ only by augmentation."""
    samples = [sample for name in SETTINGS.sets for sample in data.load("train", name)[: SETTINGS.most_of_a_set]]
    samples.sort(key=lambda sample: (sample.set, sample.person))
    found = [(sample, model.fit(sample.picture, starts)) for sample, starts in locate(model.finder, samples)]
    samples, faces = [sample for sample, _ in found], Faces.joined(*(face for _, face in found))
    people, counts = np.unique([(sample.set, sample.person) for sample in samples], axis=0, return_counts=True)
    yaws, bank = faces.angles[:, 0], Bank([sample.picture for sample in samples])
    affines = on_device(embedding_affines(faces.affines, yaws > 0))
    return People(bank, affines, on_device(abs(yaws) < FRONTAL_YAW), people[:, 0], counts)


def train_embedding_network(people: People, runner: Runner) -> Parts:
    settings = runner.plan.recipe(SETTINGS)
    schedule, descriptor = begin(runner, "embedding", settings), with_head(sum(OUTPUTS))
    load_weights(descriptor, "descriptor", runner.bundle.folder, runner.output)
    start_from_base(network := descriptor[0], "embedding", runner)
    groups = [(np.flatnonzero((people.sets == name) & (people.counts > 1)), n) for name, n in SETTINGS.batch.items()]
    groups.append((np.flatnonzero(people.counts == 1), SETTINGS.lone_faces))
    draw = Sampler([(members, n) for members, n in groups if len(members)])
    counts, firsts = on_device(people.counts), on_device(people.counts.cumsum() - people.counts)
    examples = people.crops(torch.randint(len(people.affines), (512,), device=counts.device))

    def batch_loss() -> Tensor:
        """The contrastive loss: each face must pick its person's other face out of the batch."""
        who = draw()
        first, step = torch.randint_like(who.expand(2, -1), 1 << 30)
        pairs = torch.stack([first, first + 1 + step % (counts[who] - 1).clamp(min=1)]) % counts[who]
        vectors = functional.normalize(infer(network, people.crops((firsts[who] + pairs).ravel())))
        places, owners = torch.arange(len(vectors), device=who.device), who.repeat(2)
        partners = places.roll(len(who))
        # A person who is drawn twice is no stranger to themselves.
        ignored = (owners[:, None] == owners) & (places != partners[:, None])
        return functional.cross_entropy(
            (vectors @ vectors.T / SETTINGS.temperature).masked_fill(ignored, -1e4), partners
        )

    fit_student("Embedding", network, batch_loss, schedule, settings.rate, SETTINGS.weight_decay)
    return {"embedding": quantised(network, examples)} | float_weights("embedding", network)
