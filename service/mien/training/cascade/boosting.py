"""Gentle AdaBoost, one stage of a cascade at a time (thesis 3.2.3 and 3.2.5)."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.cascade import FULL_VOTE, LEVELS, WINDOW, Cascade, integrate, respond, sift, to_levels
from mien.training.cascade.features import pack
from mien.training.cascade.learners import Learner, best_weak_classifier

NO_STAGES = Cascade(
    *pack([]),
    np.empty((0, 2), np.float32),
    np.empty((0, LEVELS), np.int8),
    np.zeros(1, np.int32),
    np.empty(0, np.float32),
)

# The share of windows that is kept from the learner, to set the threshold on and to judge the stage by.
_HELD_OUT = 0.2


class Goal(NamedTuple):
    hit_rate: float
    false_rate: float
    most_features: int


def stacked(windows: Array) -> tuple[Array, Array]:
    """(n, WINDOW, WINDOW) windows as the integrals of one tall picture, and their origins in it."""
    return integrate(windows.reshape(-1, WINDOW)), np.arange(len(windows), dtype=np.int32) * WINDOW * (WINDOW + 1)


def survivors(cascade: Cascade, windows: Array) -> tuple[Array, Array]:
    """The windows that pass, and their scores."""
    passed, scores = sift(*stacked(windows), cascade)
    return windows[passed], scores


def add_stage(
    cascade: Cascade, positives: Array, negatives: Array, features: list[Array], learner: Learner, goal: Goal
) -> Cascade:
    """The cascade with one more stage, which goes on from the earlier stages' votes instead of starting anew."""
    windows, scores = zip(*(survivors(cascade, group) for group in (positives, negatives)), strict=True)
    rulers, levels = _measure(windows, features)
    held = [int(np.ceil(_HELD_OUT * len(group))) for group in windows]
    taught = [np.ascontiguousarray(group[:, count:]) for group, count in zip(levels, held, strict=True)]
    chosen, tables = [], []
    for _ in range(goal.most_features):
        weights = [_weights(scores[0][held[0] :]), _weights(-scores[1][held[1] :])]
        best, votes = best_weak_classifier(learner, taught, weights)
        chosen.append(best)
        tables.append(np.rint(votes * FULL_VOTE).astype(np.int8))
        for score, group in zip(scores, levels, strict=True):
            score += tables[-1][group[best]] / FULL_VOTE
        # Half a step down, so that rounding cannot turn away the window that set it.
        threshold = np.quantile(scores[0][: held[0]], 1 - goal.hit_rate, method="lower") - 0.5 / FULL_VOTE
        if np.mean(scores[1][: held[1]] >= threshold) <= goal.false_rate:
            break
    taps, bounds = pack([features[index] for index in chosen])
    stage = Cascade(
        taps=taps,
        tap_bounds=bounds[1:] + len(cascade.taps),
        rulers=rulers[chosen],
        votes=np.array(tables),
        stage_bounds=np.array([len(cascade.votes) + len(chosen)]),
        thresholds=np.array([threshold]),
    )
    return Cascade(*(np.concatenate([old, new]).astype(old.dtype) for old, new in zip(cascade, stage, strict=True)))


def _measure(windows: tuple[Array, ...], features: list[Array]) -> tuple[Array, list[Array]]:
    """Rulers that spread each feature's usual responses over the levels, and each group's levels by them."""
    taps, bounds = pack(features)
    low, high = np.quantile(
        respond(*stacked(np.concatenate([group[:500] for group in windows])), taps, bounds), [0.005, 0.995], axis=1
    )
    factors = LEVELS / np.maximum(high - low, 1e-3)
    rulers = np.column_stack([factors, -low * factors]).astype(np.float32)
    # In parts, because responses take four times the memory of levels.
    parts = [np.array_split(group, len(group) // 200 + 1) for group in windows]
    return rulers, [np.hstack([to_levels(respond(*stacked(p), taps, bounds), rulers) for p in each]) for each in parts]


def _weights(margins: Array) -> Array:
    """Equation 3.21 for one class. Each class gets half of the weight, however rare it has become."""
    weights = np.exp(margins.min() - margins)
    return weights / (2 * weights.sum())
