"""Measures the whole pipeline, as a caller meets it, on a split of the labelled sets. Shares are percentages."""

from collections.abc import Callable
from functools import partial

from mien.training.evaluation import consistency, finding, identity, pose, traits
from mien.training.evaluation.answers import Evaluation, Figures

MEASURES: dict[str, Callable[[Evaluation], Figures]] = {
    "300w": partial(finding.landmarks, name="300w"),
    "wflw": partial(finding.landmarks, name="wflw"),
    "rolled": finding.rolled,
    "confidence": finding.confidence,
    "wider": finding.scenes,
    "empty": finding.non_faces,
    "fairface": traits.gender_and_age,
    "fgnet": traits.age_across_life,
    "ferplus": traits.expression,
    "genki": lambda run: traits.smile(run) | pose.everyday(run),
    "london": lambda run: traits.portraits(run) | pose.sides(run),
    "pointing04": pose.wide,
    "lfw": partial(identity.pairs, name="lfw"),
    "cfp": partial(identity.pairs, name="cfp"),
    "consistency": consistency.consistency,
}


def evaluate(run: Evaluation) -> dict[str, Figures]:
    return {
        name: {key: round(float(value), 3) for key, value in measure(run).items()} for name, measure in MEASURES.items()
    }
