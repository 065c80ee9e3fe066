"""Sets how alike two faces must be to count as one person."""

import numpy as np

from mien.aam.fitter import Fitter
from mien.analysis.finder import Finder
from mien.analysis.recogniser import signature
from mien.geometry import Array
from mien.options import Options
from mien.training.data import Data, Sample
from mien.training.progress import progress

# The promise is 1%. The rest is room for galleries whose people are more alike than in any of these sets.
_STRANGERS_PERCENT = 0.25
_MOST_FACES = 400


def train_identity(data: Data, finder: Finder, fitter: Fitter) -> dict[str, Array]:
    """The likeness that few strangers reach in the hardest set. One of each pair is new to the signature."""

    def signed(samples: list[Sample]) -> tuple[Array, Array]:
        found = [
            (vector, sample.face.get("person", sample.name))
            for sample in progress(
                [s for s in samples if s.face.get("view", "front") == "front"][:_MOST_FACES], "Signing"
            )
            if (vector := signature(finder, fitter, sample.encoded, Options(cropped=sample.is_crop))) is not None
        ]
        return np.array([vector for vector, _ in found]), np.array([person for _, person in found])

    limits = []
    for name in "300w", "fairface", "london", "orl":
        (new, new_people), (known, known_people) = (
            signed(data.load("validation", name)),
            signed(data.load("train", name)),
        )
        if len(new) and len(known):
            limits.append(np.percentile((new @ known.T)[new_people[:, None] != known_people], 100 - _STRANGERS_PERCENT))
    return {"threshold": np.array([max(limits)], np.float32)}
