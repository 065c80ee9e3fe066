"""Builds a whole bundle, one stage after another. The manifest records which are done, so a run can be resumed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter
from mien.aam.start import StartShape
from mien.analysis.finder import Finder
from mien.bundle import Bundle
from mien.detection.detector import Detector
from mien.imaging.decode import load_rgb
from mien.kernels.appearance import Appearance
from mien.kernels.gradients import Ridge
from mien.kernels.search import Search
from mien.training.appearance import DEFAULTS, AppearanceSettings, train_appearance
from mien.training.classifiers import train_classifiers
from mien.training.colour import train_colour
from mien.training.confidence import train_confidence
from mien.training.credits import CREDITS
from mien.training.data import Data
from mien.training.examples import SETS, collect_examples
from mien.training.identity import train_identity
from mien.training.portraits import Portrait, load_portraits, make_puppets, make_template
from mien.training.pose import PoseTrainer
from mien.training.predictor import train_predictor
from mien.training.presence import train_presence
from mien.training.progress import console
from mien.training.puppet import Puppeteer
from mien.training.ridge import train_ridge
from mien.training.search import plan_search
from mien.training.signing import train_signing
from mien.training.views import make_views

if TYPE_CHECKING:
    from mien.training.networks.loop import Schedule

_STEPS = {"detector": 36_000, "start": 30_000, "descriptor": 20_000}


@dataclass
class Training:
    """One method per stage. Those for the networks import torch when they run, so that the others work without it."""

    data: Data
    bundle: Bundle
    checkpoints: Path
    seed: int
    effort: float  # scales the networks' steps
    settings: AppearanceSettings = DEFAULTS

    def run(self, names: Sequence[str]) -> None:
        for number, (name, stage) in enumerate(STAGES.items()):
            if name in names:
                console.rule(name)
                stage.train(self, np.random.default_rng([self.seed, number]))
                steps = {"steps": self._steps(name)} if name in _STEPS else {}
                data = {source: CREDITS[source] for source in stage.sets}
                self.bundle.manifest["parts"][name] = {"seed": self.seed, **steps, "data": data}
                self.bundle.manifest.pop("accuracy", None)
                self.bundle.save_manifest()
                for checkpoint in self.checkpoints.glob(f"{name}*.pt"):
                    checkpoint.unlink()

    def detector(self, rng: Generator) -> None:
        from mien.training.networks.detector import train_detector

        train_detector(self.data, self._schedule("detector"), self._network("detector"))

    def start(self, rng: Generator) -> None:
        from mien.training.networks.start_shape import train_start_shape

        template, detector = make_template(self._portraits), Detector(self.bundle.network("detector"))
        self.bundle.save_arrays("template", {"points": template})
        train_start_shape(self.data, template, detector, self._schedule("start"), self._network("start"))

    def presence(self, rng: Generator) -> None:
        detector, scenes = Detector(self.bundle.network("detector")), self.data.load("validation", "wider", "empty")
        self.bundle.save_arrays("presence", train_presence(detector, StartShape(self.bundle), scenes))

    def ridge(self, rng: Generator) -> None:
        faces = self._portraits * 8 + make_puppets(rng, self.data, self._portraits, 3)
        views = make_views(rng, StartShape(self.bundle), faces, 0.5, "Start shapes")
        self.bundle.save_arrays("ridge", train_ridge(rng, views)._asdict())

    def appearance(self, rng: Generator) -> None:
        faces = self._portraits + make_puppets(rng, self.data, self._portraits[::3], 1)
        views = make_views(rng, StartShape(self.bundle), faces, 0, "Textures")
        model, triangles = train_appearance(views.patches, views.truths, self.settings)
        self.bundle.save_arrays("appearance", model._asdict())
        self.bundle.save_arrays("mesh", {"triangles": triangles})
        self.bundle.save_arrays("search", plan_search(model, Ridge(**self.bundle.arrays("ridge")), views)._asdict())

    def signing(self, rng: Generator) -> None:
        signing = train_signing(
            rng, self.data, Finder(self.bundle), Ridge(**self.bundle.arrays("ridge")), self._portraits
        )
        self.bundle.save_arrays("signing", signing._asdict())

    def confidence(self, rng: Generator) -> None:
        self.bundle.save_arrays(
            "confidence", train_confidence(rng, self.data, Finder(self.bundle), Fitter(self.bundle))._asdict()
        )

    def descriptor(self, rng: Generator) -> None:
        from mien.training.networks.descriptor import train_descriptor

        train_descriptor(self.data, Finder(self.bundle), self._schedule("descriptor"), self._network("descriptor"))

    def svms(self, rng: Generator) -> None:
        train = collect_examples(self.data, "train", self.bundle)
        held_out = collect_examples(self.data, "validation", self.bundle)
        mean_shape = self.bundle.arrays("appearance")["mean_shape"]
        pose = PoseTrainer(mean_shape, StartShape(self.bundle).align, Puppeteer(self.data.heads()))
        for name, arrays in train_classifiers(rng, train, held_out, pose).items():
            self.bundle.save_arrays(name, arrays)

    def colour(self, rng: Generator) -> None:
        faces = ((load_rgb(sample.encoded), sample.landmarks) for sample in self.data.load("train", "300w"))
        colour = train_colour(Appearance(**self.bundle.arrays("appearance")), faces, self.settings)
        self.bundle.save_arrays("colour", colour._asdict())

    def predictor(self, rng: Generator) -> None:
        views = make_views(rng, StartShape(self.bundle), self._portraits[::3], 0, "Residuals")
        predictor = train_predictor(rng, Search(**self.bundle.arrays("search")), views.patches, views.truths)
        self.bundle.save_arrays("predictor", predictor._asdict())

    def identity(self, rng: Generator) -> None:
        self.bundle.save_arrays("identity", train_identity(self.data, Finder(self.bundle), Fitter(self.bundle)))

    @cached_property
    def _portraits(self) -> list[Portrait]:
        return load_portraits(self.data, "train")

    def _steps(self, name: str) -> int:
        return max(round(_STEPS[name] * self.effort), 1)

    def _schedule(self, name: str) -> "Schedule":
        from mien.training.networks.loop import Schedule

        self.checkpoints.mkdir(parents=True, exist_ok=True)
        return Schedule(self._steps(name), self.seed, self.checkpoints / f"{name}.pt")

    def _network(self, name: str) -> Path:
        return self.bundle.folder / f"{name}.onnx"


class Stage(NamedTuple):
    train: Callable[[Training, Generator], None]
    sets: Sequence[str]


_LANDMARKED = "300w", "wflw", "heads3d"

STAGES = {
    "detector": Stage(Training.detector, ("wider", "empty", "300w", "wflw", "pointing04", "fairface")),
    "start": Stage(Training.start, (*_LANDMARKED, "wider", "empty", "pointing04")),
    "presence": Stage(Training.presence, ("wider", "empty")),
    "ridge": Stage(Training.ridge, _LANDMARKED),
    "appearance": Stage(Training.appearance, _LANDMARKED),
    "signing": Stage(Training.signing, (*_LANDMARKED, "london", "orl", "pointing04")),
    "confidence": Stage(Training.confidence, ("300w", "wflw", "empty", "london")),
    "descriptor": Stage(Training.descriptor, ("fairface", "ferplus", "genki", "london")),
    "svms": Stage(Training.svms, (*SETS, "heads3d")),
    "colour": Stage(Training.colour, ("300w",)),
    "predictor": Stage(Training.predictor, ("300w", "wflw")),
    "identity": Stage(Training.identity, ("300w", "fairface", "london", "orl")),
}
