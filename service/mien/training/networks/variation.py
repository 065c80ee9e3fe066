"""Random affines, light and damage for whole batches, without a step that would make a GPU wait for its host."""

import math

import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from mien.landmarks import MIRRORED
from mien.training.networks.bank import DEVICE, on_device

_MIRRORED = on_device(MIRRORED)
_COSINES = on_device(dct(torch.eye(8).numpy(), norm="ortho", axis=0))
_JPEG_BASIS = torch.kron(_COSINES.contiguous(), _COSINES.contiguous())
_JPEG_STEPS = on_device([10 + 7.0 * (row + column) for row in range(8) for column in range(8)])


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return uniform(math.log(low), math.log(high), *shape).exp()


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device=DEVICE).clamp(-2.5, 2.5)


def chance(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) < probability


def square_frames(x: Tensor, y: Tensor, side: Tensor, degrees: Tensor) -> Tensor:
    cos, sin = side * degrees.deg2rad().cos(), side * degrees.deg2rad().sin()
    return torch.stack([cos, -sin, x, sin, cos, y], 1).view(-1, 2, 3)


def compose(outer: Tensor, inner: Tensor) -> Tensor:
    """Sums of products, since a GPU's matrix product is too coarse for pixel coordinates."""
    return (outer[:, :, :2, None] * inner[:, None]).sum(2) + functional.pad(outer[:, :, 2:], (2, 0))


def into_crops(affines: Tensor, points: Tensor) -> Tensor:
    """(n, m, 2) points in the pictures, in their crops' own coordinates."""
    (a, b, left), (c, d, top) = affines.permute(1, 2, 0)[..., None]
    x, y = points[..., 0] - left, points[..., 1] - top
    return torch.stack([d * x - b * y, a * y - c * x], -1) / (a * d - b * c)[..., None]


def changes(count: int, amounts: Tensor | float = 1.0, stretch: float = 0.025) -> Tensor:
    """Affines that disturb others, and mirror half. An amount of 1 deviates by 2.5% in place, 5% in size and 5°."""
    x, y, zoom, turn = normal(4, count) * amounts
    moves = square_frames(0.025 * x, 0.025 * y, (0.05 * zoom).exp(), 5 * turn)
    widths = (stretch * normal(count)).exp() * (1 - 2 * chance(0.5, count))
    return torch.cat([moves[:, :, :1] * widths[:, None, None], moves[:, :, 1:]], 2)


def vary(affines: Tensor, amounts: Tensor | float, stretch: float = 0.05) -> Tensor:
    return compose(affines, changes(len(affines), amounts, stretch))


def is_mirrored(affines: Tensor) -> Tensor:
    return affines[:, 0, 0] * affines[:, 1, 1] < affines[:, 0, 1] * affines[:, 1, 0]


def unmirrored(affines: Tensor) -> Tensor:
    return torch.cat([affines[:, :, :1] * (1 - 2 * is_mirrored(affines))[:, None, None], affines[:, :, 1:]], 2)


def seen_shapes(affines: Tensor, shapes: Tensor, mirror: Tensor = _MIRRORED) -> Tensor:
    """The landmarks as the crops show them: in a mirrored one, left and right change places."""
    points = into_crops(affines, shapes)
    return points[:, mirror].where(is_mirrored(affines)[:, None, None], points)


def seen_angles(affines: Tensor, angles: Tensor) -> Tensor:
    """(n, 2) yaw and pitch as the crops show them."""
    return torch.stack([angles[:, 0] * (1 - 2 * is_mirrored(affines)), angles[:, 1]], 1)


def tight_windows(count: int, probability: float) -> Tensor:
    """For `Bank.crops`: some crops are cut off, as by a picture's edge."""
    left, right, top, bottom = 0.5 - uniform(-0.05, 0.2, 4, count) * chance(probability, count)
    return torch.stack([-left, right, -top, bottom], 1)


def occlude(crops: Tensor, covers: Tensor, probability: float) -> Tensor:
    """Hide an oval part of some crops behind the same part of `covers`."""
    count, size, _ = crops.shape
    ticks = torch.linspace(0, 1, size, device=DEVICE)
    (x, y), (width, height) = uniform(0.1, 0.9, 2, count, 1, 1), uniform(0.07, 0.3, 2, count, 1, 1)
    across, down = (ticks - x) / width, (ticks[:, None] - y) / height
    inside = across**2 + down**2 + uniform(-1.2, 1.2, count, 1, 1) * across * down < 1
    return covers.where(inside & chance(probability, count, 1, 1), crops)


def degrade(crops: Tensor, strength: float = 1.0) -> Tensor:
    """Blur or sharpen, relight, add noise to and compress (n, size, size) crops. `strength` scales how often."""
    count, size, _ = crops.shape

    def sometimes(probability: float, low: float, high: float) -> Tensor:
        return uniform(low, high, count, 1, 1) * chance(strength * probability, count, 1, 1)

    blur, padded = sometimes(0.4, -0.25, 0.45), functional.pad(crops, (1, 1), "replicate")
    crops = crops + blur * (padded[..., :-2] + padded[..., 2:] - 2 * crops) / 1.35
    padded = functional.pad(crops[:, None], (0, 0, 1, 1), "replicate")[:, 0]
    crops = crops + (blur + sometimes(0.1, -0.2, 0.1)) * (padded[:, :-2] + padded[:, 2:] - 2 * crops) / 1.35

    contrast = uniform(0.9, 1.2, count, 1, 1) - sometimes(0.35, 0, 0.65)
    levels = (crops / 255).clamp(1e-4, 1) ** log_uniform(0.6, 1.7, count, 1, 1)
    levels = levels * contrast + (1 - contrast) * uniform(0, 1, count, 1, 1)
    shade = functional.interpolate(uniform(-0.5, 0.25, count, 1, 3, 3), size, mode="bilinear", align_corners=True)
    crops = 255 * levels * (1 + shade[:, 0] * chance(0.3 * strength, count, 1, 1))
    crops = crops + torch.randn_like(crops) * sometimes(0.25, 1, 7) * contrast
    return _compress(crops, sometimes(0.2, 0.15, 1.0)).clamp(0, 255).round()


def _compress(crops: Tensor, coarseness: Tensor) -> Tensor:
    """JPEG's loss: the cosine transform of each 8×8 block is rounded."""
    count, size, _ = crops.shape
    blocks = (crops - 128).reshape(count, size // 8, 8, size // 8, 8).transpose(2, 3)
    steps = _JPEG_STEPS * coarseness + 0.01
    rounded = (blocks.reshape(count, -1, 64) @ _JPEG_BASIS.T / steps).round() * steps
    return (rounded @ _JPEG_BASIS).view(blocks.shape).transpose(2, 3).reshape(crops.shape) + 128
