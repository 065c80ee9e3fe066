"""The search for the best weak classifier (thesis 3.2.4).

Each kind cuts a feature's levels into intervals, and gives each the vote of Gentle AdaBoost (equation 3.24).
"""

import numpy as np

from mien.geometry import Array
from mien.kernels.cascade import LEVELS
from mien.kernels.compile import inlined, kernel

# Weights sum to one. This much doubt keeps a nearly empty interval from voting with full confidence.
_DOUBT = 1e-3


@kernel
def weigh_levels(levels: Array, weights: Array) -> Array:
    """For (features, windows) levels, the (features, LEVELS + 1) weights that lie below each level."""
    below = np.zeros((len(levels), LEVELS + 1))
    for feature in range(len(levels)):
        row, histogram = levels[feature], below[feature, 1:]
        for window in range(len(weights)):
            histogram[row[window]] += weights[window]
        for level in range(1, LEVELS):
            histogram[level] += histogram[level - 1]
    return below


@inlined
def _vote(positive: Array, negative: Array, low: int, high: int) -> tuple[float, float]:
    """An interval's vote, and how much weighted squared error it removes."""
    ayes, noes = positive[high] - positive[low], negative[high] - negative[low]
    vote = (ayes - noes) / (ayes + noes + _DOUBT)
    return vote, vote * (ayes - noes)


@inlined
def _rate_cuts(positive: Array, negative: Array, low: int, high: int, gains: Array) -> None:
    whole = _vote(positive, negative, low, high)[1]
    for cut in range(low + 1, high):
        gains[cut] = _vote(positive, negative, low, cut)[1] + _vote(positive, negative, cut, high)[1] - whole


@kernel
def split_levels(positive: Array, negative: Array, intervals: int) -> Array:
    """(features, intervals + 1) edges, by making the best cut again and again (figure 3.7)."""
    edges, gains = np.zeros((len(positive), intervals + 1), np.int64), np.empty(LEVELS)
    for feature in range(len(positive)):
        ayes, noes, cuts = positive[feature], negative[feature], edges[feature]
        cuts[1], gains[0] = LEVELS, -np.inf
        _rate_cuts(ayes, noes, 0, LEVELS, gains)
        for place in range(2, intervals + 1):
            cut = gains.argmax()
            while cuts[place - 1] > cut:
                cuts[place] = cuts[place - 1]
                place -= 1
            cuts[place], gains[cut] = cut, -np.inf
            _rate_cuts(ayes, noes, cuts[place - 1], cuts[place], gains)
            _rate_cuts(ayes, noes, cuts[place], cuts[place + 1], gains)
    return edges


@kernel
def cast_votes(positive: Array, negative: Array, edges: Array) -> tuple[Array, Array]:
    """Each feature's (LEVELS,) votes, and the error that they remove."""
    votes, merits = np.empty((len(edges), LEVELS)), np.zeros(len(edges))
    for feature in range(len(edges)):
        for interval in range(edges.shape[1] - 1):
            low, high = edges[feature, interval], edges[feature, interval + 1]
            vote, merit = _vote(positive[feature], negative[feature], low, high)
            votes[feature, low:high] = vote
            merits[feature] += merit
    return votes, merits
