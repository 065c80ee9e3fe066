"""The stages that learn from a user's landmarks. Each returns the parts that it made."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter
from mien.analysis.finder import Finder
from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.kernels.appearance import Appearance
from mien.training.colour import train_colour
from mien.training.head import train_head
from mien.training.identity import Shot, stranger_limit
from mien.training.own.dataset import Dataset, Picture
from mien.training.own.faces import load_portrait, start_on
from mien.training.own.fitting import learn_confidence, learn_embedding, measure, train_fitter
from mien.training.own.folds import deal, describe_split
from mien.training.own.scheme import adapt_start
from mien.training.own.settings import LANDMARKS, Settings
from mien.training.portraits import Portrait
from mien.training.progress import console, progress
from mien.training.runner import copy_bundle
from mien.training.settings import Plan

if TYPE_CHECKING:
    from mien.training.networks.from_scratch import FromScratch

_WORST = 5


@dataclass
class Landmarks:
    """The people of fold 0 are kept from the networks and the signature, so that there is someone to calibrate on."""

    data: Dataset
    settings: Settings
    plan: Plan
    base: Bundle | None
    bundle: Bundle
    checkpoints: Path

    def stages(self) -> dict[str, Callable[[Generator], list[str]]]:
        networks = [] if self.base else [self.detector, self.start, self.descriptor]
        head = [self.head] if any(picture.shape_3d is not None for picture in self.data.annotated) else []
        stages = [*networks, self.validation, self.fitter, self.people, self.colour, *head]
        return {stage.__name__: stage for stage in stages}

    def detector(self, rng: Generator) -> list[str]:
        self._networks.detector()
        return ["detector"]

    def start(self, rng: Generator) -> list[str]:
        self._networks.start(rng)
        return ["start", "presence"]

    def descriptor(self, rng: Generator) -> list[str]:
        self._networks.descriptor([picture.labels | {"person": picture.person} for picture in self.learned])
        return ["descriptor"]

    def validation(self, rng: Generator) -> list[str]:
        """A fitter for each fold. Networks take too long for that, so those trained here are tested on one."""
        tested = self._folds < (self.settings.folds if self.base else 1)
        rows = np.empty((len(tested), 3))
        for fold in np.unique(self._folds[tested]):
            shutil.rmtree(folder := self.checkpoints / "fold", ignore_errors=True)
            fold_bundle, held = copy_bundle(self.bundle, folder), self._folds == fold
            self._train_fitter(rng, fold_bundle, ~held)
            rows[held] = measure(fold_bundle, self._among(held), self.settings.cropped)
            if fold == 0:
                confidence = learn_confidence(rng, fold_bundle, self._among(held), self._scenes)
                self.bundle.save_arrays("confidence", confidence._asdict())
        pictures, (starts, errors, found) = list(compress(self.data.annotated, tested)), rows[tested].T
        figures = {"error": errors.mean(), "median_error": np.median(errors), "start_error": starts.mean()}
        figures["percent_found"] = 100 * found.mean()
        self.bundle.manifest["accuracy"][LANDMARKS] = {
            name: round(float(figure), 2) for name, figure in figures.items()
        } | describe_split(pictures, self._folds[tested])
        for index in np.argsort(-errors)[:_WORST]:
            console.print(f"Error {errors[index]:.1f} on {pictures[index].path}: check its points.", markup=False)
        return ["confidence"]

    def fitter(self, rng: Generator) -> list[str]:
        self._train_fitter(rng, self.bundle, self._folds >= 0)
        return ["start", "ridge", "appearance", "predictor"]

    def people(self, rng: Generator) -> list[str]:
        people = [picture.person for picture in self.learned]
        signing = learn_embedding(rng, self.bundle, self._among(self._folds > 0), people)
        self.bundle.save_arrays("signing", signing._asdict())
        shots = [Shot(picture.path, picture.person, self.settings.cropped) for picture in self.data.annotated]
        sides = list(compress(shots, self._folds == 0)), list(compress(shots, self._folds > 0))
        self.bundle.save_arrays("identity", stranger_limit(Finder(self.bundle), Fitter(self.bundle), [sides]))
        return ["signing", "identity"]

    def colour(self, rng: Generator) -> list[str]:
        faces = ((load_rgb(each.path), np.asarray(each.shape)) for each in progress(self.data.annotated, "Colours"))
        colour = train_colour(Appearance(**self.bundle.arrays("appearance")), faces, self.settings.appearance)
        self.bundle.save_arrays("colour", colour._asdict())
        return ["colour"]

    def head(self, rng: Generator) -> list[str]:
        shapes_3d = [picture.shape_3d for picture in self.data.annotated]
        portraits = self._among(np.array([shape_3d is not None for shape_3d in shapes_3d]))
        head = train_head(portraits, np.stack([shape_3d for shape_3d in shapes_3d if shape_3d is not None]))
        self.bundle.save_arrays("head", head._asdict())
        self.bundle.manifest["own_head"] = True
        return ["head"]

    @property
    def learned(self) -> list[Picture]:
        return list(compress(self.data.annotated, self._folds > 0))

    def _train_fitter(self, rng: Generator, bundle: Bundle, which: Array) -> None:
        portraits = self._among(which)
        if self.base:
            adapt_start(self.base, bundle, self._base_shapes[which], np.stack([shape for _, shape in portraits]))
        train_fitter(rng, bundle, portraits, self.settings.appearance)

    def _among(self, which: Array) -> list[Portrait]:
        return list(compress(self._portraits, which))

    @cached_property
    def _folds(self) -> Array:
        return deal(np.random.default_rng(self.plan.seed), [p.person for p in self.data.annotated], self.settings.folds)

    @cached_property
    def _portraits(self) -> list[Portrait]:
        return [load_portrait(picture.path, picture.shape) for picture in progress(self.data.annotated, "Loading")]

    @cached_property
    def _scenes(self) -> list[Portrait]:
        return [load_portrait(path, None) for path in self.data.backgrounds]

    @cached_property
    def _base_shapes(self) -> Array:
        finder, faces = Finder(self.base or self.bundle), progress(self._portraits, "Finding faces")
        return np.concatenate([start_on(finder, face, self.settings.cropped)[0].shapes for face in faces])

    @cached_property
    def _networks(self) -> "FromScratch":
        from mien.training.networks.from_scratch import FromScratch

        return FromScratch(self._among(self._folds > 0), self._scenes, self.bundle, self.checkpoints, self.plan)
