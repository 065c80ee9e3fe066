"""The appearance search: Nelder-Mead over the pose and the leading appearance coefficients."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import locate, normalise, pack, sample, warp
from mien.kernels.compile import kernel
from mien.kernels.linear import add_combination, dot, project
from mien.kernels.pixels import halve
from mien.kernels.simplex import nelder_mead

STEEPEST = 15


class Context(NamedTuple):
    """What the objective knows of one face."""

    quads: Array  # its relief, packed
    start: Array  # (3 × pixels,) the pixels' x, their y and their synthesised grey
    pixel_moves: Array
    moved: Array  # the start after the last evaluation's steps
    fetched: Array  # scratch space
    seen: Array  # (pixels,) the picture's greys at the last evaluation
    pull: float


class Search(NamedTuple):
    """The search looks at some of the texture's pixels. A unit step along an axis is a typical error of the start."""

    corners: Array  # (pixels, 3)
    barycentric: Array  # (pixels, 3)
    mean_texture: Array  # (pixels,)
    texture_basis: Array  # (modes, pixels) orthonormal over these pixels
    shape_moves: Array  # (axes, 2 × landmarks) in patch pixels
    pixel_moves: Array  # (axes, 3 × pixels) what a step does to the pixels' x, their y and their synthesised grey
    simplex: Array  # (axes + 1, axes) the first one
    pull: float  # the weight of the start against the picture
    budget: int  # of evaluations
    tolerance: float
    most_deformation: float  # a fit whose shape is more deformed than this has diverged

    def to_arrays(self) -> dict[str, Array]:
        """As one part of a bundle."""
        parts = self._asdict()
        settings = [parts.pop(name) for name in ("pull", "budget", "tolerance")]
        return parts | {
            "settings": np.array(settings, "f4"),
            "most_deformation": np.array([self.most_deformation], "f4"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Search":
        parts: dict[str, Any] = dict(arrays)
        (pull, budget, tolerance), (limit,) = parts.pop("settings"), parts.pop("most_deformation")
        return cls(**parts, pull=pull, budget=int(budget), tolerance=tolerance, most_deformation=limit)


@kernel
def relief(patch: Array) -> Array:
    """What the search looks at: the patch at half size, each pixel as its limited steps up from eight neighbours.

    Its few samples would see a sharper patch as noise, and lighting or a strong edge would outweigh the features.
    """
    side, half = len(patch) // 2, halve(patch).reshape(-1)
    first, count = 2 * side, (side - 4) * side
    result = np.full(side * side, 128, np.int16)
    centre, target = half[first:], result[first:]
    for offset in 2, -2, 2 * side, -2 * side, side + 1, side - 1, 1 - side, -1 - side:
        neighbour = half[first + offset :]
        for index in range(count):
            target[index] += min(max(np.int16(centre[index]) - np.int16(neighbour[index]), -STEEPEST), STEEPEST)
    return result.astype(np.uint8).reshape(side, side)


@kernel
def mismatch(steps: Array, context: Context) -> float:
    """The log of what the synthesis leaves unexplained at any brightness and contrast, plus a pull to the start."""
    moved, seen, count = context.moved, context.seen, len(context.seen)
    for index in range(len(moved)):
        moved[index] = context.start[index]
    add_combination(moved, steps, context.pixel_moves)
    sample(context.quads, moved[:count], moved[count : 2 * count], context.fetched, seen)
    synthesis = moved[2 * count :]
    a = b = aa = bb = ab = np.float32(0)
    for pixel in range(count):
        grey, model = seen[pixel] - np.float32(128), synthesis[pixel]
        a, b, aa, bb, ab = a + grey, b + model, aa + grey * grey, bb + model * model, ab + grey * model
    correlation = (ab - a * b / count) / np.sqrt((aa - a * a / count + count) * (bb - b * b / count))
    return np.log(1.001 - correlation) + context.pull * dot(steps, steps)


@kernel
def begin(model: Search, patch: Array, shape: Array) -> Context:
    """Prepare the objective for steps away from `shape`."""
    count, quads, halved = len(model.corners), pack(relief(patch)), np.empty_like(shape)
    for index in range(len(shape)):
        halved[index] = (shape[index] - 0.5) / 2
    places = locate(halved, model.corners, model.barycentric)
    seen = warp(quads, halved, model.corners, model.barycentric)
    normalise(seen)
    start = np.empty(3 * count, np.float32)
    for pixel in range(count):
        start[pixel], start[count + pixel] = places[0, pixel], places[1, pixel]
        start[2 * count + pixel] = model.mean_texture[pixel]
        seen[pixel] -= model.mean_texture[pixel]
    add_combination(start[2 * count :], project(model.texture_basis, seen), model.texture_basis)
    return Context(quads, start, model.pixel_moves, np.empty_like(start), np.empty(count, np.uint32), seen, model.pull)


@kernel
def search(model: Search, patch: Array, shape: Array) -> int:
    """Move `shape` to where the picture best matches the synthesis, and return the number of evaluations.

    The search adds to the shape, so whatever of it the model cannot express is kept.
    """
    context = begin(model, patch, shape)
    steps, _, evaluations = nelder_mead(mismatch, context, model.simplex.copy(), model.budget, model.tolerance)
    add_combination(shape, steps, model.shape_moves)
    return evaluations
