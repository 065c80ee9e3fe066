"""Telling people apart, over every pair of a set's faces."""

import numpy as np

from mien.pipeline.comparison import Looks, look_of_largest
from mien.pipeline.options import Options
from mien.training.evaluation.answers import Evaluation, Figures, share
from mien.training.progress import progress


def pairs(run: Evaluation, name: str) -> Figures:
    """Where the set has profiles, a pair is one of those and a front."""
    model, samples = run.analyzer.model, run.data.load(run.split, name)
    found = (look_of_largest(model, sample.encoded, Options(cropped=True)) for sample in progress(samples, name))
    looks = Looks.joined([look for look in found if look])  # a crop always has a face
    people = np.array([sample.person for sample in samples])
    profile = np.array([sample.face.get("view") == "profile" for sample in samples])
    paired = np.outer(profile, ~profile) if profile.any() else np.tri(len(samples), k=-1, dtype=bool)
    cosines, same = looks.cosines(looks)[paired], (people[:, None] == people)[paired]
    accepted = looks.same_people(looks, model.same_person_thresholds)[paired]
    return {
        "accepted_at_1_percent": share(cosines[same] > np.percentile(cosines[~same], 99)),
        "accepted": share(accepted[same]),
        "strangers_accepted": share(accepted[~same]),
    }
