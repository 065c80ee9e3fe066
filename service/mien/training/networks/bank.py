"""Every training picture in one tensor, so that a whole batch of crops is cut on the device at once."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from mien.geometry import Array
from mien.imaging.pyramid import WIDEST_STEP, Pyramid
from mien.training.augmentation import Augmenter

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

augment = Augmenter(xp=torch, device=DEVICE)

_LEVELS = 5


def on_device(values: Array | Sequence[float]) -> Tensor:
    tensor = torch.as_tensor(np.asarray(values), device=DEVICE)
    return tensor.float() if tensor.is_floating_point() else tensor


class Bank:
    def __init__(self, pictures: Sequence[Pyramid]) -> None:
        levels = [picture.level(WIDEST_STEP * 2**index) for picture in pictures for index in range(_LEVELS)]
        firsts = np.cumsum([0, *(pixels.size for pixels, _ in levels[:-1])])
        self._pixels = on_device(np.concatenate([pixels.ravel() for pixels, _ in levels]))
        self._layout = on_device(np.column_stack([firsts, [(*pixels.shape, shrink) for pixels, shrink in levels]]))

    def crops(
        self,
        pictures: Tensor,
        affines: Tensor,
        size: int,
        coarsen: Tensor | int = 0,
        window: Tensor | None = None,
        fill: Tensor | None = None,
    ) -> Tensor:
        """(n, size, size) grey levels, as `Pyramid.crop` cuts them.

        `coarsen` halves the detail so many times. Outside `window`, (n, 4) limits left, right, top and bottom in a
        crop's own coordinates, its edge is repeated.
        """
        steps = affines[:, :, 0].norm(dim=1) / size
        levels = (((steps / WIDEST_STEP).log2().ceil().clamp(min=0)) + coarsen).long().clamp(max=_LEVELS - 1)
        first, height, width, shrink = self._layout[pictures * _LEVELS + levels].T[..., None, None]
        ticks = (torch.arange(size, device=affines.device) + 0.5) / size - 0.5
        across, down = ticks[None, None, :], ticks[None, :, None]
        if window is not None:
            left, right, top, bottom = window.T[..., None, None]
            across, down = across.clamp(left, right), down.clamp(top, bottom)
        x, y = (
            (a * across + b * down + c + 0.5) / shrink - 0.5 for a, b, c in affines.permute(1, 2, 0)[..., None, None]
        )
        inside = (x > -1) & (x < width) & (y > -1) & (y < height)
        x, y = x.clamp(min=0).minimum(width - 1), y.clamp(min=0).minimum(height - 1)
        column, row = x.long(), y.long()
        here = first + row * width + column
        beside = (column < width - 1).long()
        below = (row < height - 1) * width
        upper, lower = (
            self._pixels[at].float().lerp(self._pixels[at + beside].float(), x - column) for at in (here, here + below)
        )
        crops = upper.lerp(lower, y - row)
        return crops if fill is None else crops.where(inside, fill[:, None, None])


class Sampler:
    """Draws a batch that holds a fixed number from each of several groups of indices."""

    def __init__(self, groups: Iterable[tuple[Array, int]]) -> None:
        members, counts = zip(*groups, strict=True)
        lengths = np.array([len(group) for group in members])
        self._members = on_device(np.concatenate(members))
        self._firsts, self._lengths = (on_device(np.repeat(v, counts)) for v in (lengths.cumsum() - lengths, lengths))

    def __call__(self) -> Tensor:
        return self._members[self._firsts + torch.randint_like(self._lengths, 1 << 30) % self._lengths]


def into_crops(affines: Tensor, points: Tensor) -> Tensor:
    """(n, m, 2) points in the pictures, in their crops' own coordinates."""
    (a, b, left), (c, d, top) = affines.permute(1, 2, 0)[..., None]
    x, y = points[..., 0] - left, points[..., 1] - top
    return torch.stack([d * x - b * y, a * y - c * x], -1) / (a * d - b * c)[..., None]


def is_mirrored(affines: Tensor) -> Tensor:
    return affines[:, 0, 0] * affines[:, 1, 1] < affines[:, 0, 1] * affines[:, 1, 0]


def seen_shapes(affines: Tensor, shapes: Tensor, mirror: Tensor) -> Tensor:
    """The landmarks as the crops show them: in a mirrored one, left and right change places."""
    points = into_crops(affines, shapes)
    return points[:, mirror].where(is_mirrored(affines)[:, None, None], points)


def seen_angles(affines: Tensor, angles: Tensor) -> Tensor:
    """(n, 2) yaw and pitch as the crops show them."""
    return torch.stack([angles[:, 0] * (1 - 2 * is_mirrored(affines)), angles[:, 1]], 1)
