"""Splits for cross-validation."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from mien.geometry import Array
from mien.training.own.dataset import PERSON, Picture


def deal(rng: Generator, groups: Sequence[str], count: int, labels: Sequence[Any] | None = None) -> Array:
    """A fold for each picture, the same for all of one group. Groups are dealt in turn, rarest label first."""
    labels = labels or [0] * len(groups)
    spread = Counter(label for _, label in set(zip(groups, labels, strict=True)))
    rarest: dict[str, tuple] = {}
    for group, label in zip(groups, labels, strict=True):
        rarest[group] = min(rarest.get(group, (np.inf,)), (spread[label], label))
    order = sorted(rng.permutation(list(rarest)).tolist(), key=rarest.__getitem__)
    folds = {group: turn % count for turn, group in enumerate(order)}
    return np.array([folds[group] for group in groups])


def describe_split(pictures: Sequence[Picture], folds: Array, column: str = "") -> dict[str, Any]:
    """For the manifest: what a figure was measured on, and what was kept on one side."""
    by_person = column != PERSON and all(PERSON in picture.labels for picture in pictures)
    return {"pictures": len(pictures), "folds": len(set(folds)), "split_by": "person" if by_person else "picture"}
