"""One model's answers on one split, and the statistics that the measures share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.analyzer import Analyzer
from mien.geometry import Array, overlaps
from mien.pipeline.outputs import Face
from mien.training.data import Data, Sample, Split
from mien.training.evaluation.report import Report
from mien.training.progress import progress

Figures = dict[str, Any]
Wanted = Callable[[dict[str, Any]], bool]  # by a face's labels


@dataclass
class Evaluation:
    analyzer: Analyzer
    data: Data
    split: Split
    report: Report = field(default_factory=Report)

    def analysed(self, name: str, fields: str | None = None, wanted: Wanted = bool) -> list[tuple[Sample, list[Any]]]:
        samples = [sample for sample in self.data.load(self.split, name) if not sample.faces or wanted(sample.face)]
        return [
            (sample, self.analyzer.analyze(sample.encoded, cropped=sample.is_crop, fields=fields).faces)
            for sample in progress(samples, name)
        ]

    def largest(self, name: str, wanted: Wanted = bool, fields: str | None = None) -> list[tuple[Sample, Any]]:
        """Each sample with its largest face, or None."""
        return [(sample, faces[0] if faces else None) for sample, faces in self.analysed(name, fields, wanted)]

    def calibration_error(self, title: str, probabilities: Sequence[float], right: Sequence[bool] | Array) -> float:
        """The mean gap between stated probability and share right, over ten equal ranges of probability."""
        ranges = np.minimum(np.multiply(probabilities, 10).astype(int), 9)
        counts, stated, met = (np.bincount(ranges, weights) for weights in (None, probabilities, right))
        used = counts > 0
        self.report.calibration(title, stated[used] / counts[used], met[used] / counts[used], counts[used])
        return 100 * float(np.abs(stated - met).sum()) / len(probabilities)


def boxes_of(faces: list[Face]) -> Array:
    return np.array([face.box for face in faces]).reshape(-1, 4)


def face_at(faces: list[Face], box: Array, least_overlap: float) -> Any:
    """The face that overlaps a box most, or None."""
    overlap = overlaps(boxes_of(faces), box[None])
    return faces[overlap.argmax()] if overlap.max(initial=0) >= least_overlap else None


def share(outcomes: Iterable[Any]) -> float:
    return 100 * mean(outcomes)


def mean(values: Iterable[Any]) -> float:
    """Zero for none, since JSON has no NaN."""
    return float(np.mean(list(values) or 0))


def mean_of_classes(truths: Array, right: Array) -> float:
    """The share right if every class were as common."""
    return mean(share(right[truths == name]) for name in set(truths))


def ranked_higher(first: Sequence[float] | Array, second: Sequence[float] | Array) -> float:
    """How often one of the first lies above one of the second: the area under the ROC curve."""
    return share(np.greater.outer(first, second).ravel())
