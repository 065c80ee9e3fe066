"""Trains the networks. The teachers run when a student first needs them, and their answers are kept for the others."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mien.aam.scheme import IBUG
from mien.bundle import Bundle
from mien.detection.detector import Detector
from mien.training.data import Data
from mien.training.false_alarms import mine_false_alarms
from mien.training.networks.bank import Bank
from mien.training.networks.descriptor import train_descriptor
from mien.training.networks.detector import train_detector
from mien.training.networks.faces import SCENES, FaceTable, PseudoLabels, load_faces
from mien.training.networks.loop import Schedule, begin
from mien.training.networks.shape_teacher import PseudoLabeller
from mien.training.networks.start_shape import train_start_shape
from mien.training.networks.trait_teacher import SoftTargets, choose_blends, soft_targets, train_trait_teacher
from mien.training.networks.traits import Traits
from mien.training.settings import Plan


@dataclass
class Distillation:
    data: Data
    bundle: Bundle
    checkpoints: Path
    plan: Plan

    def detector(self) -> None:
        train_detector(self.faces, self.pseudo, self.bank, self.schedule("detector"), self._path("detector"))

    def start(self) -> None:
        faces, detector = self.faces, Detector(self.bundle.network("detector"))
        false_alarms = mine_false_alarms(detector, faces.samples, np.flatnonzero(np.isin(faces.picture_sets, SCENES)))
        train_start_shape(faces, self.pseudo, self.bank, false_alarms, self.schedule("start"), self._path("start"))
        self.bundle.save_arrays("template", {"points": faces.template, "to_ibug": IBUG})

    def descriptor(self) -> None:
        train_descriptor(self.faces, self.traits, self.targets, self.schedule("descriptor"), self._path("descriptor"))

    @cached_property
    def faces(self) -> FaceTable:
        return load_faces(self.data, np.random.default_rng(self.plan.seed))

    @cached_property
    def bank(self) -> Bank:
        return Bank([sample.picture for sample in self.faces.samples])

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.faces, self.pseudo, self.bank)

    @cached_property
    def pseudo(self) -> PseudoLabels:
        if not (path := self.checkpoints / "pseudo.npz").exists():
            schedule = self.schedule("shape teacher")
            np.savez(path, **PseudoLabeller(self.faces, self.bank, self.plan.shape_teacher).run(schedule)._asdict())
        return PseudoLabels(**np.load(path))

    @cached_property
    def targets(self) -> SoftTargets:
        if not (path := self.checkpoints / "targets.npz").exists():
            traits, schedule = self.traits, self.schedule("trait teacher")
            teacher = train_trait_teacher(self.faces, traits, self.plan.trait_teacher, schedule)
            blends = choose_blends(np.random.default_rng(self.plan.seed), self.faces, self.pseudo, schedule.steps)
            np.savez(path, **soft_targets(teacher, traits, *blends)._asdict())
        return SoftTargets(**np.load(path))

    def schedule(self, name: str) -> Schedule:
        return begin(self.plan, name, self.checkpoints)

    def _path(self, name: str) -> Path:
        return self.bundle.folder / f"{name}.onnx"
