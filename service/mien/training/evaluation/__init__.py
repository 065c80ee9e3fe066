"""Measures the whole pipeline, as a caller meets it, on a split of the labelled sets. Shares are percentages."""

from collections.abc import Callable
from functools import partial

from mien.errors import MissingData
from mien.training.evaluation import consistency, eyes, finding, identity, pose, traits
from mien.training.evaluation.answers import Evaluation, Figures
from mien.training.progress import console

MEASURES: dict[str, Callable[[Evaluation], Figures]] = {
    "300w": partial(finding.landmarks, name="300w"),
    "wflw": partial(finding.landmarks, name="wflw"),
    "rolled": partial(finding.rolled, degrees=(45, -45)),
    "sideways": partial(finding.rolled, degrees=(90, -90)),
    "upside_down": partial(finding.rolled, degrees=(180,)),
    "confidence": finding.confidence,
    "wider": finding.scenes,
    "empty": finding.non_faces,
    "things": partial(finding.false_faces, name="things"),
    "drawn": partial(finding.false_faces, name="drawn"),
    "profiles": partial(finding.on_plain_background, name="cfp"),
    "masks": partial(finding.on_plain_background, name="masks"),
    "score": finding.calibration,
    "fairface": traits.gender_and_age,
    "fgnet": traits.age_across_life,
    "ferplus": traits.expression,
    "ferplus-mixed": traits.subtle_expression,
    "hard_to_see": traits.hard_to_see,
    "genki": lambda run: traits.smile(run) | pose.everyday(run),
    "london": lambda run: traits.portraits(run) | pose.sides(run),
    "pointing04": pose.wide,
    "aflw2000": pose.extreme,
    "pupils": eyes.irises,
    "shut": eyes.lids,
    "gaze": eyes.gaze,
    "blendshapes": eyes.blendshapes,
    "lfw": partial(identity.pairs, name="lfw"),
    "cfp": partial(identity.pairs, name="cfp"),
    "consistency": consistency.consistency,
}


def evaluate(run: Evaluation) -> dict[str, Figures]:
    """A measure whose set is not there is named, and left out."""
    figures, missing = {}, []
    for name, measure in MEASURES.items():
        try:
            figures[name] = {key: round(float(value), 3) for key, value in measure(run).items()}
        except MissingData as error:
            missing.append((name, error))
    if not figures:
        raise missing[0][1]
    for name, cause in missing:
        console.print(f"{name} is not measured. {cause}", markup=False)
    return figures
