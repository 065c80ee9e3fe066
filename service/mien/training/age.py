"""Trains the SVM for age, and says how far to believe it."""

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import Ridge

from mien.classifiers.labels import AGE_EDGES, age_spread
from mien.geometry import Array
from mien.kernels.svm import Svm, decide, expand
from mien.training.settings import AGE
from mien.training.svm import Recipe, band_sigmoids, train_regressor, with_outputs

_YEARS = np.arange(101)
_OUTSIDE = 0.05  # of the truths, at either end of a range
_NEIGHBOURS = 400


def train_age(rng: Generator, recipe: Recipe, features: Array, years: Array) -> Svm:
    """Its outputs are the years, and the logarithm of how far off they may be.

    A best guess is pulled toward the middle, so it learns ages that are pushed outward at both ends.
    """
    years = np.interp(years, AGE.true, AGE.taught)
    svm = train_regressor(rng, recipe, features, years[:, None], AGE.margin)
    misses = np.log(abs(decide(svm, features)[:, 0] - years) + AGE.least_miss)
    spread = Ridge(AGE.spread_penalty).fit(expand(svm, features), misses - misses.mean())
    return with_outputs(svm, np.vstack([svm.weights, spread.coef_]), np.append(svm.bias, spread.intercept_))


def age_bands(decisions: Array, truths: Array) -> dict[str, Array]:
    """What `read_age` needs, from faces that are new to the SVM."""
    estimates, spreads = decisions[:, 0], np.array([age_spread(row) for row in decisions.tolist()])
    misses = (truths - estimates) / spreads
    # With few faces, a new one falls outside their own extremes more often.
    outside = max(_OUTSIDE - 1 / min(len(misses), _NEIGHBOURS), 0)
    nearest = (misses[np.argsort(abs(estimates - years))[:_NEIGHBOURS]] for years in _YEARS)
    ranges = np.array([np.quantile(each, [outside, 1 - outside]) for each in nearest]) * (-1, 1)
    # The data may hold nobody beyond an edge, so each gets a made-up face on either side.
    anchors = np.add.outer(AGE_EDGES, (-5, 5)).ravel()
    estimates, truths, spreads = np.append(estimates, anchors), np.append(truths, anchors), np.append(spreads, [1] * 6)
    return {"age": band_sigmoids(estimates, truths, AGE_EDGES, spreads), "age_ranges": ranges.clip(0)}
