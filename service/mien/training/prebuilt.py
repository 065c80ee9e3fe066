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
from mien.landmarks import JAW
from mien.training.appearance import DEFAULTS, AppearanceSettings, train_appearance
from mien.training.cascade import train_cascades
from mien.training.classifiers import LISTED, train_classifiers
from mien.training.colour import train_colour
from mien.training.confidence import train_confidence
from mien.training.credits import credit
from mien.training.data import Data
from mien.training.embedding import train_embedding
from mien.training.examples import SETS, collect_examples
from mien.training.head import shapes_from_scans, train_head
from mien.training.identity import train_identity
from mien.training.portraits import Portrait, load_portraits, repose
from mien.training.pose import PoseTrainer
from mien.training.predictor import train_predictor
from mien.training.presence import train_presence
from mien.training.progress import console
from mien.training.reposing import Reposer
from mien.training.ridge import train_ridge
from mien.training.search import plan_search
from mien.training.settings import STEPS, Plan
from mien.training.views import make_views

if TYPE_CHECKING:
    from mien.training.networks.distillation import Distillation


@dataclass
class Training:
    """One method per stage. Those for the networks import torch when they run, so that the others work without it."""

    data: Data
    bundle: Bundle
    checkpoints: Path
    plan: Plan
    settings: AppearanceSettings = DEFAULTS

    def run(self, names: Sequence[str]) -> None:
        for number, (name, stage) in enumerate(STAGES.items()):
            if name in names:
                console.rule(name)
                stage.train(self, np.random.default_rng([self.plan.seed, number]))
                steps = {"steps": self.plan.steps(name)} if name in STEPS else {}
                data = {source: credit(source, self.plan) for source in stage.sets}
                self.bundle.manifest["parts"][name] = {"seed": self.plan.seed, **steps, "data": data}
                self.bundle.manifest.pop("accuracy", None)
                self.bundle.save_manifest()

    def detector(self, rng: Generator) -> None:
        self._networks.detector()

    def start(self, rng: Generator) -> None:
        self._networks.start()

    def presence(self, rng: Generator) -> None:
        detector, scenes = Detector(self.bundle.network("detector")), self.data.load("validation", "wider", "empty")
        self.bundle.save_arrays("presence", train_presence(detector, StartShape(self.bundle), scenes))

    def ridge(self, rng: Generator) -> None:
        faces = self._portraits * 8 + repose(rng, self.data, self._portraits, 3)
        views = make_views(rng, StartShape(self.bundle), faces, 0.5, "Start shapes")
        self.bundle.save_arrays("ridge", train_ridge(rng, views)._asdict())

    def appearance(self, rng: Generator) -> None:
        faces = self._portraits + repose(rng, self.data, self._portraits[::3], 1)
        views = make_views(rng, StartShape(self.bundle), faces, 0, "Textures")
        model, triangles = train_appearance(views.patches, views.truths, self.settings)
        self.bundle.save_arrays("appearance", model._asdict())
        self.bundle.save_arrays("mesh", {"triangles": triangles})
        self.bundle.save_arrays("search", plan_search(model, Ridge(**self.bundle.arrays("ridge")), views)._asdict())

    def signing(self, rng: Generator) -> None:
        signing = train_embedding(
            rng, self.data, Finder(self.bundle), Ridge(**self.bundle.arrays("ridge")), self._portraits
        )
        self.bundle.save_arrays("signing", signing._asdict())

    def confidence(self, rng: Generator) -> None:
        self.bundle.save_arrays(
            "confidence", train_confidence(rng, self.data, Finder(self.bundle), Fitter(self.bundle))._asdict()
        )

    def descriptor(self, rng: Generator) -> None:
        self._networks.descriptor()

    def svms(self, rng: Generator) -> None:
        train = collect_examples(self.data, "train", self.bundle)
        held_out = collect_examples(self.data, "validation", self.bundle)
        mean_shape = self.bundle.arrays("appearance")["mean_shape"]
        pose = PoseTrainer(mean_shape, StartShape(self.bundle).align, Reposer(self.data.heads()))
        for name, arrays in train_classifiers(rng, train, held_out, pose).items():
            self.bundle.save_arrays(name, arrays)
        self.bundle.manifest["classifiers"] |= LISTED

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

    def cascade(self, rng: Generator) -> None:
        scenes = self.data.load("train", "wider", "empty")
        for name, arrays in train_cascades(rng, self._portraits, scenes, self.plan.effort).items():
            self.bundle.save_arrays(name, arrays)

    def head(self, rng: Generator) -> None:
        head = train_head(*shapes_from_scans(self._portraits, self.data.heads()), slides=JAW)
        self.bundle.save_arrays("head", head._asdict())

    @cached_property
    def _portraits(self) -> list[Portrait]:
        return load_portraits(self.data, "train")

    @cached_property
    def _networks(self) -> "Distillation":
        from mien.training.networks.distillation import Distillation

        return Distillation(self.data, self.bundle, self.checkpoints, self.plan)


class Stage(NamedTuple):
    train: Callable[[Training, Generator], None]
    sets: Sequence[str]


_LANDMARKED = "300w", "wflw", "heads3d"
# Every network learns from the shape teacher's labels, or from faces aligned by them.
_TAUGHT = *_LANDMARKED, "wider", "empty", *SETS, "shape teacher"

STAGES = {
    "detector": Stage(Training.detector, _TAUGHT),
    "start": Stage(Training.start, _TAUGHT),
    "presence": Stage(Training.presence, ("wider", "empty")),
    "ridge": Stage(Training.ridge, _LANDMARKED),
    "appearance": Stage(Training.appearance, _LANDMARKED),
    "signing": Stage(Training.signing, (*_LANDMARKED, "london", "orl", "pointing04")),
    "confidence": Stage(Training.confidence, ("300w", "wflw", "empty", "london")),
    "descriptor": Stage(Training.descriptor, (*_TAUGHT, "trait teacher")),
    "svms": Stage(Training.svms, (*SETS, "heads3d")),
    "colour": Stage(Training.colour, ("300w",)),
    "predictor": Stage(Training.predictor, ("300w", "wflw")),
    "identity": Stage(Training.identity, ("300w", "fairface", "london", "orl")),
    "cascade": Stage(Training.cascade, ("300w", "wflw", "wider", "empty")),
    "head": Stage(Training.head, _LANDMARKED),
}
