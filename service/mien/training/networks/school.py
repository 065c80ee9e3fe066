"""Trains the networks. The teachers run when a student first needs them, and their answers are kept for the others."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from mien.aam.scheme import IBUG
from mien.bundle import Bundle
from mien.detection.detector import Detector
from mien.training.data import Data
from mien.training.false_alarms import mine_false_alarms
from mien.training.networks.bank import Bank
from mien.training.networks.descriptor import train_descriptor
from mien.training.networks.detector import train_detector
from mien.training.networks.faces import SCENES, Faces, Marks
from mien.training.networks.loop import Schedule
from mien.training.networks.shape_teacher import Course
from mien.training.networks.start_shape import train_start_shape
from mien.training.networks.trait_teacher import Lessons, give_lessons, plan_lessons, train_trait_teacher
from mien.training.networks.traits import Traits
from mien.training.plan import Plan


@dataclass
class School:
    data: Data
    bundle: Bundle
    checkpoints: Path
    plan: Plan

    def detector(self) -> None:
        train_detector(self.faces, self.marks, self.bank, self.schedule("detector"), self._path("detector"))

    def start(self) -> None:
        faces, detector = self.faces, Detector(self.bundle.network("detector"))
        false_alarms = mine_false_alarms(detector, faces.samples, np.flatnonzero(np.isin(faces.picture_sets, SCENES)))
        train_start_shape(faces, self.marks, self.bank, false_alarms, self.schedule("start"), self._path("start"))
        self.bundle.save_arrays("template", {"points": faces.template, "to_ibug": IBUG})

    def descriptor(self) -> None:
        train_descriptor(self.faces, self.traits, self.lessons, self.schedule("descriptor"), self._path("descriptor"))

    @cached_property
    def faces(self) -> Faces:
        return Faces(self.data, np.random.default_rng(self.plan.seed))

    @cached_property
    def bank(self) -> Bank:
        return Bank([sample.picture for sample in self.faces.samples])

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.faces, self.marks, self.bank)

    @cached_property
    def marks(self) -> Marks:
        if not (path := self.checkpoints / "marks.npz").exists():
            schedule = self.schedule("shape teacher")
            np.savez(path, **Course(self.faces, self.bank, self.plan.shape_teacher).run(schedule)._asdict())
        return Marks(**np.load(path))

    @cached_property
    def lessons(self) -> Lessons:
        if not (path := self.checkpoints / "lessons.npz").exists():
            traits, schedule = self.traits, self.schedule("trait teacher")
            teacher = train_trait_teacher(self.faces, traits, self.plan.trait_teacher, schedule)
            blends = plan_lessons(np.random.default_rng(self.plan.seed), self.faces, self.marks, schedule.steps)
            np.savez(path, **give_lessons(teacher, traits, *blends)._asdict())
        return Lessons(**np.load(path))

    def schedule(self, name: str) -> Schedule:
        torch.manual_seed(self.plan.seed)  # for the first weights
        return Schedule(self.plan.steps(name), self.plan.seed, self.checkpoints / f"{name}.pt")

    def _path(self, name: str) -> Path:
        return self.bundle.folder / f"{name}.onnx"
