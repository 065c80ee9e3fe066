"""A user's pictures with their landmarks and labels. Every fault is named here, before training starts."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from mien.errors import BadData, MienError
from mien.geometry import Array
from mien.imaging.decode import load_picture
from mien.training.head import shape_from_views
from mien.training.own.files import Folder
from mien.training.own.pts import count_line, read_pts
from mien.training.own.table import Row, read_table, read_years
from mien.training.progress import progress
from mien.training.settings import CLASS_MODELS, CLASSIFIERS, LANDMARKS, SVM, Settings

AGE, PERSON = "age", "person"

_LEAST_SHAPES = 12
_LEAST_PIXELS = 8
_MOST_NAMED = 20


@dataclass
class Picture:
    path: Path
    labels: dict[str, str] = field(default_factory=dict)
    where: str = ""  # its row in the table
    shape: Array | None = None
    shape_3d: Array | None = None  # the shape in 3D, if a profile gives its depths

    @property
    def person(self) -> str:
        """One whose person is not given counts as a person of their own."""
        return self.labels.get(PERSON, str(self.path))

    def group(self, column: str) -> str:
        """What stays on one side of a split. People can only be told apart after some of their pictures were seen."""
        return str(self.path) if column == PERSON else self.person


class Dataset:
    def __init__(self, images: Path, labels: Path | None, settings: Settings) -> None:
        backgrounds = Path(settings.backgrounds) if settings.backgrounds else None
        folder = Folder(images, skip=backgrounds)
        self.mode = settings.train or (LANDMARKS if folder.fronts else CLASSIFIERS)
        self.backgrounds = Folder(backgrounds).pictures if backgrounds else []
        self._faults: list[str] = []
        self._pictures = {path: Picture(path) for path in folder.pictures}
        for row in read_table(labels) if labels else []:
            with self._noting():
                self._label(self._pictures[folder.find(row.file, row.where)], row)
        if self.mode != CLASSIFIERS:
            self._read_shapes(folder)
        self.pictures = [each for each in self._pictures.values() if each.labels or each.shape is not None]
        self.annotated = [each for each in self.pictures if each.shape is not None]
        for picture in progress([*self.pictures, *map(Picture, self.backgrounds)], "Checking pictures"):
            with self._noting(f"{picture.path}: "):
                _check_picture(picture)
        self._stop_at_faults()

        columns = list(dict.fromkeys(column for each in self.pictures for column in each.labels))
        only_person = columns == [PERSON] and self.mode == CLASSIFIERS
        every = {name: SVM for name in columns if name != PERSON or only_person}
        self.methods: Mapping[str, str] = settings.classifiers or every
        for column, method in self.methods.items():
            with self._noting():
                self._check_column(column, method, columns)
        self._check_amounts(images, settings.folds)
        self._stop_at_faults()

    def _label(self, picture: Picture, row: Row) -> None:
        if AGE in row.labels:
            row.labels[AGE] = str(read_years(row.labels[AGE], row.where))
        for column, value in row.labels.items():
            if (earlier := picture.labels.setdefault(column, value)) != value:
                raise BadData(f"{row.where}: {row.file} has {column} {value!r}, but {earlier!r} at {picture.where}.")
        picture.where = row.where

    def _read_shapes(self, folder: Folder) -> None:
        shapes = {}
        for path in folder.fronts:
            with self._noting():
                shapes[path] = self._pictures[folder.owner(path)].shape = read_pts(path)
        counts = Counter(map(len, shapes.values()))
        for path, shape in shapes.items():
            if len(shape) != (usual := counts.most_common(1)[0][0]):
                self._faults.append(f"{path}, line {count_line(path)}: {len(shape)} points, where most have {usual}.")
        for path in folder.profiles:
            with self._noting():
                picture, profile = self._pictures[folder.owner(path)], read_pts(path, hidden=True)
                with self._noting(f"{path}, line {count_line(path)}: "):
                    if picture.shape is None or len(folder.profiles) < 2:
                        raise BadData("a 2.5D model needs at least two profiles, each with its frontal .pts file.")
                    picture.shape_3d = shape_from_views(picture.shape, profile)

    def _check_column(self, column: str, method: str, columns: list[str]) -> None:
        if column not in columns:
            raise BadData(f"[classifiers] names {column!r}, but the labels are: {', '.join(columns) or 'none'}.")
        if column == AGE and method == CLASS_MODELS:
            raise BadData("`age` is a number, so it has no classes to model. Use `svm` for it.")
        classes = defaultdict(list)
        for picture in self.pictures:
            if column in picture.labels:
                classes[picture.labels[column]].append(picture)
        remedy = "Label more, or list the columns to learn under [classifiers]"
        if len(classes) < 2:
            ((value, (first, *_)),) = classes.items()
            raise BadData(f"{first.where}: {column} is {value!r} wherever it is given. {remedy}.")
        least = 4 if method == CLASS_MODELS else 2
        unit = "pictures" if column == PERSON else "people"
        groups = {"given": [each for some in classes.values() for each in some]} if column == AGE else classes
        for value, members in groups.items():
            if (count := len({picture.group(column) for picture in members})) < least:
                fault = f"{column} is {value!r} for {count} of the {unit}, and cross-validation needs {least}"
                self._faults.append(f"{members[0].where}: {fault}. {remedy}.")

    def _check_amounts(self, images: Path, folds: int) -> None:
        people = len({picture.person for picture in self.annotated})
        if self.mode == CLASSIFIERS and not self.methods:
            self._faults.append(f"{images} has nothing to learn from. Add .pts files, or give a CSV with --labels.")
        elif self.mode != CLASSIFIERS and (len(self.annotated) < _LEAST_SHAPES or people < folds):
            needs = f"Landmarks need at least {_LEAST_SHAPES} of {folds} people"
            self._faults.append(f"{images} has {len(self.annotated)} .pts files of {people} people. {needs}.")

    @contextmanager
    def _noting(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except MienError as error:
            self._faults.append(f"{prefix}{error}")

    def _stop_at_faults(self) -> None:
        if self._faults:
            more = [f"… and {len(self._faults) - _MOST_NAMED} more."] * (len(self._faults) > _MOST_NAMED)
            raise BadData("\n".join(self._faults[:_MOST_NAMED] + more))


def assign_folds(rng: Generator, groups: Sequence[str], count: int, classes: Array | None = None) -> Array:
    """A fold for each picture, the same for all of one group. Too few pictures give fewer than `count` folds."""
    names, members = np.unique(groups, return_inverse=True)
    folds = np.zeros(len(groups), int)
    if (count := min(count, len(names), count if classes is None else np.bincount(classes, minlength=1).max())) > 1:
        splitter = GroupKFold(count) if classes is None else StratifiedGroupKFold(count)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a rare class cannot be in every fold
            for fold, (_, held) in enumerate(splitter.split(folds, classes, rng.permutation(len(names))[members])):
                folds[held] = fold
    return folds


def describe_split(pictures: Sequence[Picture], folds: Array, column: str = "") -> dict[str, Any]:
    """For the manifest: what a figure was measured on, and what was kept on one side."""
    by_person = column != PERSON and all(PERSON in picture.labels for picture in pictures)
    return {"pictures": len(pictures), "folds": len(set(folds)), "split_by": "person" if by_person else "picture"}


def _check_picture(picture: Picture) -> None:
    decoded = load_picture(picture.path, lambda width, height: 8)
    shape = picture.shape
    if shape is None:
        return
    if ((shape >= 0) & (shape < (decoded.width, decoded.height))).all(1).mean() < 0.5:
        raise BadData(f"most of its points lie outside its {decoded.width}×{decoded.height} upright pixels.")
    if np.ptp(shape, axis=0).min() < _LEAST_PIXELS:
        raise BadData(f"its points span less than {_LEAST_PIXELS} pixels. Give them in pixels, not as shares.")
