"""The prebuilt models reach the figures that their manifests publish, on a seeded sample of the test splits."""

from functools import cache

import numpy as np
import pytest
from mien import Analyzer
from mien.bundle import Bundle, prebuilt_folder
from mien.training.data import Data
from mien.training.evaluation import MEASURES
from mien.training.evaluation.answers import Evaluation
from support import SHARED, needs_shared

# Smaller sets are measured whole.
SAMPLE = 600

# How much worse a figure may be: more for an error, and less (negative) for a share. Where a set is sampled, that is
# about two standard errors; elsewhere about one face, or 1%.
SLACK = {
    "300w": {"found": -0.5, "error": 0.03, "within_8": -0.5},
    "wflw": {"found": -1.4, "error": 0.06, "within_8": -1.4},
    "wider": {"found": -1, "false_per_100_scenes": 1},
    "empty": {"false_per_100_scenes": 2},
    "sideways": {"within_8": -0.5},
    "things": {"false_per_100_scenes": 0.6},
    "profiles": {"found": -1},
    "masks": {"found": -1.1},
    "aflw2000": {"found": -0.6, "yaw_error": 0.05},
    "pupils": {"eyes_read": -2, "median_error": 0.1},
    "shut": {"shut_called_shut": -0.7, "lfw_called_open": -1.2},
    "gaze": {"yaw_from_zero": 0.1, "pitch_from_zero": 0.1},
    "blendshapes": {"auc": -0.02},
    "fairface": {"gender": -2, "age_error_years": 0.35, "age_class": -3.2},
    "fgnet": {"age_error_years": 0.06},
    "ferplus": {"expression": -2},
    "genki": {"smile": -0.5, "yaw_error": 0.03, "pitch_error": 0.04, "roll_error": 0.02},
    "london": {"gender": -1.7, "neutral_called_neutral": -3.3, "profile_side": -1},
    "pointing04": {"found": -1, "yaw_error": 0.06, "pitch_error": 0.05},
    "lfw": {"accepted_at_1_percent": -4, "strangers_accepted": 0.2},
    "cfp": {"accepted_at_1_percent": -4, "strangers_accepted": 0.2},
}
CASES = [*(("default", name) for name in SLACK), ("2.5d", "300w"), ("2.5d", "genki")]

load = cache(Analyzer)


class Sampled(Data):
    def load(self, split, *sets):
        samples = super().load(split, *sets)
        return [samples[index] for index in np.sort(np.random.default_rng(0).permutation(len(samples))[:SAMPLE])]


@needs_shared
@pytest.mark.parametrize(("model", "name"), CASES)
def test_a_model_is_as_accurate_as_published(model, name):
    published = Bundle.find(model).manifest["accuracy"][name]
    measured = MEASURES[name](Evaluation(load(model), Sampled(SHARED / "data"), "test"))
    worse = {
        figure: (measured[figure], published[figure])
        for figure, slack in SLACK[name].items()
        if not (measured[figure] - published[figure]) / slack <= 1
    }
    assert not worse


@pytest.mark.parametrize(
    ("model", "row", "name", "figure", "style"),
    [
        ("default", "`300w`, 224 faces", "300w", "error", " {:.3f} "),
        ("2.5d", "`300w`, with `2.5d`", "300w", "error", " {:.3f} "),
        ("default", "`wflw`, 77 hard faces", "wflw", "error", " {:.3f} "),
        ("default", "`wider`: clear faces", "wider", "found", " {:.1f}%"),
        ("default", "`fairface` gender", "fairface", "gender", " {:.1f}%"),
        ("default", "`fairface` age, error", "fairface", "age_error_years", " {:.2f} years"),
        ("default", "`ferplus` expression", "ferplus", "expression", " {:.1f}%"),
        ("default", "`lfw`", "lfw", "accepted_at_1_percent", " {:.1f}%"),
        ("default", "`cfp`, a front", "cfp", "accepted_at_1_percent", " {:.1f}%"),
        ("default", "`genki` |", "genki", "yaw_error", " {:.2f}°"),
    ],
)
def test_the_model_card_repeats_the_manifest(model, row, name, figure, style):
    lines = (prebuilt_folder() / "MODEL_CARD.md").read_text("utf-8").partition("## Accuracy")[2].splitlines()
    line = next(line for line in lines if line.startswith(f"| {row}"))
    assert style.format(Bundle.find(model).manifest["accuracy"][name][figure]) in line
