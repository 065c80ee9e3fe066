"""Gender, age and expression."""

from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import numpy as np

from mien.classifiers.attributes import ATTRIBUTES
from mien.classifiers.labels import AGE_BANDS, AGE_EDGES, EXPRESSIONS, GENDERS
from mien.geometry import Array
from mien.kernels.svm import Svm
from mien.training.classifiers import THESIS
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, mean, mean_of_classes, share
from mien.training.evaluation.report import Case

Pairs = list[tuple[Sample, Any]]


def gender_and_age(run: Evaluation) -> Figures:
    pairs, thesis = run.largest("fairface"), _with_thesis_features(run, "fairface")
    genders, bands = [sample.face["gender"] for sample, _ in pairs], _bands(pairs)
    gender, gender_gap = _judge(run, "fairface", "gender", pairs, genders, GENDERS)
    band, band_gap = _judge(run, "fairface", "age", pairs, bands, list(AGE_BANDS))
    years = _age_errors(pairs)
    groups = np.array([sample.face["group"] for sample, _ in pairs])
    run.report.curve("fairface: age error, years", years, 25)
    figures = {
        "gender": share(gender),
        "gender_worst_group": min(share(gender[groups == group]) for group in set(groups)),
        "gender_calibration_error": gender_gap,
        "gender_thesis_features": share(face.gender.label == sample.face["gender"] for sample, face in thesis),
        "age_error_years": mean(years),
        "age_class": share(band),
        "age_calibration_error": band_gap,
        "age_error_years_thesis_features": mean(_age_errors(thesis)),
    }
    for kinds in groups, bands:
        for kind in sorted(set(kinds)):
            figures[f"gender: {kind}"] = share(gender[kinds == kind])
            figures[f"age_error_years: {kind}"] = mean(years[kinds == kind])
    return figures


def age_across_life(run: Evaluation) -> Figures:
    """`fgnet` is mostly children, so every class counts alike, as in the thesis. A missed face counts as wrong."""
    pairs = run.largest("fgnet")
    found = [(sample, face) for sample, face in pairs if face]
    bands = _bands(pairs)
    said = np.array([face.age.label if face else "" for _, face in pairs])
    young, said_young = (np.isin(labels, list(AGE_BANDS)[:2]) for labels in (bands, said))
    run.report.confusion("fgnet: age", bands, said, list(AGE_BANDS))
    return {
        "age_class_balanced": mean_of_classes(bands, bands == said),
        "under_or_over_30_balanced": mean_of_classes(young, (young == said_young) & (said != "")),
        "age_error_years": mean(_age_errors(found)),
    }


def expression(run: Evaluation) -> Figures:
    pairs = run.largest("ferplus")
    truths = np.array([sample.face["expression"] for sample, _ in pairs])
    right, gap = _judge(run, "ferplus", "expression", pairs, truths, EXPRESSIONS)
    thesis = [face.expression.label for _, face in _with_thesis_features(run, "ferplus")]
    return {
        "expression": share(right),
        "expression_mean_of_classes": mean_of_classes(truths, right),
        "expression_calibration_error": gap,
        "expression_thesis_features": share(truths == thesis),
    }


def smile(run: Evaluation) -> Figures:
    pairs = run.largest("genki")
    return {"smile": share(bool(face) and (face.expression.label == "smile") == s.face["smile"] for s, face in pairs)}


def portraits(run: Evaluation) -> Figures:
    pairs = run.largest("london", lambda labels: labels["view"] == "front")
    neutral = [face for sample, face in pairs if sample.face["expression"] == "neutral"]
    return {
        "gender": share(bool(face) and face.gender.label == sample.face["gender"] for sample, face in pairs),
        "neutral_called_neutral": share(bool(face) and face.expression.label == "neutral" for face in neutral),
    }


def _judge(
    run: Evaluation, name: str, attribute: str, pairs: Pairs, truths: Sequence[str] | Array, classes: Sequence[str]
) -> tuple[Array, float]:
    """Which labels are right, and the calibration error."""
    title = f"{name}: {attribute}"
    answers = [getattr(face, attribute) for _, face in pairs]
    said = np.array([answer.label for answer in answers])
    run.report.confusion(title, truths, said, classes)
    mistakes = [
        Case(sample, np.array(face.box), answer.probability, f"{answer.label}, not {truth}")
        for (sample, face), answer, truth in zip(pairs, answers, truths, strict=True)
        if answer.label != truth
    ]
    run.report.worst(f"{title}, the surest mistakes", mistakes)
    return said == truths, run.calibration_error(title, [answer.probability for answer in answers], said == truths)


def _with_thesis_features(run: Evaluation, name: str) -> Pairs:
    model = run.analyzer.model
    thesis = {each: model.backend.svm(Svm(**model.bundle.arrays(THESIS + each))) for each in ATTRIBUTES}
    with patch.object(model.classifiers, "svms", model.classifiers.svms | thesis):
        return run.largest(name)


def _bands(pairs: Pairs) -> Array:
    return np.array(list(AGE_BANDS))[np.digitize([sample.years or 0 for sample, _ in pairs], AGE_EDGES)]


def _age_errors(pairs: Pairs) -> Array:
    return np.array([abs(face.age.years - sample.years) for sample, face in pairs])
