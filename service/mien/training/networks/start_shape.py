"""The start-shape network: landmarks, angles, whether there is a face at all, and its own expected error."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.aam.start import CROP
from mien.geometry import Array
from mien.training.networks import variation
from mien.training.networks.bank import Bank, Sampler, on_device
from mien.training.networks.faces import REPOSED, FaceTable, PseudoLabels
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import Schedule, export, fit_student, infer
from mien.training.networks.quantise import quantise

_BATCH = {
    "300w": 170,
    "wflw": 30,
    REPOSED: 110,
    "wider": 170,
    "fairface": 190,
    "ferplus": 50,
    "genki": 70,
    "london": 20,
    "pointing04": 30,
}
_BACKGROUND = 184
_LEAST_WIDTH = 14


class StartNetwork(nn.Module):
    def __init__(self, template: Array) -> None:
        super().__init__()
        self.encoder = CropEncoder((16, 24, 48, 80), 192)
        self.head = nn.Linear(192, 4 + template.size)
        self.head.weight.data *= 0.1
        self.offset = nn.Buffer(torch.tensor([0, -4, 0, 0, *template.ravel().tolist()]))
        self.gain = nn.Buffer(torch.tensor([1, 0.3, 7.5, 7.5, *[0.03] * template.size]))

    def forward(self, crops: Tensor) -> Tensor:
        """For each crop: a face logit, the log of the expected error, yaw and pitch, then the points."""
        return self.head(self.encoder(crops).relu()) * self.gain + self.offset


def train_start_shape(
    faces: FaceTable,
    pseudo: PseudoLabels,
    bank: Bank,
    false_alarms: tuple[Array, Array],
    schedule: Schedule,
    path: Path,
    batch: Mapping[str, int] = _BATCH,
    background: int = _BACKGROUND,
) -> None:
    """`false_alarms` are pictures, and affines in them that hold no face. A batch has `background` of those."""
    real = sum(batch.values())
    mirror = on_device(np.arange(len(faces.template)) if faces.mirror is None else faces.mirror)
    network, face_affines = StartNetwork(faces.template), faces.affines(pseudo)
    large = np.flatnonzero(faces.boxes[:, 2] >= _LEAST_WIDTH)
    groups = [(faces.favouring_turns(np.intersect1d(faces.of(name), large), pseudo), n) for name, n in batch.items()]
    draw = Sampler([*groups, (len(face_affines) + np.arange(len(false_alarms[0])), background)])
    owners, aligned = (
        on_device(np.concatenate(both)) for both in zip((faces.owners, face_affines), false_alarms, strict=True)
    )
    shapes, angles, uncertainties = map(on_device, pseudo)
    is_face = on_device(np.arange(real + background) < real).float()

    def batch_loss() -> Tensor:
        drawn = draw()
        count, face = len(drawn), drawn[:real]
        # Most affines come from the detector or an earlier answer; some from a rough box.
        affines = variation.vary(aligned[drawn], 1.1 + 1.9 * variation.chance(0.25, count))
        affines = variation.unmirrored(affines) if faces.mirror is None else affines
        window = variation.tight_windows(count, 0.1)
        crops = bank.crops(owners[drawn], affines, CROP, variation.chance(0.1, count), window)
        covers = crops[-background:].repeat(count // background + 1, 1, 1)[:count]
        output = infer(network, variation.degrade(variation.occlude(crops, covers, 0.25), 0.8))

        points, affines, doubt = output[:real, 4:].view(real, -1, 2), affines[:real], uncertainties[face].clamp(max=0.1)
        misses = points - variation.seen_shapes(affines, shapes[face], mirror)
        errors = (misses.square().sum(2) + 1e-8).sqrt().mean(1)
        turns = (output[:real, 2:4] - variation.seen_angles(affines, angles[face])).abs().mean(1)
        trust = uncertainties[face].isfinite() / (1 + doubt / 0.04)
        self_doubt = (output[:real, 1] - errors.detach().hypot(doubt).log()).abs().mean()
        face_loss = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
        return (trust * (100 * errors + 0.08 * turns)).mean() + 0.3 * self_doubt + 2 * face_loss

    fit_student("Start shape", network, batch_loss, schedule)
    export(network, torch.zeros(1, CROP, CROP, dtype=torch.uint8), [0], path)
    drawn = draw()
    quantise(path, bank.crops(owners[drawn], variation.vary(aligned[drawn], 1.0), CROP).byte().cpu().numpy())
