"""The eye network: whether one eye can be seen, how open it is, and where its lids and its iris are."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.aam.eyes import CROP
from mien.kernels.eyes import IRIS, OPEN, POINTS, VISIBLE
from mien.training.eye_labels import Eyes
from mien.training.networks.bank import Bank, Sampler, augment, into_crops, on_device
from mien.training.networks.export import quantised
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import begin, fit_student, infer
from mien.training.networks.teacher import in_batches
from mien.training.networks.weights import float_weights
from mien.training.runner import Parts, Runner

_OUTPUTS = POINTS + 2 * (IRIS + 1)
_VIEWS = 4


class EyeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = CropEncoder((16, 24, 40), 96, depths=(1, 1))
        self.head = nn.Linear(96, _OUTPUTS)
        self.gain = nn.Buffer(torch.tensor([1.0] * POINTS + [0.06] * (_OUTPUTS - POINTS)))

    def forward(self, crops: Tensor) -> Tensor:
        return self.head(self.encoder(crops).relu()) * self.gain


class Examples:
    """Single eyes on the device. Labels are NaN where they are unknown."""

    def __init__(self, faces: list[Eyes], settings: SimpleNamespace) -> None:
        by_face, pictures, *columns = zip(*faces, strict=True)
        kinds, hidden = np.repeat(by_face, 2), np.concatenate(columns[-1]) == 0
        self._bank, self._covered = Bank(pictures), settings.covered
        self.affines, outlines, irises, self._openness, self._visible = (on_device(np.concatenate(c)) for c in columns)
        self._points = torch.cat([outlines, irises[:, None]], 1)
        self._trust = on_device([settings.trust.get(kind, settings.usual_trust) for kind in kinds])
        self._photos = on_device(np.isin(kinds, list(settings.sets)) & (kinds != "shut"))
        groups = [(np.isin(kinds, names.split()), n) for names, n in settings.batch.items()] + [
            (hidden, settings.hidden)
        ]
        self.draw = Sampler((np.flatnonzero(among), count) for among, count in groups if among.any())

    def crops(self, eyes: Tensor, affines: Tensor, coarsen: Tensor | int = 0) -> Tensor:
        return self._bank.crops(eyes // 2, affines, CROP, coarsen)

    def loss(self, network: EyeNetwork) -> Tensor:
        count = len(drawn := self.draw())
        views = augment.jitter(self.affines[drawn], 0.055, 0.1, 6, stretch=0.07)
        # `shut` differs from the other sets in sharpness, so every eye comes at any.
        crops = self.crops(drawn, views, augment.chance(0.4, count) * augment.uniform(1, 2.8, count))
        # Some eyes are replaced by what could be in front of them: skin, hair, or whatever lies near.
        covered, turns = augment.chance(self._covered, count), augment.uniform(0, 360, count)
        aside = augment.affines(augment.uniform(-1.5, 1.5, count), augment.uniform(0.8, 2.2, count), 1, turns)
        crops = self.crops(drawn, augment.compose(views, aside)).where(covered[:, None, None], crops)
        output = infer(network, augment.degrade(crops, 0.9))

        seen = into_crops(views, self._points[drawn])
        known = seen[..., 0].isfinite() & ~covered[:, None]
        misses = ((output[:, POINTS:].view(count, -1, 2) - seen.nan_to_num()).square().sum(2) + 1e-5).sqrt() * known
        placing = self._trust[drawn] * misses[:, :IRIS].mean(1) + misses[:, IRIS]
        opening = _known_loss(output[:, OPEN], self._openness[drawn].where(~covered, torch.nan))
        return (
            20 * placing.mean() + 4 * opening + _known_loss(output[:, VISIBLE], self._visible[drawn].where(~covered, 0))
        )

    def relabel(self, network: EyeNetwork) -> None:
        """Model-labels the photos' irises from several clean views, and finds the shut eyes that passed for open."""

        def answer(eyes: Tensor) -> Tensor:
            output = infer(network, self.crops(eyes, views := augment.jitter(self.affines[eyes], 0.02, 0.04, 3)))
            irises = (views[:, :, :2] * output[:, None, -2:]).sum(2) + views[:, :, 2]
            return torch.column_stack([output[:, OPEN].sigmoid(), irises])

        eyes = (self._photos & (self._visible == 1)).nonzero()[:, 0]
        answers = torch.stack([in_batches(answer, eyes) for _ in range(_VIEWS)]).mean(0)
        openness, irises = answers[:, 0], self._points[eyes, IRIS]
        self._points[eyes, IRIS] = answers[:, 1:].where(irises.isnan() & (openness[:, None] > 0.6), irises)
        given = self._openness[eyes].where(self._openness[eyes].isfinite() | (openness < 0.75), openness)
        self._openness[eyes] = given.where(openness > 0.4, torch.nan).where(openness > 0.2, 0)


def train_eye_network(faces: list[Eyes], runner: Runner, settings: SimpleNamespace) -> Parts:
    """At first only painted eyes and `pupils` have irises. Then the network labels the rest for itself."""
    schedule, network, examples = begin(runner, "eyes", settings), EyeNetwork(), Examples(faces, settings)
    loss = partial(examples.loss, network)
    fit_student("Eyes", network, loss, schedule.part("painted", 0.4), settings.rate)
    examples.relabel(network)
    fit_student("Eyes, model-labelled", network, loss, schedule.part("all", 0.6), settings.rate / 2)
    drawn = torch.cat([examples.draw() for _ in range(4)])
    return {"eyes": quantised(network, examples.crops(drawn, examples.affines[drawn]))} | float_weights("eyes", network)


def _known_loss(logits: Tensor, truths: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truths.nan_to_num(), truths.isfinite().float())
