"""Optimisers that improve one axis at a time: gradient descent (thesis 5.3.1) and sampling (5.3.2).

Both minimise `objective(point, context)` by moving `point` in place, and return the number of evaluations. They try
the (rounds, axes, samples) `offsets`, and stop after a round that gains less than `tolerance` (equation 5.74).
"""

from collections.abc import Callable
from typing import Any

from mien.geometry import Array
from mien.kernels.compile import inlined


@inlined
def descend(
    objective: Callable[[Array, Any], float], context: Any, point: Array, offsets: Array, rates: Array, tolerance: float
) -> int:
    """Step down the steepest central difference (equation 5.72), by each round's rate, unless that leads uphill."""
    value, evaluations = objective(point, context), 1
    for turn in range(len(offsets)):
        before = value
        for axis in range(len(point)):
            here, steepest = point[axis], 0.0
            for offset in offsets[turn, axis]:
                point[axis] = here - offset
                behind = objective(point, context)
                point[axis] = here + offset
                slope = (objective(point, context) - behind) / (2 * offset)
                if abs(slope) > abs(steepest):
                    steepest = slope
            point[axis] = here - rates[turn] * steepest
            reached = objective(point, context)
            evaluations += 2 * offsets.shape[2] + 1
            if reached < value:
                value = reached
            else:
                point[axis] = here
        if 0 < before - value < tolerance:  # no gain at all means that the rate is still too high
            break
    return evaluations


@inlined
def pick_samples(
    objective: Callable[[Array, Any], float], context: Any, point: Array, offsets: Array, tolerance: float
) -> int:
    """Move to the best of the samples along each axis (equation 5.75)."""
    value, evaluations = objective(point, context), 1
    for turn in range(len(offsets)):
        before = value
        for axis in range(len(point)):
            here = best = point[axis]
            for offset in offsets[turn, axis]:
                point[axis] = here + offset
                sampled = objective(point, context)
                evaluations += 1
                if sampled < value:
                    value, best = sampled, point[axis]
            point[axis] = best
        if 0 < before - value < tolerance:  # no gain at all means that the samples are still too far apart
            break
    return evaluations
