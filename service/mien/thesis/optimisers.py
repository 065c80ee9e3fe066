"""The schedules of the optimisers other than the simplex. Distances are in typical errors of the start."""

from functools import partial

import numpy as np

from mien.aam.fitter import Algorithm
from mien.bundle import Bundle
from mien.geometry import Array
from mien.kernels.optimisers import DESCEND, PREDICT, SAMPLE, Optimiser, Predictor, fit_optimised

_ROUNDS, _SAMPLES = 6, 8
_PREDICTED_RATES = 1.5 * 0.7 ** np.arange(10)  # 4.3.4
_DESCENT_RATES = 12 * 0.65 ** np.arange(_ROUNDS)  # equation 5.65
_REACHES = 0.5 * 0.7 ** np.arange(_ROUNDS)[:, None, None]


def algorithm(name: str, bundle: Bundle) -> Algorithm:
    return lambda model: partial(fit_optimised, load_optimiser(name, len(model.plan.shape_moves), bundle), *model)


def load_optimiser(name: str, axes: int, bundle: Bundle) -> Optimiser:
    rng = np.random.default_rng(0)  # drawn once, so that a picture always gets the same answer
    if name == "predicted-gradient":
        return _optimiser(PREDICT, rates=_PREDICTED_RATES)._replace(predictor=Predictor(**bundle.arrays("predictor")))
    if name == "gradient-descent":
        return _optimiser(DESCEND, _DESCENT_RATES, _REACHES * rng.uniform(0.5, 1, (_ROUNDS, axes, 1)))
    if name == "sampling":
        return _optimiser(SAMPLE, offsets=_REACHES * rng.uniform(-1, 1, (_ROUNDS, axes, _SAMPLES)))
    # The grid is denser near its middle (equation 5.70).
    half = (1 + _REACHES) ** np.linspace(0, 1, _SAMPLES // 2 + 1)[1:] - 1
    return _optimiser(SAMPLE, offsets=np.dstack([-half, half]).repeat(axes, 1))


def _optimiser(method: int, rates: Array | None = None, offsets: Array | None = None) -> Optimiser:
    def table(values: Array | None, dimensions: int) -> Array:
        return np.ascontiguousarray(np.empty([0] * dimensions) if values is None else values, np.float32)

    return Optimiser(method, table(rates, 1), table(offsets, 3), Predictor(table(None, 2), table(None, 2)))
