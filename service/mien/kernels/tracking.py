"""What a track does to each frame's landmarks."""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel


@inlined
def gain(change: float, noise: float, resting: float) -> float:
    """How much of a change to follow: `resting` of what is well within the noise, and nearly all of what is not."""
    return resting + (1 - resting) * change * change / (change * change + noise * noise)


@kernel
def steady_shape(
    steady: Array, shape: Array, parts: Array, head_noise: float, part_noise: float, resting: float
) -> None:
    """Move `steady` toward `shape`: first as a whole, then each run of points between `parts` by itself."""
    shift_x = shift_y = 0.0
    for point in range(len(shape)):
        shift_x += (shape[point, 0] - steady[point, 0]) / len(shape)
        shift_y += (shape[point, 1] - steady[point, 1]) / len(shape)
    follow = gain(np.hypot(shift_x, shift_y), head_noise, resting)
    for part in range(len(parts) - 1):
        points, energy = range(parts[part], parts[part + 1]), 0.0
        for point in points:
            energy += (shape[point, 0] - steady[point, 0] - shift_x) ** 2
            energy += (shape[point, 1] - steady[point, 1] - shift_y) ** 2
        own = gain(np.sqrt(energy / len(points)), part_noise, resting)
        for point in points:
            steady[point, 0] += follow * shift_x + own * (shape[point, 0] - steady[point, 0] - shift_x)
            steady[point, 1] += follow * shift_y + own * (shape[point, 1] - steady[point, 1] - shift_y)


@kernel
def steady_angles(steady: Array, angles: Array, noise: float, resting: float) -> None:
    for axis in range(len(angles)):
        change = (angles[axis] - steady[axis] + 180) % 360 - 180
        steady[axis] += gain(change, noise, resting) * change


@kernel
def spans(shape: Array, pairs: Array) -> Array:
    """The mean distance between the points of each of (groups, n, 2) pairs."""
    lengths = np.zeros(len(pairs))
    for group in range(len(pairs)):
        for first, second in pairs[group]:
            lengths[group] += np.hypot(shape[first, 0] - shape[second, 0], shape[first, 1] - shape[second, 1])
    return lengths / pairs.shape[1]
