"""Builds one appearance model for each class (thesis 6.1.1)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien.errors import BadData
from mien.geometry import Array
from mien.thesis.class_models import ClassModels
from mien.training.appearance import train_appearance
from mien.training.settings import APPEARANCE, AppearanceSettings


def train_class_models(
    patches: Array, shapes: Array, labels: Sequence[str], settings: AppearanceSettings = APPEARANCE
) -> ClassModels:
    """From grey patches, the flat shapes in them, and each one's label."""
    counts = Counter(map(str, labels))
    rarest, fewest = counts.most_common()[-1]
    if fewest < 2:
        raise BadData(f"Only one face is labelled {rarest!r}. A class's own model needs at least two.")
    # A model with more modes would synthesise any face better.
    settings = replace(settings, combined_modes=min(settings.combined_modes, fewest - 1))
    members = {label: np.equal(labels, label) for label in sorted(counts)}
    return ClassModels(list(members), [train_appearance(patches[m], shapes[m], settings)[0] for m in members.values()])
