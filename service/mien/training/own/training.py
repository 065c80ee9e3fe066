"""Builds a bundle from a user's pictures, one stage after another, and goes on where an earlier run stopped."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property, partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from rich.text import Text

from mien.bundle import Bundle
from mien.training.own.columns import Columns, see
from mien.training.own.dataset import Dataset
from mien.training.own.inherit import inherit, strip
from mien.training.own.landmarks import Landmarks
from mien.training.own.settings import CLASSIFIERS, EVERYTHING, LANDMARKS, Settings, read_settings
from mien.training.progress import console
from mien.training.runner import Staging
from mien.training.settings import Plan


def train_own(output: Path, images: Path, labels: Path | None, toml: Path | None, plan: Plan) -> dict[str, Any]:
    """Publishes the bundle, and returns its cross-validated accuracy."""
    staging = Staging(output)
    labels, toml = labels or _beside(images, "labels.csv"), toml or _beside(images, "settings.toml")
    settings = read_settings(toml) if toml else Settings()
    data = Dataset(images, labels, settings)
    base = None if data.mode == EVERYTHING else Bundle.find(settings.base)
    bundle = staging.open(_fingerprint(data, settings, plan, base), base)
    OwnTraining(data, settings, plan, base, bundle, staging.checkpoints).run()
    staging.publish(bundle)
    return bundle.manifest["accuracy"]


class OwnTraining:
    def __init__(
        self, data: Dataset, settings: Settings, plan: Plan, base: Bundle | None, bundle: Bundle, checkpoints: Path
    ) -> None:
        self.data, self.settings, self.plan, self.base, self.bundle = data, settings, plan, base, bundle
        self.checkpoints = checkpoints
        self.landmarks = Landmarks(data, settings, plan, base, bundle, checkpoints)

    def run(self) -> None:
        stages: dict[str, Callable[[Generator], Any]] = {"base": self._take_over}
        if self.data.mode != CLASSIFIERS:
            stages |= {name: partial(self._learn_parts, train) for name, train in self.landmarks.stages().items()}
        if self.base and self.data.mode == LANDMARKS:
            stages["inheritance"] = partial(self._inherit, self.base)
        stages |= {f"classifier {column}": partial(self._learn_column, column) for column in self.data.methods}
        for number, (name, stage) in enumerate(stages.items()):
            if not (done := self.checkpoints / f"{number}.done").exists():
                console.rule(Text(name))
                stage(np.random.default_rng([self.plan.seed, number]))
                self.bundle.save_manifest()
                done.touch()

    def _take_over(self, rng: Generator) -> None:
        if self.data.mode == LANDMARKS:
            strip(self.bundle)
        manifest = self.bundle.manifest
        # Of the base's figures, only those that are told apart by part can stay true.
        manifest["accuracy"] = {k: v for k, v in manifest.get("accuracy", {}).items() if k in (LANDMARKS, CLASSIFIERS)}
        manifest["settings"] = {
            "train": self.data.mode,
            "base": self.base and self.base.name,
            "appearance": asdict(self.settings.appearance),
        }

    def _inherit(self, base: Bundle, rng: Generator) -> None:
        inherit(base, self.bundle)

    def _learn_parts(self, train: Callable[[Generator], list[str]], rng: Generator) -> None:
        for part in train(rng):
            self._credit(part)

    def _learn_column(self, column: str, rng: Generator) -> None:
        part, figures = self._columns.train(rng, column, self.data.methods[column])
        self.bundle.manifest["accuracy"].setdefault(CLASSIFIERS, {})[column] = figures
        self._credit(part)

    def _credit(self, part: str) -> None:
        # An adapted start network is still mostly the base's.
        earlier = self.base.manifest["parts"].get(part, {}).get("data", {}) if self.base and part == "start" else {}
        name = next(name for name in (f"own-{n}" if n else "own" for n in count()) if name not in earlier)
        own = {name: {"credit": self.settings.credit, "terms": self.settings.terms}}
        self.bundle.manifest["parts"][part] = {"seed": self.plan.seed, "data": earlier | own}

    @cached_property
    def _columns(self) -> Columns:
        labelled = [picture for picture in self.data.pictures if picture.labels.keys() & self.data.methods.keys()]
        known = frozenset() if self.base else frozenset(picture.person for picture in self.landmarks.learned)
        return Columns(self.bundle, *see(self.bundle, labelled, self.settings.cropped), self.settings, known)


def _beside(images: Path, name: str) -> Path | None:
    return next((path for path in sorted(images.glob("*")) if path.name.lower() == name), None)


def _fingerprint(data: Dataset, settings: Settings, plan: Plan, base: Bundle | None) -> str:
    """Changes with anything that a finished stage has learned from."""
    paths = [picture.path for picture in data.pictures] + data.backgrounds
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    pts = [(picture.labels, picture.shape, picture.shape_3d) for picture in data.pictures]
    everything = [repr(settings), repr(plan), base and base.manifest, files, pts]
    return sha256(json.dumps(everything, default=np.ndarray.tolist).encode()).hexdigest()
