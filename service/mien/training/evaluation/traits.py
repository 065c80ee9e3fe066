"""Gender, age and expression."""

from collections.abc import Sequence
from itertools import product
from operator import itemgetter
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from mien.classifiers.attributes import ATTRIBUTES
from mien.classifiers.labels import AGE_BANDS, AGE_EDGES, EXPRESSIONS, GENDERS
from mien.geometry import Array
from mien.kernels.svm import Svm
from mien.training.classifiers import THESIS
from mien.training.data import Sample
from mien.training.evaluation.answers import Evaluation, Figures, mean, mean_of_classes, share
from mien.training.evaluation.report import Case
from mien.training.masking import wear_mask

Pairs = list[tuple[Sample, Any]]

_SMALL_CROP, _TURNED = 24, 35  # pixels, degrees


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
    } | _age_ranges(pairs)
    for youngest in 10, 70:
        signed = (face.age.years - s.years for s, face in pairs if s.face["age_band"][0] == youngest)
        figures[f"age_bias_years: from {youngest}"] = mean(signed)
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
        "teenagers_called_adult": share(
            face.age.years >= 18 for sample, face in found if 13 <= (sample.years or 0) <= 17
        ),
    } | _age_ranges(found)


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


def subtle_expression(run: Evaluation) -> Figures:
    """The faces of `ferplus-mixed` whose most votes are for an expression that mien names."""
    pairs = [(sample, face) for sample, face in run.largest("ferplus-mixed") if sample.expression in EXPRESSIONS]
    truths = np.array([sample.expression for sample, _ in pairs])
    right, gap = _judge(run, "ferplus-mixed", "expression", pairs, truths, EXPRESSIONS)
    figures = {"expression": share(right), "expression_calibration_error": gap}
    return figures | {f"expression: {name}": share(right[truths == name]) for name in EXPRESSIONS}


def hard_to_see(run: Evaluation) -> Figures:
    """Whether the probabilities still hold for faces that are made small or masked, or that are turned."""
    rng, figures = np.random.default_rng(0), {}
    for name, attributes in ("fairface", ("gender", "age")), ("ferplus", ("expression",)):
        views: dict[str, Pairs] = {"small": [], "masked": [], "turned": []}
        for sample, face in run.largest(name):
            pixels = sample.picture.pixels
            small = cv2.resize(pixels, (_SMALL_CROP, _SMALL_CROP), interpolation=cv2.INTER_AREA)
            for view, image in ("small", small), ("masked", wear_mask(rng, pixels, face.landmarks)):
                views[view].append((sample, run.analyzer.analyze(image, cropped=True).faces[0]))
            views["turned"] += [(sample, face)] * (abs(face.pose.yaw) > _TURNED)
        for (view, pairs), attribute in product(filter(itemgetter(1), views.items()), attributes):
            truths = _bands(pairs) if attribute == "age" else [sample.face[attribute] for sample, _ in pairs]
            answers = [getattr(face, attribute) for _, face in pairs]
            right = np.array([answer.label for answer in answers]) == truths
            stated = [answer.probability for answer in answers]
            figures[f"{view}: {attribute}"] = share(right)
            figures[f"{view}: {attribute}_calibration_error"] = run.calibration_error(
                f"{view}: {attribute}", stated, right
            )
            if attribute == "age":
                figures |= {f"{view}: {key}": value for key, value in _age_ranges(pairs).items()}
    return figures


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


def _age_ranges(pairs: Pairs) -> Figures:
    """Where only a band is known, the truth is any age in it."""
    rng, ages = np.random.default_rng(0), [(sample, face.age) for sample, face in pairs if face.age.high is not None]
    return {
        "age_in_range": share(age.low <= sample.exact_years(rng) <= age.high for sample, age in ages),
        "age_range_years": mean(age.high - age.low for _, age in ages),
    }


def _age_errors(pairs: Pairs) -> Array:
    return np.array([abs(face.age.years - sample.years) for sample, face in pairs])
