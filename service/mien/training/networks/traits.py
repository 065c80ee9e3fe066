"""What the trait teacher and its student share: their outputs, their crops, and the loss against real labels."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mien.classifiers.descriptor import descriptor_frames
from mien.classifiers.labels import EXPRESSIONS, GENDERS
from mien.training.data import Sample
from mien.training.networks import variation
from mien.training.networks.bank import Bank, on_device
from mien.training.networks.faces import FaceTable, PseudoLabels

_AGE_STEPS = on_device([2.5, 9.5, 19.5, 29.5, 39.5, 49.5, 59.5, 69.5])
_SMILE, _UNKNOWN, _NO_SMILE = EXPRESSIONS.index("smile"), -1, -2

# The logit of being male; the age in decades from 30; logits of being past each age; and of each expression.
OUTPUTS = [1, 1, len(_AGE_STEPS), len(EXPRESSIONS)]


class Traits:
    def __init__(self, faces: FaceTable, pseudo: PseudoLabels, bank: Bank) -> None:
        self._bank, self._owners = bank, on_device(faces.owners)
        self._affines = on_device(descriptor_frames(faces.affines(pseudo)))
        self._labels = on_device(np.array([_labels(faces.sample(face)) for face in range(len(faces.owners))], float))

    def crops(self, faces: Tensor, size: int, changes: Tensor, coarsen: Tensor | int = 0) -> Tensor:
        return self._bank.crops(self._owners[faces], variation.compose(self._affines[faces], changes), size, coarsen)

    def blends(self, pairs: Tensor, weights: Tensor, size: int, changes: Tensor, coarsen: Tensor | int = 0) -> Tensor:
        """New faces from (n, 2) pairs. (n, 2) weights give the second face's share of the eyes and of the mouth."""
        first, second = (self.crops(faces, size, changes, coarsen) for faces in pairs.T)
        second = second - second.mean((1, 2), keepdim=True) + first.mean((1, 2), keepdim=True)
        lower = torch.linspace(-10, 9, size, device=pairs.device).sigmoid()
        return first.lerp(second, weights[:, :1].lerp(weights[:, 1:], lower)[..., None])

    def label_loss(self, outputs: Tensor, faces: Tensor) -> Tensor:
        """Each face counts for the labels that it has."""
        male, decades, past, expressions = outputs.split(OUTPUTS, 1)
        gender, years, expression = self._labels[faces].T
        gender_loss = _cross_entropy(male, 0.01 + 0.98 * gender[:, None])
        age_loss = 0.4 * functional.smooth_l1_loss(decades[:, 0], (years - 30) / 10, beta=0.4, reduction="none")
        age_loss = age_loss + 2 * _cross_entropy(past, (years[:, None] > _AGE_STEPS).float())
        named = functional.cross_entropy(
            expressions, expression.long().clamp(0), reduction="none", label_smoothing=0.03
        )
        unsmiling = -torch.log1p(-0.99 * expressions.softmax(1)[:, _SMILE])
        expression_loss = named * (expression >= 0) + unsmiling * (expression == _NO_SMILE)
        return (1.5 * gender_loss * (gender >= 0) + age_loss * (years >= 0) + expression_loss).mean()


def distillation_loss(outputs: Tensor, taught: Tensor) -> Tensor:
    """Logits are softened, so that the student also learns how plain each face is."""
    male, decades, past, expressions = outputs.split(OUTPUTS, 1)
    true_male, true_decades, true_past, true_expressions = taught.split(OUTPUTS, 1)
    loss = 6 * _cross_entropy(male / 2, (true_male / 2).sigmoid()) + 4 * _cross_entropy(
        past / 1.5, (true_past / 1.5).sigmoid()
    )
    loss = loss.mean() + 0.6 * functional.smooth_l1_loss(decades, true_decades, beta=0.3)
    return loss + 1.5 * functional.cross_entropy(expressions / 2, (true_expressions / 2).softmax(1))


def _cross_entropy(logits: Tensor, truths: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truths, reduction="none").mean(1)


def _labels(sample: Sample) -> list[float]:
    face = sample.face
    gender = GENDERS.index(face["gender"]) if "gender" in face else _UNKNOWN
    smile = (_SMILE if face["smile"] else _NO_SMILE) if "smile" in face else _UNKNOWN
    expression = EXPRESSIONS.index(face["expression"]) if "expression" in face else smile
    return [gender, _UNKNOWN if sample.years is None else sample.years, expression]
