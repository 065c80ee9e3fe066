"""The fit with the thesis's other optimisers. They share the simplex search's objective and axes, on the CPU only."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import Appearance, normalise
from mien.kernels.axiswise import descend, pick_samples
from mien.kernels.compile import kernel
from mien.kernels.fit import Embedder, fit_with
from mien.kernels.gradients import Ridge
from mien.kernels.linear import add_combination, project
from mien.kernels.search import Context, Search, begin, mismatch

PREDICT, DESCEND, SAMPLE = range(3)


class Predictor(NamedTuple):
    """The step that the Jacobian predicts (equation 4.38), in two parts since the objective pulls to its start."""

    from_residual: Array  # (axes, pixels)
    from_steps: Array  # (axes, axes)


class Optimiser(NamedTuple):
    """One type for all methods, so that the fit is compiled once. What a method does not use is empty."""

    method: int
    rates: Array  # (rounds,) the step widths
    offsets: Array  # (rounds, axes, samples)
    predictor: Predictor


@kernel
def fit_optimised(
    optimiser: Optimiser,
    ridge: Ridge,
    appearance: Appearance,
    plan: Search,
    embedder: Embedder,
    patches: Array,
    affines: Array,
    starts: Array,
    embed: bool,
) -> tuple[Array, Array, Array, Array]:
    """`fit_patches` with another optimiser."""
    return fit_with(optimise, (optimiser, plan), ridge, appearance, plan, embedder, patches, affines, starts, embed)


@kernel
def optimise(guide: tuple[Optimiser, Search], patch: Array, shape: Array) -> int:
    """`search` with another optimiser."""
    optimiser, plan = guide
    context, steps, tolerance = begin(plan, patch, shape), np.zeros(len(plan.shape_moves), np.float32), plan.tolerance
    if optimiser.method == PREDICT:
        evaluations = _predict(optimiser.predictor, context, steps, optimiser.rates, tolerance)
    elif optimiser.method == DESCEND:
        evaluations = descend(mismatch, context, steps, optimiser.offsets, optimiser.rates, tolerance)
    else:
        evaluations = pick_samples(mismatch, context, steps, optimiser.offsets, tolerance)
    add_combination(shape, steps, plan.shape_moves)
    return evaluations


@kernel
def residuals(plan: Search, patch: Array, shape: Array, trials: Array) -> Array:
    """Picture minus synthesis after each of (n, axes) steps from `shape`: what the Jacobian is learned from."""
    context, result = begin(plan, patch, shape), np.empty((len(trials), len(plan.corners)), np.float32)
    for trial in range(len(trials)):
        mismatch(trials[trial], context)
        _last_residual(context, result[trial])
    return result


@kernel
def _predict(predictor: Predictor, context: Context, steps: Array, rates: Array, tolerance: float) -> int:
    """Take the predicted step at ever smaller widths, whenever it helps (4.3.4)."""
    residual, trial = np.empty(predictor.from_residual.shape[1], np.float32), np.empty_like(steps)
    value, evaluations = mismatch(steps, context), 1
    _last_residual(context, residual)
    for rate in rates:
        predicted, pulled = project(predictor.from_residual, residual), project(predictor.from_steps, steps)
        for axis in range(len(steps)):
            trial[axis] = steps[axis] - rate * (predicted[axis] + pulled[axis])
        gain = value - mismatch(trial, context)
        evaluations += 1
        if gain > 0:
            value -= gain
            for axis in range(len(steps)):
                steps[axis] = trial[axis]
            _last_residual(context, residual)
            if gain < tolerance:
                break
    return evaluations


@kernel
def _last_residual(context: Context, residual: Array) -> None:
    """The difference of the two textures that the objective last compared, both at unit contrast (equation 4.30)."""
    seen, synthesis = context.seen, context.moved[2 * len(residual) :]
    for pixel in range(len(residual)):
        synthesis[pixel] *= 100  # as grey levels, for `normalise` takes a contrast near 1 to be flat
    normalise(seen)
    normalise(synthesis)
    for pixel in range(len(residual)):
        residual[pixel] = seen[pixel] - synthesis[pixel]
