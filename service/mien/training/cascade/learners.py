"""The three weak learners of thesis 3.2.4. Each says where to cut every feature's levels into intervals."""

from collections.abc import Callable

import numpy as np

from mien.geometry import Array
from mien.kernels.cascade import LEVELS
from mien.kernels.cascade_learners import cast_votes, split_levels, weigh_levels

# From the (features, LEVELS + 1) weights of each class below each level, to (features, intervals + 1) edges.
Learner = Callable[[Array, Array], Array]


def split(intervals: int) -> Learner:
    """SPLIT: intervals placed where they part the classes best."""
    return lambda positive, negative: split_levels(positive, negative, intervals)


def lookup(intervals: int) -> Learner:
    """LUT: intervals of equal width."""
    return lambda positive, _: np.tile(np.arange(intervals + 1) * LEVELS // intervals, (len(positive), 1))


# The decision stump: one threshold.
stump = split(2)


def best_weak_classifier(learner: Learner, levels: list[Array], weights: list[Array]) -> tuple[int, Array]:
    """The feature that removes most error, and its votes. Both lists hold the positives, then the negatives."""
    positive, negative = map(weigh_levels, levels, weights)
    votes, merits = cast_votes(positive, negative, learner(positive, negative))
    best = int(merits.argmax())
    return best, votes[best]
