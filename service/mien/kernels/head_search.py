"""The 2.5D model's search: bounded simplexes across the range of yaw (sections 3.1 to 3.3 of its paper)."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import pack, warp
from mien.kernels.compile import kernel
from mien.kernels.head import POSE, SCALE, YAW, Head, place
from mien.kernels.linear import add_combination, dot, project
from mien.kernels.simplex import nelder_mead

EUCLIDEAN, CORRELATION, MUTUAL_INFORMATION = range(3)
# The histograms span this many contrasts to each side of the mean grey.
BINS, SPAN = 16, 3.0


class HeadSearch(NamedTuple):
    """The simplex moves the leading parameters, in steps from −1 to 1."""

    limits: Array  # (axes,) how far each may move from its origin
    measure: int = CORRELATION
    simplexes: int = 1
    restarts: int = 0
    budget: int = 300  # of evaluations, for each simplex
    tolerance: float = 1e-3
    first_step: float = 0.5
    pull: float = 0.0  # tethers the parameters to their origin


class Context(NamedTuple):
    head: Head
    plan: HeadSearch
    quads: Array  # the packed patch
    origin: Array  # the parameters that the steps start from
    rest: Array  # what of the 2D shape the model cannot express
    yaws: Array  # the least and most step in yaw


@kernel
def visibility(head: Head, shape: Array, scale: float) -> Array:
    """How much each triangle of a flat 2D shape counts: less as it turns away, and nothing once it shows its back."""
    shares, points = np.empty(len(head.triangles), np.float32), shape.reshape(-1, 2)
    for index in range(len(shares)):
        a, b, c = head.triangles[index, 0], head.triangles[index, 1], head.triangles[index, 2]
        x, y = points[a, 0], points[a, 1]
        area = ((points[b, 0] - x) * (points[c, 1] - y) - (points[b, 1] - y) * (points[c, 0] - x)) / 2
        share = area / (head.areas[index] * scale * scale)
        shares[index] = min(share, 1) if share > 0 else 0
    return shares


@kernel
def textures(head: Head, quads: Array, parameters: Array, rest: Array) -> tuple[Array, Array, Array]:
    """The picture under the model at unit contrast, the synthesis (equation 3), and weights that sum to 1.

    `rest` is added to the model's 2D shape. The modes that move no landmark need no search: a projection finds them.
    """
    points, shape = place(head.mean_shape, head.shape_basis, head.slides, parameters), rest.copy()
    for index in range(len(points)):
        shape[2 * index] += points[index, 0]
        shape[2 * index + 1] += points[index, 1]
    seen, shares = warp(quads, shape, head.corners, head.barycentric), visibility(head, shape, parameters[SCALE])
    weights, unexplained, synthesis = np.empty_like(seen), np.empty_like(seen), head.mean_texture.copy()
    for pixel in range(len(seen)):
        weights[pixel] = shares[head.owners[pixel]]
    total, first, second = np.float32(1e-6), np.float32(0), np.float32(0)
    for pixel in range(len(seen)):
        seen[pixel] -= np.float32(128)
        weight, grey = weights[pixel], seen[pixel]
        total, first, second = total + weight, first + weight * grey, second + weight * grey * grey
    mean = first / total
    gain = np.float32(1 / np.sqrt(second / total - mean * mean + 1))
    add_combination(synthesis, parameters[POSE:], head.texture_basis)
    for pixel in range(len(seen)):
        seen[pixel] = (seen[pixel] - mean) * gain
        unexplained[pixel] = weights[pixel] * (seen[pixel] - synthesis[pixel])
        weights[pixel] /= total
    add_combination(synthesis, project(head.texture_only, unexplained), head.texture_only)
    return seen, synthesis, weights


@kernel
def agreement(seen: Array, synthesis: Array, weights: Array) -> tuple[float, float]:
    """The mean square distance of two textures, and their correlation (equation 6). `seen` has a mean of zero."""
    b = aa = bb = ab = np.float32(0)
    for pixel in range(len(seen)):
        weight, grey, model = weights[pixel], seen[pixel], synthesis[pixel]
        b, bb = b + weight * model, bb + weight * model * model
        aa, ab = aa + weight * grey * grey, ab + weight * grey * model
    return float(aa + bb - 2 * ab), ab / np.sqrt(aa * (bb - b * b) + 1e-6)


@kernel
def mutual_information(seen: Array, synthesis: Array, weights: Array) -> float:
    """Equations 7 and 8, in nats. A pixel is shared among four bins, so that the measure has no jumps."""
    joint, rows, columns = np.zeros((BINS, BINS)), np.zeros(BINS), np.zeros(BINS)
    for pixel in range(len(seen)):
        (row, down), (column, across) = _bin(seen[pixel]), _bin(synthesis[pixel])
        upper, lower = weights[pixel] * (1 - down), weights[pixel] * down
        for at, weight in (row, upper), (row + 1, lower):
            joint[at, column] += weight * (1 - across)
            joint[at, column + 1] += weight * across
    for row in range(BINS):
        for column in range(BINS):
            rows[row], columns[column] = rows[row] + joint[row, column], columns[column] + joint[row, column]
    return _entropy(rows) + _entropy(columns) - _entropy(joint.reshape(-1))


@kernel
def _bin(grey: float) -> tuple[int, float]:
    position = (grey + SPAN) * (BINS - 1) / (2 * SPAN)
    position = min(position, BINS - 1.001) if position > 0 else 0.0
    return int(position), position - int(position)


@kernel
def _entropy(shares: Array) -> float:
    total = 0.0
    for share in shares:
        total -= share * np.log(share + 1e-12)
    return total


@kernel
def _bounded(plan: HeadSearch, origin: Array, yaws: Array, steps: Array) -> tuple[Array, float]:
    """The parameters at the nearest point within the limits, and how far outside them the steps are."""
    parameters, outside = origin.copy(), 0.0
    for axis in range(len(steps)):
        step = min(max(steps[axis], yaws[0]), yaws[1]) if axis == YAW else min(max(steps[axis], -1), 1)
        parameters[axis] += step * plan.limits[axis]
        outside += abs(steps[axis] - step)
    return parameters, outside


@kernel
def head_mismatch(steps: Array, context: Context) -> float:
    """Each measure is on the scale of the log of what is left unexplained, so one pull and tolerance suit all."""
    plan = context.plan
    parameters, outside = _bounded(plan, context.origin, context.yaws, steps)
    seen, synthesis, weights = textures(context.head, context.quads, parameters, context.rest)
    if plan.measure == MUTUAL_INFORMATION:
        error = -2 * mutual_information(seen, synthesis, weights)
    else:
        distance, correlation = agreement(seen, synthesis, weights)
        error = np.log(0.001 + (distance if plan.measure == EUCLIDEAN else 1 - correlation))
    return float(error + outside + plan.pull * dot(steps, steps))


@kernel
def search_heads(
    head: Head, plan: HeadSearch, patches: Array, origins: Array, rests: Array
) -> tuple[Array, Array, Array]:
    """Each face's best parameters, the correlation there, and the number of evaluations.

    Each simplex has its own part of the range of yaw. A restart spans a new one at the best point, over all of it.
    """
    count, axes, parts = len(patches), len(plan.limits), plan.simplexes
    found, correlations, spent = np.empty_like(origins), np.empty(count, np.float32), np.zeros(count, np.float32)
    simplex, yaws = np.empty((axes + 1, axes), np.float32), np.empty(2, np.float32)
    for face in range(count):
        quads, best, least = pack(patches[face]), np.zeros(axes, np.float32), np.inf
        for run in range(parts + plan.restarts):
            yaws[0], yaws[1] = (2 * run / parts - 1, 2 * (run + 1) / parts - 1) if run < parts else (-1.0, 1.0)
            for axis in range(axes):
                start = best[axis] if run >= parts else (yaws[0] + yaws[1]) / 2 if axis == YAW else 0
                for vertex in range(axes + 1):
                    simplex[vertex, axis] = start
                step = plan.first_step / (parts if axis == YAW else 1)
                simplex[axis + 1, axis] += -step if start > 0 else step
            context = Context(head, plan, quads, origins[face], rests[face], yaws)
            steps, value, evaluations = nelder_mead(head_mismatch, context, simplex, plan.budget, plan.tolerance)
            spent[face] += evaluations
            if run == 0 or value < least:
                best, least = steps.copy(), value
                parameters, _ = _bounded(plan, origins[face], yaws, steps)
                for index in range(len(parameters)):
                    found[face, index] = parameters[index]
        correlations[face] = agreement(*textures(head, quads, found[face], rests[face]))[1]
    return found, correlations, spent
