"""Repeats the thesis's experiments on optimisers, factorisations and classifiers. Rates are percentages."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from footage import DATA
from mien.aam.fitter import Fitter
from mien.bundle import Bundle
from mien.classifiers.labels import AGE_EDGES, GENDERS
from mien.faces import Faces
from mien.geometry import Array, overlaps
from mien.kernels.boxes import face_boxes
from mien.kernels.fit import EVALUATIONS, SIMILARITY
from mien.kernels.gradients import Ridge
from mien.kernels.svm import Svm, decide
from mien.landmarks import landmark_error
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.thesis.class_models import with_patches
from mien.training.appearance import AppearanceSettings, train_appearance
from mien.training.class_models import train_class_models
from mien.training.classifiers import THESIS
from mien.training.data import Sample, Split
from mien.training.portraits import Portrait
from mien.training.search import plan_search
from mien.training.svm import Recipe, train_classifier
from mien.training.views import make_views

PER_CLASS = 1000

Found = list[tuple[Sample, Faces]]


class Task(NamedTuple):
    set: str
    label: Callable[[Sample], Any]  # None for a face that takes no part


def _pose(sample: Sample) -> tuple[int, int] | None:
    yaw, pitch = sample.face["yaw"], sample.face["pitch"]
    return (yaw, pitch) if abs(yaw) <= 30 and pitch in (-30, 0, 30) else None


TASKS = {
    "Gender": Task("fairface", lambda sample: sample.face["gender"]),
    "Expression": Task("ferplus", lambda sample: sample.face["expression"]),
    "Head pose": Task("pointing04", _pose),
    "Side turned to": Task("pointing04", lambda s: s.face["yaw"] > 0 if _pose(s) and s.face["yaw"] else None),
    "Age class": Task("fairface", lambda sample: np.digitize(sample.years, AGE_EDGES)),
    "Under 20": Task("fairface", lambda sample: sample.years < AGE_EDGES[0]),
}


class Experiments:
    def __init__(self, model: Model) -> None:
        self._model, self._starts = model, {}
        self._load = cache(DATA.load)

    def landmarks(self, fitter: Fitter) -> dict[str, float]:
        """The fit of `300w`'s test faces."""
        _fit(fitter, self._portraits[:1])
        began, fits = process_time(), _fit(fitter, self._portraits)
        milliseconds, quality = 1000 * (process_time() - began) / len(fits.shapes), fits.quality.mean(0)
        error = landmark_error(fits.shapes, np.stack([sample.landmarks for sample, _ in self._portraits])).mean()
        return {
            "syntheses": quality[EVALUATIONS],
            "similarity": quality[SIMILARITY],
            "error": error,
            "ms": milliseconds,
        }

    def gender(self, name: str, optimizer: str) -> float:
        """The rate of the bundle's SVM that reads only the fit."""
        found = self._find([s for s in self._load("test", name) if s.face.get("view", "front") == "front"])
        svm = Svm(**self._model.bundle.arrays(THESIS + "gender"))
        answers = decide(svm, _fit(self._model.fitter_for(optimizer), found).features).argmax(1)
        return 100 * np.mean(answers == [GENDERS.index(sample.face["gender"]) for sample, _ in found])

    def retrained(self, method: str, folder: Path) -> Fitter:
        """The model's fitter with a new appearance model, learned from `300w`."""
        bundle = Bundle(shutil.copytree(self._model.bundle.folder, folder / method))
        faces = [Portrait(sample.picture, sample.landmarks) for sample in self._load("train", "300w")]
        views = make_views(np.random.default_rng(0), self._model.finder.start, faces, 0, method)
        appearance, _ = train_appearance(views.patches, views.truths, AppearanceSettings(method))
        bundle.save_arrays("appearance", appearance._asdict())
        bundle.save_arrays("search", plan_search(appearance, Ridge(**bundle.arrays("ridge")), views).to_arrays())
        return Fitter(bundle)

    def by_svm(self, fitter: Fitter, task: Task) -> float:
        (train, labels), (test, truths) = self._faces("train", task), self._faces("test", task)
        names, classes = np.unique(labels, return_inverse=True)
        learned, asked = (np.ascontiguousarray(_fit(fitter, found).coefficients) for found in (train, test))
        recipe = Recipe([(learned.shape[1], 0.5)], cost=3, vectors=384)
        decisions = decide(train_classifier(np.random.default_rng(0), recipe, learned, classes), asked)
        return _mean_rate(names[decisions.argmax(1) if len(names) > 2 else 1 * (decisions[:, 0] > 0)], truths)

    def by_class_models(self, fitter: Fitter, task: Task) -> float:
        (train, labels), (test, truths) = self._faces("train", task), self._faces("test", task)
        models = train_class_models(*_patches(fitter, train), labels)
        return _mean_rate(np.array(models.classify(*_patches(fitter, test))), truths)

    def _faces(self, split: Split, task: Task) -> tuple[Found, list[str]]:
        classes = defaultdict(list)
        for sample in self._load(split, task.set):
            if (label := task.label(sample)) is not None:
                classes[str(label)].append(sample)
        found = self._find(
            [s for members in classes.values() for s in members[: PER_CLASS if split == "train" else None]]
        )
        return found, [str(task.label(sample)) for sample, _ in found]

    def _find(self, samples: list[Sample]) -> Found:
        """Each sample that shows a face, with its start. Every variant of the fit begins from the same one."""
        for sample in samples:
            if sample.name not in self._starts:
                starts = self._model.finder.find(sample.picture, Options(cropped=sample.is_crop))
                if "landmarks" in sample.face:
                    overlap = overlaps(face_boxes(starts.shapes), face_boxes(sample.landmarks[None]))[:, 0]
                    starts = starts[np.argsort(-overlap)[: np.count_nonzero(overlap)]]
                self._starts[sample.name] = starts.first(1)
        return [(sample, self._starts[sample.name]) for sample in samples if len(self._starts[sample.name].shapes)]

    @cached_property
    def _portraits(self) -> Found:
        return self._find(self._load("test", "300w"))


def _fit(fitter: Fitter, found: Found) -> Faces:
    return Faces.joined(*(fitter(sample.picture, starts) for sample, starts in found))


def _patches(fitter: Fitter, found: Found) -> tuple[Array, Array]:
    faces = Faces.joined(*(with_patches(sample.picture, fitter(sample.picture, starts)) for sample, starts in found))
    return faces.patches, faces.patch_shapes


def _mean_rate(answers: Array, truths: list[str]) -> float:
    """Every class counts the same, as in the thesis's evenly filled sets."""
    return 100 * np.mean([np.mean(answers[np.equal(truths, label)] == label) for label in set(truths)])
