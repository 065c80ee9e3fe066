"""The face detector: for each cell of two grids, a score and the affine that the start network should look through."""

from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.detection.detector import STRIDES
from mien.geometry import affine_side
from mien.kernels.boxes import BLOCK, FACE_SHARE
from mien.training.networks.bank import Sampler, augment, into_crops, on_device
from mien.training.networks.export import export
from mien.training.networks.faces import FaceTable
from mien.training.networks.layers import DownBlock, convolution, separable
from mien.training.networks.loop import begin, fit_student, start_from_base
from mien.training.networks.weights import float_weights
from mien.training.runner import Parts, Runner

_CROP = 128
# The face sizes, in the network's pixels, that each grid answers for.
_SIZES = (12, 40), (30, 120)
_MOST_IN_SCENE, _MOST_IN_CROP = 256, 24


class DetectorNetwork(nn.Module):
    """Depthwise convolutions find as many faces here as dense ones, in three quarters of the time."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = 32, 64, 96
        self.stem = convolution(BLOCK**2, 16, kernel=1)
        self.stages = nn.ModuleList(
            [
                DownBlock(convolution(16, fine, kernel=2, stride=2), *(separable(fine, fine) for _ in range(2))),
                DownBlock(separable(fine, middle, stride=2), *(separable(middle, middle) for _ in range(3))),
                DownBlock(separable(middle, coarse, stride=2), *(separable(coarse, coarse) for _ in range(3))),
            ]
        )
        self.lower_coarse = convolution(coarse, middle, kernel=1)
        self.lower_middle = convolution(middle, fine, kernel=1)
        self.mix_middle, self.mix_fine = separable(middle, middle), separable(fine, fine)
        self.heads = nn.ModuleList([nn.Conv2d(fine, 5, 1), nn.Conv2d(middle, 5, 1)])
        for name, parameter in self.heads.named_parameters():
            parameter.data = torch.tensor([-4.0, 0, 0, 1, 0]) if "bias" in name else parameter.data * 0.1

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor]:
        """From `into_blocks` to, for each cell: logit, centre offset, log size and roll."""
        fine = self.stages[0](self.stem(blocks.permute(0, 3, 1, 2)).relu())
        middle = self.stages[1](fine)
        coarse = self.stages[2](middle)
        middle = self.mix_middle(middle + functional.interpolate(self.lower_coarse(coarse), scale_factor=2)).relu()
        fine = self.mix_fine(fine + functional.interpolate(self.lower_middle(middle), scale_factor=2)).relu()
        return self.heads[0](fine), self.heads[1](middle)


class Scenes:
    """Draws training crops with the faces in them."""

    def __init__(self, faces: FaceTable, settings: SimpleNamespace) -> None:
        affines = faces.affines()
        sizes = FACE_SHARE * affine_side(affines)
        self._bank = faces.bank
        self._round_faces = Sampler(faces.groups(settings.batch, least_width=10))
        self._anywhere = Sampler((np.flatnonzero(faces.picture_sets == s), n) for s, n in settings.anywhere.items())
        self._affines, self._sizes = on_device(affines), on_device(sizes)
        self._owners = on_device(faces.owners)
        self._clear = on_device(faces.clear)
        self._aligned = on_device(np.isfinite(faces.pseudo.uncertainties))
        self._firsts = on_device(np.searchsorted(faces.owners, np.arange(len(faces.samples) + 1)))
        self._largest_first = on_device(np.lexsort([-sizes, faces.owners]))
        self._extents = on_device(np.array([sample.picture.pixels.shape[::-1] for sample in faces.samples], float))
        self._wholly_labelled = on_device(np.isin(faces.picture_sets, settings.wholly_labelled))

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """Crops; `_faces_in` each; and whether the rest of each is known to be background."""
        face, scene = self._round_faces(), self._anywhere()
        size = self._sizes[face]
        count = len(face) + len(scene)
        seen_size = 13 * ((3 * size).clamp(max=115) / 13) ** augment.uniform(0, 1, len(face))
        side = _CROP * size / seen_size
        centres = self._affines[face, :, 2] + augment.uniform(-0.5, 0.5, len(face), 2) * (side - 0.6 * size)[:, None]
        centres = torch.cat([centres, self._extents[scene] * augment.uniform(0.1, 0.9, len(scene), 2)])
        sides = torch.cat([side, _CROP * augment.log_uniform(0.5, 4, len(scene))])
        degrees = augment.uniform(-48, 48, count).where(augment.chance(0.2, count), 6 * augment.normal(count))
        # A scene on its side or its head is new background.
        degrees[len(face) :] += augment.uniform(0, 360, len(scene)) * augment.chance(0.3, len(scene))
        affines = augment.vary(augment.affines(centres[:, 0], centres[:, 1], sides, degrees), 0.0, 0.07)
        pictures = torch.cat([self._owners[face], scene])
        fill = (128 + 90 * augment.normal(count) * augment.chance(0.6, count)).clamp(0, 255)
        crops = augment.degrade(self._bank.crops(pictures, affines, _CROP, fill=fill), 0.5)
        return crops, self._faces_in(pictures, affines), self._wholly_labelled[pictures]

    def _faces_in(self, pictures: Tensor, affines: Tensor) -> Tensor:
        """(6, n, faces): centre, size, roll, whether it is a target, and whether its roll is known."""
        slots = self._firsts[pictures, None] + torch.arange(_MOST_IN_SCENE, device=affines.device)
        faces = self._largest_first[slots.clamp(max=len(self._sizes) - 1)]
        origins = self._affines[faces, :, 2]
        centres = into_crops(affines, origins)
        down = into_crops(affines, origins + self._affines[faces, :, 1]) - centres
        sizes = FACE_SHARE * _CROP * down.norm(dim=2)
        rolls = torch.atan2(-down[..., 0], down[..., 1])
        x, y = _CROP * (centres.permute(2, 0, 1) + 0.5)
        in_view = (slots < self._firsts[pictures + 1, None]) & (_CROP * (centres.abs().amax(2) - 0.5) < sizes / 2)
        target = self._clear[faces] & (rolls.abs() < 1.1) & (centres.abs().amax(2) < 0.5)
        table = torch.stack([x.where(in_view, -1e4), y, sizes, rolls, target.float(), self._aligned[faces].float()])
        return table.gather(2, (sizes * in_view).topk(_MOST_IN_CROP).indices.expand(len(table), -1, -1))


def _grid_loss(grid: Tensor, faces: Tensor, background: Tensor, stride: int, smallest: int, largest: int) -> Tensor:
    x, y, size, roll, target, aligned = faces[..., None, None]
    ticks = torch.arange(_CROP // stride, device=grid.device) + 0.5
    dx, dy = torch.broadcast_tensors(x / stride - ticks, y / stride - ticks[:, None])
    apart = dx.abs().maximum(dy.abs())
    away = apart * stride / size
    target = target > 0
    on_face, central = (away <= 0.55) | (apart <= 1), (away < 0.33) | (apart < 1)
    # A face far too large for this grid is background: its eyes and mouth must not pass for faces.
    fits = target & central & (size < 1.6 * largest)
    face = (fits & (size >= smallest) & (size <= largest) & ((away < 0.18) | (apart < 0.6))).any(1)
    unsure = (fits | (on_face & ~target & (size > 0.4 * smallest))).any(1)
    counted = face | ((background[:, None, None] | on_face.any(1)) & ~unsure)
    surprise = functional.binary_cross_entropy_with_logits(grid[:, 0], face.float(), reduction="none")
    focal = (counted * surprise * (1 - (-surprise).exp())).sum()

    nearness = apart.where(fits & (size > 0.7 * smallest), 1e3)
    owner = (nearness == nearness.amin(1, keepdim=True)) & (nearness < 1e3)
    _, found_x, found_y, found_size, found_roll = grid[:, :, None].unbind(1)
    place = 2 * stride / size * ((found_x - dx).abs() + (found_y - dy).abs())
    misses = place + 1.5 * (found_size - (size / stride).log()).abs() + aligned * (found_roll - roll).abs()
    return focal + 0.15 * (owner * misses).sum()


def train_detector(faces: FaceTable, runner: Runner, settings: SimpleNamespace) -> Parts:
    schedule = begin(runner, "detector", settings)
    network, scenes = DetectorNetwork(), Scenes(faces, settings)
    start_from_base(network, "detector", runner)

    def batch_loss() -> Tensor:
        crops, in_view, background = scenes.draw()
        blocks = functional.pixel_unshuffle(crops[:, None] - 128, BLOCK).permute(0, 2, 3, 1)
        # In float32, since a CPU takes thirty times as long over a strided depthwise convolution in bfloat16.
        grids = zip(network(blocks), STRIDES, _SIZES, strict=True)
        fine, middle = (_grid_loss(grid, in_view, background, stride, *sizes) for grid, stride, sizes in grids)
        return (fine + middle) / (4 * len(crops))

    fit_student("Detector", network, batch_loss, schedule, settings.rate)
    example = torch.zeros(1, _CROP // BLOCK, _CROP // BLOCK, BLOCK**2)
    return {"detector": export(network, example, [1, 2])} | float_weights("detector", network)
