"""Sets how alike two faces must be to count as one person."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mien.aam.fitter import Fitter
from mien.analysis.finder import Finder
from mien.analysis.recogniser import signature
from mien.geometry import Array
from mien.imaging.decode import Source
from mien.options import Options
from mien.training.data import Data, Split
from mien.training.progress import progress

# The promise is 1%. The rest is room for galleries whose people are more alike than in any of these sets.
_STRANGERS_PERCENT = 0.25
_MOST_FACES = 400


class Shot(NamedTuple):
    image: Source
    person: str
    cropped: bool


def train_identity(data: Data, finder: Finder, fitter: Fitter) -> dict[str, Array]:
    def shots(split: Split, name: str) -> list[Shot]:
        fronts = [sample for sample in data.load(split, name) if sample.face.get("view", "front") == "front"]
        return [Shot(sample.encoded, sample.face.get("person", sample.name), sample.is_crop) for sample in fronts]

    sets = ((shots("validation", name), shots("train", name)) for name in ("300w", "fairface", "london", "orl"))
    return stranger_limit(finder, fitter, sets)


def stranger_limit(finder: Finder, fitter: Fitter, sets: Iterable[tuple[list[Shot], list[Shot]]]) -> dict[str, Array]:
    """The likeness that few strangers reach in the hardest set. Each set's first faces are new to the signature."""

    def signed(shots: list[Shot]) -> tuple[Array, Array]:
        found = [
            (vector, person)
            for image, person, cropped in progress(shots[:_MOST_FACES], "Signing")
            if (vector := signature(finder, fitter, image, Options(cropped=cropped))) is not None
        ]
        return np.array([vector for vector, _ in found]), np.array([person for _, person in found])

    limits = []
    for sides in sets:
        (new, new_people), (known, known_people) = map(signed, sides)
        if len(new) and len(known):
            limits.append(np.percentile((new @ known.T)[new_people[:, None] != known_people], 100 - _STRANGERS_PERCENT))
    return {"threshold": np.array([max(limits, default=1)], np.float32)}
