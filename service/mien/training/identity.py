"""The thresholds for `same_person`: likenesses that few strangers reach, in one setting and in different ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.decode import Source
from mien.pipeline.comparison import Looks, look_of_largest
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.data import Data
from mien.training.progress import progress
from mien.training.settings import IDENTITY


class Shot(NamedTuple):
    image: Source
    person: str
    cropped: bool


def train_identity(data: Data, bundle: Bundle) -> dict[str, Array]:
    def shots(name: str) -> list[Shot]:
        samples = data.load("validation", name) + data.load("train", name)
        fronts = [sample for sample in samples if sample.face.get("view", "front") == "front"]
        return [Shot(sample.encoded, sample.person, sample.is_crop) for sample in fronts]

    return stranger_limit(bundle, ((each, each) for each in map(shots, IDENTITY.sets)))


def stranger_limit(bundle: Bundle, sets: Iterable[tuple[list[Shot], list[Shot]]]) -> dict[str, Array]:
    """Those of the hardest set. Each set's first faces are new to the embedding."""
    model, anywhere, apart = Model(bundle), [], []
    for sides in sets:
        new, known = (_seen(model, shots) for shots in sides)
        if not (new and known):
            continue
        first, second = (Looks.joined([look for look, _ in side]) for side in (new, known))
        strangers = np.array([person for _, person in new])[:, None] != [person for _, person in known]
        anywhere.append(_limit(first.cosines(second)[strangers]))
        if (elsewhere := strangers & ~first.in_one_setting(second)).sum() >= IDENTITY.least_pairs:
            apart.append(_limit(first.cosines(second)[elsewhere]))
    highest = max(anywhere + apart, default=1)
    return {"threshold": np.array([highest, max(apart, default=highest)], np.float32)}


def _limit(cosines: Array) -> float:
    return float(np.percentile(cosines, 100 - IDENTITY.strangers_percent))


def _seen(model: Model, shots: list[Shot]) -> list[tuple[Looks, str]]:
    return [
        (look, person)
        for image, person, cropped in progress(shots[: IDENTITY.most_faces], "Embedding")
        if (look := look_of_largest(model, image, Options(cropped=cropped)))
    ]
