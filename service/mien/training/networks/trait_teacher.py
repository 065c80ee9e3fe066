"""The trait teacher, which answers for every face and for many blends of two; and what it shares with its student."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from mien.classifiers.descriptor import descriptor_affines
from mien.classifiers.labels import EXPRESSIONS, GENDERS
from mien.geometry import Array
from mien.training.data import Sample
from mien.training.networks.bank import DEVICE, Sampler, augment, on_device
from mien.training.networks.faces import FaceTable
from mien.training.networks.loop import begin, infer
from mien.training.networks.teacher import Teacher, in_batches
from mien.training.runner import Runner
from mien.training.settings import TRAIT_TEACHER, Plan

CROP = 128
_LEAST_WIDTH = 28
AGE_STEPS = np.array([2.5, 9.5, 19.5, 29.5, 39.5, 49.5, 59.5, 69.5])
_AGE_STEPS = on_device(AGE_STEPS)
_SMILE, _UNKNOWN = EXPRESSIONS.index("smile"), -1

# The logit of being male; the age in decades from 30; logits of being past each age; and of each expression.
OUTPUTS = [1, 1, len(_AGE_STEPS), len(EXPRESSIONS)]


class Traits:
    def __init__(self, faces: FaceTable) -> None:
        self._bank = faces.bank
        self._owners = on_device(faces.owners)
        self._affines = on_device(descriptor_affines(faces.affines()))
        self._labels = on_device(np.array([_labels(faces.sample(face)) for face in range(len(faces.owners))], float))

    def changes(self, count: int, amount: float = 1.0, stretch: float = 0.025) -> Tensor:
        """Affines that disturb a crop, and both faces of a blend alike."""
        return augment.vary(torch.eye(2, 3, device=DEVICE).expand(count, 2, 3), amount, stretch)

    def crops(self, faces: Tensor, size: int, changes: Tensor, coarsen: Tensor | int = 0) -> Tensor:
        return self._bank.crops(self._owners[faces], augment.compose(self._affines[faces], changes), size, coarsen)

    def blends(self, pairs: Tensor, weights: Tensor, size: int, changes: Tensor, coarsen: Tensor | int = 0) -> Tensor:
        """New faces from (n, 2) pairs. (n, 2) weights give the second face's share of the eyes and of the mouth."""
        first, second = (self.crops(faces, size, changes, coarsen) for faces in pairs.T)
        second = second - second.mean((1, 2), keepdim=True) + first.mean((1, 2), keepdim=True)
        lower = torch.linspace(-10, 9, size, device=pairs.device).sigmoid()
        return first.lerp(second, weights[:, :1].lerp(weights[:, 1:], lower)[..., None])

    def label_losses(self, outputs: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
        """For gender and age, and for expression. Each face counts for the labels that it has."""
        male, decades, past, expressions = outputs.split(OUTPUTS, 1)
        (gender, years, no_smile), votes = self._labels[faces, :3].T, self._labels[faces, 3:]
        gender_loss = _cross_entropy(male, 0.01 + 0.98 * gender[:, None])
        age_loss = 0.4 * functional.smooth_l1_loss(decades[:, 0], (years - 30) / 10, beta=0.4, reduction="none")
        age_loss = age_loss + 2 * _cross_entropy(past, (years[:, None] > _AGE_STEPS).float())
        named = functional.cross_entropy(expressions, votes.lerp(votes.mean(1, keepdim=True), 0.03), reduction="none")
        unsmiling = -torch.log1p(-0.99 * expressions.softmax(1)[:, _SMILE])
        lasting = 1.5 * gender_loss * (gender >= 0) + age_loss * (years >= 0)
        return lasting.mean(), (named + unsmiling * no_smile).mean()


def distillation_loss(outputs: Tensor, taught: Tensor, faith: float) -> Tensor:
    """Logits are softened, so that the student also learns how plain each face is.

    `faith` is the share of the teacher's word on expressions that counts. The rest is only its word on smiles.
    """
    male, decades, past, expressions = outputs.split(OUTPUTS, 1)
    true_male, true_decades, true_past, true_expressions = taught.split(OUTPUTS, 1)
    loss = 6 * _cross_entropy(male / 2, (true_male / 2).sigmoid()).mean()
    loss = loss + 4 * _cross_entropy(past / 1.5, (true_past / 1.5).sigmoid()).mean()
    loss = loss + 0.6 * functional.smooth_l1_loss(decades, true_decades, beta=0.3)
    shares = (true_expressions / 2).softmax(1)
    smiles = _cross_entropy((expressions / 2).softmax(1)[:, _SMILE, None].logit(1e-5), shares[:, _SMILE, None])
    return loss + 1.5 * smiles.mean().lerp(functional.cross_entropy(expressions / 2, shares), faith)


def _cross_entropy(logits: Tensor, truths: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truths, reduction="none").mean(1)


def _labels(sample: Sample) -> list[float]:
    face = sample.face
    gender = GENDERS.index(face["gender"]) if "gender" in face else _UNKNOWN
    return [gender, _UNKNOWN if sample.years is None else sample.years, face.get("smile") is False, *sample.votes]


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


def train_trait_teacher(faces: FaceTable, traits: Traits, runner: Runner) -> Callable[[Tensor], Tensor]:
    schedule = begin(runner, "trait teacher", TRAIT_TEACHER)
    teacher = TraitTeacher(runner.plan.trait_teacher)
    draw = Sampler((faces.of(*names.split()), count) for names, count in TRAIT_TEACHER.batch.items())

    def batch_loss() -> Tensor:
        drawn = draw()
        crops = traits.crops(drawn, CROP, traits.changes(len(drawn)), augment.chance(0.1, len(drawn)))
        outputs = infer(teacher, augment.degrade(augment.occlude(crops, 0.2), 0.5))
        return torch.add(*traits.label_losses(outputs, drawn))

    teacher.learn("Trait teacher", batch_loss, TRAIT_TEACHER.rate, schedule)
    return partial(infer, teacher)


def soft_targets(
    faces: FaceTable,
    traits: Traits,
    teacher: Callable[[Tensor], Tensor],
    size: int,
    plan: Plan,
    settings: SimpleNamespace,
) -> SoftTargets:
    """`teacher` takes crops of a `size`. `settings` are its student's."""
    pairs, weights = _choose_blends(np.random.default_rng(plan.seed), faces, plan.steps(settings), settings)
    all_pairs, all_weights = on_device(pairs), on_device(weights)

    def answer(rows: Tensor) -> Tensor:
        changes = traits.changes(len(rows), 0.3, stretch=0.008)
        return teacher(traits.blends(all_pairs[rows], all_weights[rows], size, changes))

    outputs = in_batches(answer, on_device(np.arange(len(pairs))))
    # The real faces are shown most often, so they get the mean of several views.
    real = on_device(np.flatnonzero(~weights.any(1)))
    outputs[real] = torch.stack([outputs[real], *(in_batches(answer, real) for _ in range(2))]).mean(0)
    return SoftTargets(pairs, weights, outputs.half().cpu().numpy())


def _choose_blends(rng: Generator, faces: FaceTable, steps: int, settings: SimpleNamespace) -> tuple[Array, Array]:
    real = faces.of(*" ".join(settings.batch).split())
    real = real[np.isfinite(faces.pseudo.uncertainties[real]) & (faces.boxes[real, 2] >= _LEAST_WIDTH)]
    by_yaw = real[np.argsort(faces.pseudo.angles[real, 0], kind="stable")]
    count = settings.blends_per_step * steps
    reach = settings.neighbours
    first = rng.integers(len(real), size=count)
    second = len(real) - 1 - abs(len(real) - 1 - abs(first + rng.integers(-reach, reach, count) // 2))
    even, halves = rng.uniform(0.15, 0.5, (count, 1)), rng.uniform(0, 0.3, (count, 2)) + np.array([0, 0.7])
    weights = np.where(rng.random((count, 1)) < 0.6, even, halves)
    pairs = np.column_stack([by_yaw[first], by_yaw[second % len(real)]])
    return np.vstack([np.column_stack([real, real]), pairs]), np.vstack([np.zeros((len(real), 2)), weights])
