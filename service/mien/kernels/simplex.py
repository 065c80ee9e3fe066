"""The Nelder-Mead search (thesis 5.3.3)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel

REFLECT, EXPAND, CONTRACT, SHRINK = 1.0, 2.0, 0.5, 0.5


@inlined
def nelder_mead(
    objective: Callable[[Array, Any], float], context: Any, simplex: Array, budget: int, tolerance: float
) -> tuple[Array, float, int]:
    """Minimise `objective(point, context)` by moving the (d + 1, d) `simplex` in place.

    Starts no further step once `budget` evaluations are spent, or the vertices' values agree within `tolerance`.
    Returns the best vertex, its value and the number of evaluations.
    """
    size = len(simplex)
    values = np.empty(size)
    reflected, other = np.empty_like(simplex[0]), np.empty_like(simplex[0])
    for vertex in range(size):
        values[vertex] = objective(simplex[vertex], context)
    evaluations = size
    best, runner_up, worst = _rank(values)
    while evaluations < budget and values[worst] - values[best] > tolerance:
        _beyond_centroid(simplex, worst, REFLECT, reflected)
        value = objective(reflected, context)
        evaluations += 1
        if values[best] <= value < values[runner_up]:
            _replace(simplex, values, worst, reflected, value)
        else:
            expand = value < values[best]
            reach = EXPAND if expand else CONTRACT if value < values[worst] else -CONTRACT
            _beyond_centroid(simplex, worst, reach, other)
            other_value = objective(other, context)
            evaluations += 1
            if other_value < min(value, values[worst]):
                _replace(simplex, values, worst, other, other_value)
            elif expand:
                _replace(simplex, values, worst, reflected, value)
            else:
                for vertex in range(size):
                    if vertex != best:
                        for axis in range(size - 1):
                            simplex[vertex, axis] += SHRINK * (simplex[best, axis] - simplex[vertex, axis])
                        values[vertex] = objective(simplex[vertex], context)
                evaluations += size - 1
        best, runner_up, worst = _rank(values)
    return simplex[best], values[best], evaluations


@kernel
def _rank(values: Array) -> tuple[int, int, int]:
    """The best, second worst and worst vertex."""
    best, worst = 0, 0
    for vertex in range(len(values)):
        if values[vertex] < values[best]:
            best = vertex
        if values[vertex] > values[worst]:
            worst = vertex
    runner_up = best
    for vertex in range(len(values)):
        if vertex != worst and values[vertex] > values[runner_up]:
            runner_up = vertex
    return best, runner_up, worst


@kernel
def _beyond_centroid(simplex: Array, worst: int, reach: float, point: Array) -> None:
    """The point on the line from the worst vertex through the centroid of the others (equation 5.77)."""
    for axis in range(len(point)):
        total = -simplex[worst, axis]
        for vertex in range(len(simplex)):
            total += simplex[vertex, axis]
        centroid = total / len(point)
        point[axis] = centroid + reach * (centroid - simplex[worst, axis])


@kernel
def _replace(simplex: Array, values: Array, vertex: int, point: Array, value: float) -> None:
    values[vertex] = value
    for axis in range(len(point)):
        simplex[vertex, axis] = point[axis]
