"""The prebuilt model's recipe, from the labelled sets."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, NamedTuple

from numpy.random import Generator

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.errors import BadOption
from mien.imaging.decode import load_rgb
from mien.kernels.appearance import Appearance
from mien.kernels.gradients import Ridge
from mien.kernels.search import Search
from mien.landmarks import JAW
from mien.pipeline.model import Model
from mien.training import settings
from mien.training.cascade import train_cascades
from mien.training.classifiers import LISTED, POSED, train_classifiers
from mien.training.colour import train_colour
from mien.training.confidence import train_confidence
from mien.training.data import Data, credit
from mien.training.embedding import train_embedding
from mien.training.examples import SETS
from mien.training.eye_labels import label_eyes
from mien.training.eyeball import locate_eyeball
from mien.training.head import shapes_from_scans, train_head
from mien.training.identity import train_identity
from mien.training.portraits import Portrait, load_portraits
from mien.training.presence import train_presence
from mien.training.reposing import repose
from mien.training.ridge import train_ridge
from mien.training.rig import neutral_faces, train_rig
from mien.training.runner import Parts, Runner
from mien.training.search import appearance_parts, train_predictor
from mien.training.talking import train_talking
from mien.training.views import make_views

if TYPE_CHECKING:
    from mien.training.networks.distillation import Distillation


class Origin(NamedTuple):
    """What a stage learns from, for the manifest."""

    sets: Sequence[str]
    settings: SimpleNamespace = SimpleNamespace()


_LANDMARKED = "300w", "wflw", "heads3d"
# Every network learns from the shape teacher's pseudo-labels, or from faces aligned by them.
_SCENES = "wider", "empty", "things", "drawn"
_TAUGHT = *_LANDMARKED, *_SCENES, *SETS, *POSED, "cfp", "masks", "shut", "shape teacher"

STAGES = {
    "detector": Origin(_TAUGHT, settings.DETECTOR),
    "start": Origin(_TAUGHT, settings.START),
    "presence": Origin(list(settings.PRESENCE.sets), settings.PRESENCE),
    "ridge": Origin(_LANDMARKED, settings.RIDGE),
    "appearance": Origin(_LANDMARKED, SimpleNamespace(**vars(settings.APPEARANCE), search=vars(settings.SEARCH))),
    "signing": Origin((*_LANDMARKED, "london", "orl", "pointing04"), settings.EMBEDDING),
    "confidence": Origin(("300w", "wflw", "empty", "london")),
    "descriptor": Origin((*_TAUGHT, "trait teacher"), settings.DESCRIPTOR),
    "svms": Origin((*dict.fromkeys(SETS + POSED), "heads3d"), settings.SVMS),
    "embedding": Origin((*settings.EMBEDDING_NETWORK.sets, *_TAUGHT, "trait teacher"), settings.EMBEDDING_NETWORK),
    "eyes": Origin((*settings.EYES.sets, *_LANDMARKED), settings.EYES),
    "eyeball": Origin(("london",)),
    "rig": Origin((*settings.RIG.sets, "heads3d"), settings.RIG),
    "colour": Origin(("300w",)),
    "predictor": Origin(("300w", "wflw")),
    "identity": Origin(settings.IDENTITY.sets, settings.IDENTITY),
    "cascade": Origin(("300w", "wflw", "wider", "empty"), settings.CASCADE),
    "head": Origin(_LANDMARKED, settings.HEAD),
    "talking": Origin(("grid", "webcam clips", "heads3d"), settings.TALKING),
}


def train_prebuilt(output: Path, data: Data, plan: settings.Plan, asked: Collection[str]) -> str:
    """Runs the stages asked for, or else those not yet done, and says what came of it."""
    if unknown := set(asked).difference(STAGES):
        raise BadOption(f"`stages` cannot hold {min(unknown)!r}. The stages are: {', '.join(STAGES)}.")
    runner = Runner(output, plan)
    # A model of a user's own pictures has settings, and none of its stages is this recipe's.
    base = Bundle(output) if runner.existing and "settings" not in runner.existing.manifest else None
    if base and not asked and base.manifest["parts"].keys() >= STAGES.keys():
        return f"Trained nothing into {output}, since every stage is done."
    runner.open(json.dumps(base and base.manifest), base)
    recipe = Prebuilt(data, runner)
    manifest = runner.bundle.manifest
    names = [name for name in STAGES if (name in asked if asked else name not in manifest["parts"])]
    trained = runner.run({name: getattr(recipe, name) for name in STAGES}, names, recipe.credit)
    needed = base.manifest["parts"] if base else STAGES
    if missing := [name for name in STAGES if name in needed and name not in manifest["parts"]]:
        return f"Trained into {runner.bundle.folder}. It becomes {output} after the stages {','.join(missing)}."
    runner.publish()
    return f"Trained into {output}: {', '.join(trained)}."


class Prebuilt:
    """A method for each stage."""

    def __init__(self, data: Data, runner: Runner) -> None:
        self.data = data
        self.runner = runner
        self.bundle = runner.bundle

    def credit(self, stage: str, parts: Parts) -> None:
        plan, origin = self.runner.plan, STAGES[stage]
        recipe = plan.recipe(origin.settings)
        steps = {"steps": plan.steps(recipe)} if hasattr(recipe, "steps") else {}
        data = {name: credit(name, plan) for name in origin.sets}
        self.bundle.manifest["parts"][stage] = {"seed": plan.seed, **vars(recipe), **steps, "data": data}
        self.bundle.manifest.pop("accuracy", None)

    def detector(self, rng: Generator) -> Parts:
        return self._networks.detector()

    def start(self, rng: Generator) -> Parts:
        return self._networks.start()

    def presence(self, rng: Generator) -> Parts:
        return {"presence": train_presence(self.bundle, self.data.load("validation", *settings.PRESENCE.sets))}

    def ridge(self, rng: Generator) -> Parts:
        faces = self._portraits * 8 + repose(rng, self.data, self._portraits, 3)
        return {"ridge": train_ridge(rng, make_views(rng, StartShape(self.bundle), faces, 0.5, "Start shapes"))}

    def appearance(self, rng: Generator) -> Parts:
        faces = self._portraits + repose(rng, self.data, self._portraits[::3], 1)
        views = make_views(rng, StartShape(self.bundle), faces, 0, "Textures")
        return appearance_parts(views, Ridge(**self.bundle.arrays("ridge")), settings.APPEARANCE)

    def signing(self, rng: Generator) -> Parts:
        return {"signing": train_embedding(rng, self.data, self.bundle, self._portraits)}

    def confidence(self, rng: Generator) -> Parts:
        return {"confidence": train_confidence(rng, self.data, self.bundle)}

    def descriptor(self, rng: Generator) -> Parts:
        return self._networks.descriptor()

    def svms(self, rng: Generator) -> Parts:
        parts = train_classifiers(rng, self.data, self.bundle)
        self.bundle.manifest["classifiers"] |= LISTED
        return parts

    def embedding(self, rng: Generator) -> Parts:
        from mien.training.networks.embedding import load_people, train_embedding_network

        people = load_people(self.data, Model(self.bundle))
        return train_embedding_network(people, self.runner)

    def eyes(self, rng: Generator) -> Parts:
        from mien.training.networks.eyes import train_eye_network

        unmirrored = self._portraits[: len(self._portraits) // 2]
        eyes = list(label_eyes(rng, self.data, Model(self.bundle), unmirrored))
        return train_eye_network(eyes, self.runner, settings.EYES)

    def eyeball(self, rng: Generator) -> Parts:
        return {"eyeball": {"centre": locate_eyeball(self.data, Model(self.bundle))}}

    def rig(self, rng: Generator) -> Parts:
        return {"rig": train_rig(neutral_faces(self.data, Model(self.bundle)), self.data.heads())}

    def colour(self, rng: Generator) -> Parts:
        faces = ((load_rgb(sample.encoded), sample.landmarks) for sample in self.data.load("train", "300w"))
        return {"colour": train_colour(Appearance(**self.bundle.arrays("appearance")), faces)}

    def predictor(self, rng: Generator) -> Parts:
        views = make_views(rng, StartShape(self.bundle), self._portraits[::3], 0, "Residuals")
        return {
            "predictor": train_predictor(
                rng, Search.from_arrays(self.bundle.arrays("search")), views.patches, views.truths
            )
        }

    def identity(self, rng: Generator) -> Parts:
        return {"identity": train_identity(self.data, self.bundle)}

    def cascade(self, rng: Generator) -> Parts:
        return train_cascades(rng, self._portraits, self.data.load("train", "wider", "empty"), self.runner.plan.effort)

    def head(self, rng: Generator) -> Parts:
        return {"head": train_head(*shapes_from_scans(self._portraits, self.data.heads()), slides=JAW)}

    def talking(self, rng: Generator) -> Parts:
        return {"talking": train_talking(rng, self.data, self.bundle, self.runner.plan.steps(settings.TALKING))}

    @cached_property
    def _portraits(self) -> list[Portrait]:
        return load_portraits(self.data, "train")

    @cached_property
    def _networks(self) -> "Distillation":
        from mien.training.networks.distillation import Distillation  # the other stages work without torch

        return Distillation(self.data, self.runner)
