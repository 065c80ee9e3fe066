"""Trains the cascades for heads and for eyes, each stage on what the earlier ones let through (thesis 3.2.5)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.detection.cascade import EYES, HEADS
from mien.errors import BadData
from mien.geometry import Array
from mien.kernels.cascade import WINDOW, Cascade
from mien.training.cascade.boosting import NO_STAGES, Goal, add_stage, survivors
from mien.training.cascade.examples import Backdrop, WindowSampler, mine
from mien.training.cascade.features import random_gabor, random_haar
from mien.training.cascade.learners import Learner, split
from mien.training.data import Sample
from mien.training.portraits import Portrait
from mien.training.progress import progress

# The thesis's best (table 3.2).
_LEARNER = split(16)
_HAAR_FEATURES, _GABOR_FEATURES = 2000, 100
_LEAST_WINDOWS = 300
# Once mining fills less than this share of a stage's negatives, the cascade has learned what the data can teach.
_EXHAUSTED = 0.12


class Plan(NamedTuple):
    title: str
    stages: int
    haar_only: int  # the first stages see most windows, and a Gabor feature costs as much as dozens of Haar features
    windows: int  # of each class, for each stage
    goal: Goal


_HEADS = Plan("Head cascade", 13, 5, 26_000, Goal(0.992, 0.35, 140))
_EYES = Plan("Eye cascade", 6, 1, 16_000, Goal(0.99, 0.3, 60))


def train_cascades(
    rng: Generator, portraits: list[Portrait], scenes: list[Sample], effort: float, learner: Learner = _LEARNER
) -> dict[str, dict[str, Array]]:
    """The two parts of a bundle, by name. `effort` scales how many windows and features each stage sees."""
    if not portraits or not scenes:
        raise BadData("The cascades need faces with 68 landmarks, and scenes to take background from. Give both.")
    examples = WindowSampler(rng, portraits, scenes)
    if not len(mine(rng, NO_STAGES, examples.scene, 1, _LEAST_WINDOWS)):
        raise BadData(f"The scenes hold no background of {WINDOW}×{WINDOW} pixels. Add larger ones, with fewer faces.")
    return {
        HEADS: _train(rng, _HEADS, examples.head, examples.no_head, learner, effort)._asdict(),
        EYES: _train(rng, _EYES, examples.eye, examples.no_eye, learner, effort)._asdict(),
    }


def _train(
    rng: Generator,
    plan: Plan,
    positive: Callable[[], Array],
    backdrop: Callable[[], Backdrop],
    learner: Learner,
    effort: float,
) -> Cascade:
    count, breadth = max(round(plan.windows * effort), _LEAST_WINDOWS), max(effort, 0.05)
    cascade, negatives = NO_STAGES, np.empty((0, WINDOW, WINDOW), np.uint8)
    for stage in progress(range(plan.stages), plan.title):
        negatives, _ = survivors(cascade, negatives)
        negatives = np.concatenate([mine(rng, cascade, backdrop, count - len(negatives), 2 * count // 3), negatives])
        if len(negatives) < _EXHAUSTED * count:
            break
        positives = np.stack([positive() for _ in range(count)])
        features = [random_haar(rng) for _ in range(round(_HAAR_FEATURES * breadth))]
        if stage >= plan.haar_only:
            features += [random_gabor(rng) for _ in range(round(_GABOR_FEATURES * breadth))]
        cascade = add_stage(cascade, positives, negatives, features, learner, plan.goal)
    return cascade
