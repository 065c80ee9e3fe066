"""Trains the cascades for heads and for eyes, each stage on what the earlier ones let through (thesis 3.2.5)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mien.errors import BadData
from mien.geometry import Array
from mien.kernels.cascade import WINDOW
from mien.thesis.cascade import EYES, HEADS
from mien.training.cascade.boosting import NO_STAGES, Goal, add_stage, survivors
from mien.training.cascade.examples import Backdrop, WindowSampler, mine
from mien.training.cascade.features import random_gabor, random_haar
from mien.training.cascade.learners import Learner, split
from mien.training.data import Sample
from mien.training.portraits import Portrait
from mien.training.progress import progress
from mien.training.settings import CASCADE

# The thesis's best (table 3.2).
_LEARNER = split(16)
_LEAST_WINDOWS = 300
# Once mining fills less than this share of a stage's negatives, the cascade has learned what the data can teach.
_EXHAUSTED = 0.12


def train_cascades(
    rng: Generator, portraits: list[Portrait], scenes: list[Sample], effort: float, learner: Learner = _LEARNER
) -> dict[str, dict[str, Array]]:
    """The two parts of a bundle, by name. `effort` scales how many windows and features each stage sees."""
    if not portraits or not scenes:
        raise BadData("The cascades need faces with 68 landmarks, and scenes to take background from. Give both.")
    examples = WindowSampler(rng, portraits, scenes)
    if not len(mine(rng, NO_STAGES, examples.scene, 1, _LEAST_WINDOWS)):
        raise BadData(f"The scenes hold no background of {WINDOW}×{WINDOW} pixels. Add larger ones, with fewer faces.")

    def train(title: str, plan: dict, positive: Callable[[], Array], backdrop: Callable[[], Backdrop]) -> dict:
        count = max(round(plan["windows"] * effort), _LEAST_WINDOWS)
        breadth = max(effort, 0.05)
        goal = Goal(plan["hit_rate"], plan["false_rate"], plan["features"])
        cascade, negatives = NO_STAGES, np.empty((0, WINDOW, WINDOW), np.uint8)
        for stage in progress(range(plan["stages"]), title):
            kept, _ = survivors(cascade, negatives)
            negatives = np.concatenate([mine(rng, cascade, backdrop, count - len(kept), 2 * count // 3), kept])
            if len(negatives) < _EXHAUSTED * count:
                break
            positives = np.stack([positive() for _ in range(count)])
            features = [random_haar(rng) for _ in range(round(CASCADE.haar_features * breadth))]
            if stage >= plan["haar_only"]:
                features += [random_gabor(rng) for _ in range(round(CASCADE.gabor_features * breadth))]
            cascade = add_stage(cascade, positives, negatives, features, learner, goal)
        return cascade._asdict()

    return {
        HEADS: train("Head cascade", CASCADE.heads, examples.head, examples.no_head),
        EYES: train("Eye cascade", CASCADE.eyes, examples.eye, examples.no_eye),
    }
