"""Turns each column of a user's labels into a classifier of their model, and cross-validates it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.random import Generator

from mien.bundle import Bundle
from mien.classifiers.attributes import ATTRIBUTES
from mien.errors import BadData
from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.decode import load_picture
from mien.kernels.svm import Svm
from mien.pipeline.model import Model
from mien.thesis.class_models import with_patches
from mien.training.age import age_bands
from mien.training.own.dataset import AGE, Picture, assign_folds, describe_split
from mien.training.own.fitting import find_face, load_portrait, start_on
from mien.training.own.learners import Learned, learn_class_models, learn_svm, learn_years, tempered
from mien.training.progress import console, progress
from mien.training.settings import CLASSIFIERS, SVM, Settings


def describe_faces(bundle: Bundle, pictures: list[Picture], cropped: bool) -> tuple[list[Picture], Faces]:
    """The pictures in which a face is found, and those faces."""
    model, found, rows = Model(bundle), [], []
    for each in progress(pictures, "Describing faces"):
        if each.shape is None:
            starts = find_face(model.finder, picture := load_picture(each.path), None, cropped)
        else:
            picture, _ = portrait = load_portrait(each.path, each.shape)
            starts, _ = start_on(model.finder, portrait, cropped)
        if not len(starts):
            console.print(f"{each.where}: no face was found in {each.path}, so it is left out.", markup=False)
            continue
        found.append(each)
        rows.append(with_patches(picture, model.describe(picture, model.fit(picture, starts), ())))
    if not found:
        raise BadData("No face was found in any labelled picture. If they are tight crops, set `cropped = true`.")
    return found, Faces.joined(*rows)


@dataclass
class Columns:
    bundle: Bundle
    pictures: list[Picture]
    faces: Faces
    settings: Settings
    known: frozenset[str]  # the people whom the networks learned from, and who so cannot test anything

    def train(self, rng: Generator, column: str, method: str) -> dict[str, Svm]:
        """A classifier's part. It is listed in the manifest, with its accuracy."""
        rows = np.flatnonzero([column in picture.labels for picture in self.pictures])
        pictures, faces = [self.pictures[row] for row in rows], self.faces[rows]
        labels = [picture.labels[column] for picture in pictures]
        classes, truths = np.unique(labels, return_inverse=True)
        learn: Callable[[Faces, Array], Learned] = partial(learn_svm, rng, len(classes))
        if column == AGE:
            learn, truths = partial(learn_years, rng), np.array(labels, float)
        elif method != SVM:
            learn = partial(learn_class_models, self.settings.appearance, len(classes))

        groups = [picture.group(column) for picture in pictures]
        folds = assign_folds(rng, groups, self.settings.folds, None if column == AGE else truths)
        tested = np.flatnonzero([picture.person not in self.known for picture in pictures])
        if len(classes) < 2 or len(set(folds)) < 2 or not len(tested):
            raise BadData(f"Too few faces with `{column}` are left to learn and test it. Add pictures.")
        decisions = np.empty((len(rows), 1 if column == AGE else len(classes)))
        for fold in progress(sorted(set(folds[tested])), "Cross-validating"):
            held = folds == fold
            decisions[held] = learn(faces[~held], truths[~held]).decide(faces[held])
        svm, class_models = learn(faces, truths)
        decisions, truths = decisions[tested], truths[tested]

        part = self._part(column)
        entry = dict[str, Any](name=column)
        if column == AGE:
            self._save_bands(decisions, truths)
            figures: dict[str, Any] = {"error_years": round(float(np.abs(decisions[:, 0] - truths).mean()), 2)}
        else:
            svm = tempered(svm, decisions, truths)
            entry["classes"] = classes.tolist()
            figures = _rates(decisions.argmax(1), truths, classes)
        (self.bundle.folder / f"{part}-models.npz").unlink(missing_ok=True)
        if class_models:
            entry["class_models"] = f"{part}-models"
            self.bundle.save_arrays(entry["class_models"], class_models.to_arrays())
        self.bundle.manifest["classifiers"][part] = entry
        figures |= {"method": method} | describe_split([pictures[i] for i in tested], folds[tested], column)
        self.bundle.manifest["accuracy"].setdefault(CLASSIFIERS, {})[column] = figures
        return {part: svm}

    def _part(self, column: str) -> str:
        """Never named by the user, since it becomes a file."""
        listed: Mapping[str, dict] = self.bundle.manifest["classifiers"]
        parts = (f"label-{number}" for number in count())
        own = (part for part in parts if part not in listed or listed[part]["name"] == column)
        return column if column in ATTRIBUTES else next(own)

    def _save_bands(self, decisions: Array, years: Array) -> None:
        others = self.bundle.arrays("bands") if self.bundle.has("bands") else {}
        self.bundle.save_arrays("bands", others | age_bands(decisions, years))


def _rates(answers: Array, truths: Array, classes: Array) -> dict[str, Any]:
    """In percent: of all faces, and of each class's."""
    right = 100.0 * (answers == truths)
    by_class = {str(classes[truth]): round(float(right[truths == truth].mean()), 1) for truth in np.unique(truths)}
    return {"percent_right": round(float(right.mean()), 1), "by_class": by_class}
