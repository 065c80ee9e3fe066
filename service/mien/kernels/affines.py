"""Moving shapes between crops and the picture."""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel


@kernel
def follow(affines: Array, outputs: Array, solver: Array) -> tuple[Array, Array, Array]:
    """From the start network's outputs: the shapes in the picture, their own affines, and how far those drifted."""
    count, points = len(affines), len(solver) // 2
    shapes = np.empty((count, points, 2), np.float32)
    aligned, drifts = np.zeros((count, 2, 3), np.float32), np.empty(count, np.float32)
    for face in range(count):
        old, new = affines[face], aligned[face]
        for point in range(points):
            x, y = outputs[face, 4 + 2 * point], outputs[face, 5 + 2 * point]
            for axis in range(2):
                shapes[face, point, axis] = old[axis, 0] * x + old[axis, 1] * y + old[axis, 2]
                for entry in range(6):
                    new[entry // 3, entry % 3] += shapes[face, point, axis] * solver[2 * point + axis, entry]
        shift = np.hypot(new[0, 2] - old[0, 2], new[1, 2] - old[1, 2])
        twist = np.hypot(new[0, 0] - old[0, 0], new[1, 0] - old[1, 0])
        drifts[face] = (shift + 0.3 * twist) / np.hypot(old[0, 0], old[1, 0])  # points lie about 0.3 from the centre
    return shapes, aligned, drifts


@kernel
def into_patch(affine: Array, shape: Array, side: int) -> Array:
    """An (n, 2) shape in the picture as a flat one in the pixels of a similarity affine's crop."""
    cos, sin = affine[0, 0], affine[1, 0]
    gain = side / (cos * cos + sin * sin)
    flat = np.empty(shape.size, np.float32)
    for point in range(len(shape)):
        x, y = shape[point, 0] - affine[0, 2], shape[point, 1] - affine[1, 2]
        flat[2 * point] = (cos * x + sin * y) * gain + (side - 1) / 2
        flat[2 * point + 1] = (cos * y - sin * x) * gain + (side - 1) / 2
    return flat


@kernel
def out_of_patch(affine: Array, flat: Array, side: int, shape: Array) -> None:
    for point in range(len(shape)):
        x, y = (flat[2 * point] + 0.5) / side - 0.5, (flat[2 * point + 1] + 0.5) / side - 0.5
        for axis in range(2):
            shape[point, axis] = affine[axis, 0] * x + affine[axis, 1] * y + affine[axis, 2]
