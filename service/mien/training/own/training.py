"""The recipe for a user's own pictures."""

import json
import shutil
from dataclasses import asdict
from functools import cached_property, partial
from hashlib import sha256
from itertools import compress, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.kernels.appearance import Appearance
from mien.pipeline.finder import Finder
from mien.training.colour import train_colour
from mien.training.head import train_head
from mien.training.identity import Shot, stranger_limit
from mien.training.own import fitting
from mien.training.own.columns import Columns, describe_faces
from mien.training.own.dataset import PERSON, Dataset, Picture, assign_folds, describe_split
from mien.training.own.files import read_settings
from mien.training.own.transfer import adapt_start, inherit, strip
from mien.training.portraits import Portrait
from mien.training.progress import console, progress
from mien.training.runner import Parts, Runner, Stage, copy_bundle, save_parts
from mien.training.settings import CLASSIFIERS, EVERYTHING, LANDMARKS, Plan, Settings

if TYPE_CHECKING:
    from mien.training.networks.from_scratch import FromScratch

_WORST = 5


def train_own(output: Path, images: Path, labels: Path | None, toml: Path | None, plan: Plan) -> dict[str, Any]:
    """Publishes the bundle, and returns its cross-validated accuracy."""
    runner = Runner(output, plan)
    toml = toml or _beside(images, "settings.toml")
    settings = read_settings(toml) if toml else Settings()
    data = Dataset(images, labels or _beside(images, "labels.csv"), settings)
    base = None if data.mode == EVERYTHING else Bundle.find(settings.base)
    runner.open(_fingerprint(data, settings, plan, base), base)
    recipe = Own(data, settings, base, runner)
    stages = recipe.stages()
    runner.run(stages, list(stages), recipe.credit)
    runner.publish()
    return runner.bundle.manifest["accuracy"]


class Own:
    """A method for each stage. The people of fold 0 are kept from the networks and the embedding, to calibrate on."""

    def __init__(self, data: Dataset, settings: Settings, base: Bundle | None, runner: Runner) -> None:
        self.data = data
        self.settings = settings
        self.base = base
        self.runner = runner
        self.bundle = runner.bundle

    def stages(self) -> dict[str, Stage]:
        names = ["setup"] if self.base else ["setup", "detector", "start", "descriptor"]
        if self.data.mode != CLASSIFIERS:
            names += ["validation", "fitter", "signing", "identity", "colour"]
        if any(picture.shape_3d is not None for picture in self.data.annotated):
            names.append("head")
        if self.data.mode == LANDMARKS:
            names.append("inheritance")
        columns = {f"classifier {column}": partial(self.classifier, column) for column in self.data.methods}
        return {name: getattr(self, name) for name in names} | columns

    def credit(self, stage: str, parts: Parts) -> None:
        for part in (name for name in parts if "." not in name):  # the others are float weights
            earlier = {}
            if self.base and part in ("start", "template"):  # adapted, these are still mostly the base's
                earlier = self.base.manifest["parts"].get("start", {}).get("data", {})
            name = next(name for name in (f"own-{n}" if n else "own" for n in count()) if name not in earlier)
            own = {name: {"credit": self.settings.credit, "terms": self.settings.terms}}
            self.bundle.manifest["parts"][part] = {"seed": self.runner.plan.seed, "data": earlier | own}

    def setup(self, rng: Generator) -> Parts:
        if self.data.mode == LANDMARKS:
            strip(self.bundle)
        manifest = self.bundle.manifest
        # Of the base's figures, only those that are told apart by part can stay true.
        manifest["accuracy"] = {k: v for k, v in manifest.get("accuracy", {}).items() if k in (LANDMARKS, CLASSIFIERS)}
        base = self.base and self.base.name
        manifest["settings"] = {"train": self.data.mode, "base": base, "appearance": asdict(self.settings.appearance)}
        return {}

    def detector(self, rng: Generator) -> Parts:
        return self._networks.detector()

    def start(self, rng: Generator) -> Parts:
        return self._networks.start(rng)

    def descriptor(self, rng: Generator) -> Parts:
        return self._networks.descriptor([picture.labels | {PERSON: picture.person} for picture in self._learned])

    def validation(self, rng: Generator) -> Parts:
        """A fitter for each fold. Networks take too long for that, so those trained here are tested on one."""
        rows: dict[int, fitting.Measured] = {}
        for fold in range(self.settings.folds if self.base else 1):
            shutil.rmtree(folder := self.runner.checkpoints / "fold", ignore_errors=True)
            bundle = copy_bundle(self.bundle, folder)
            held = self._folds == fold
            faces = self._among(held)
            save_parts(bundle, self._train_fitter(rng, bundle, ~held))
            rows |= zip(np.flatnonzero(held), fitting.measure(bundle, faces, self.settings.cropped), strict=True)
            if fold == 0:
                confidence = fitting.learn_confidence(rng, bundle, faces, self._scenes)
        pictures = [self.data.annotated[index] for index in rows]
        errors = np.array([row.error for row in rows.values()])
        figures = {
            "error": errors.mean(),
            "median_error": np.median(errors),
            "start_error": np.mean([row.start_error for row in rows.values()]),
            "percent_found": 100 * np.mean([row.detected for row in rows.values()]),
        }
        rounded = {name: round(float(figure), 2) for name, figure in figures.items()}
        self.bundle.manifest["accuracy"][LANDMARKS] = rounded | describe_split(pictures, self._folds[list(rows)])
        for index in np.argsort(-errors)[:_WORST]:
            console.print(f"Error {errors[index]:.1f} on {pictures[index].path}: check its points.", markup=False)
        return {"confidence": confidence}

    def fitter(self, rng: Generator) -> Parts:
        return self._train_fitter(rng, self.bundle, self._folds >= 0)

    def signing(self, rng: Generator) -> Parts:
        people = [picture.person for picture in self._learned]
        return {"signing": fitting.learn_embedding(rng, self.bundle, self._among(self._folds > 0), people)}

    def identity(self, rng: Generator) -> Parts:
        if self.base and self.bundle.has("embedding"):  # it is the base's, and so is its threshold
            return {"identity": self.base.arrays("identity")}
        shots = [Shot(picture.path, picture.person, self.settings.cropped) for picture in self.data.annotated]
        sides = list(compress(shots, self._folds == 0)), list(compress(shots, self._folds > 0))
        return {"identity": stranger_limit(self.bundle, [sides])}

    def colour(self, rng: Generator) -> Parts:
        faces = ((load_rgb(each.path), np.asarray(each.shape)) for each in progress(self.data.annotated, "Colours"))
        return {"colour": train_colour(Appearance(**self.bundle.arrays("appearance")), faces, self.settings.appearance)}

    def head(self, rng: Generator) -> Parts:
        shapes = [picture.shape_3d for picture in self.data.annotated]
        portraits = self._among(np.array([shape is not None for shape in shapes]))
        self.bundle.manifest["own_head"] = True
        return {"head": train_head(portraits, np.stack([shape for shape in shapes if shape is not None]))}

    def inheritance(self, rng: Generator) -> Parts:
        inherit(self.base or self.bundle, self.bundle)
        return {}

    def classifier(self, column: str, rng: Generator) -> Parts:
        return self._columns.train(rng, column, self.data.methods[column])

    def _train_fitter(self, rng: Generator, bundle: Bundle, which: Array) -> Parts:
        portraits = self._among(which)
        start = {}
        if self.base:
            start = adapt_start(self.base, self._base_shapes[which], np.stack([each.shape for each in portraits]))
            save_parts(bundle, start)
        return start | fitting.train_fitter(rng, bundle, portraits, self.settings.appearance)

    def _among(self, which: Array) -> list[Portrait]:
        return list(compress(self._portraits, which))

    @cached_property
    def _folds(self) -> Array:
        people = [picture.person for picture in self.data.annotated]
        return assign_folds(np.random.default_rng(self.runner.plan.seed), people, self.settings.folds)

    @cached_property
    def _learned(self) -> list[Picture]:
        return list(compress(self.data.annotated, self._folds > 0))

    @cached_property
    def _portraits(self) -> list[Portrait]:
        return [fitting.load_portrait(each.path, each.shape) for each in progress(self.data.annotated, "Loading")]

    @cached_property
    def _scenes(self) -> list[Portrait]:
        return [fitting.load_portrait(path, None) for path in self.data.backgrounds]

    @cached_property
    def _base_shapes(self) -> Array:
        finder = Finder(self.base or self.bundle)
        faces = progress(self._portraits, "Finding faces")
        return np.concatenate([fitting.start_on(finder, face, self.settings.cropped)[0].shapes for face in faces])

    @cached_property
    def _networks(self) -> "FromScratch":
        from mien.training.networks.from_scratch import FromScratch  # the other stages work without torch

        return FromScratch(self._among(self._folds > 0), self._scenes, self.runner)

    @cached_property
    def _columns(self) -> Columns:
        labelled = [picture for picture in self.data.pictures if picture.labels.keys() & self.data.methods.keys()]
        known = frozenset() if self.base else frozenset(picture.person for picture in self._learned)
        return Columns(self.bundle, *describe_faces(self.bundle, labelled, self.settings.cropped), self.settings, known)


def _beside(images: Path, name: str) -> Path | None:
    return next((path for path in sorted(images.glob("*")) if path.name.lower() == name), None)


def _fingerprint(data: Dataset, settings: Settings, plan: Plan, base: Bundle | None) -> str:
    """Changes with anything that a finished stage has learned from."""
    paths = [picture.path for picture in data.pictures] + data.backgrounds
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    labels = [(picture.labels, picture.shape, picture.shape_3d) for picture in data.pictures]
    everything = [repr(settings), repr(plan), base and base.manifest, files, labels]
    return sha256(json.dumps(everything, default=np.ndarray.tolist).encode()).hexdigest()
