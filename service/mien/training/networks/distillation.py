"""Trains the networks from teachers. Those run when a student first needs them, and their answers are kept."""

import numpy as np

from mien.bundle import Bundle
from mien.classifiers.descriptor import CROP
from mien.training.data import Data
from mien.training.networks import own_teacher, trait_teacher
from mien.training.networks.descriptor import train_descriptor
from mien.training.networks.detector import train_detector
from mien.training.networks.faces import SCENES, PseudoLabels, load_faces
from mien.training.networks.shape_teacher import PseudoLabeller
from mien.training.networks.start_shape import mine_false_alarms, train_start_shape
from mien.training.networks.trait_teacher import SoftTargets, Traits, soft_targets, train_trait_teacher
from mien.training.runner import Parts, Runner
from mien.training.settings import DESCRIPTOR, DETECTOR, START


class Distillation:
    def __init__(self, data: Data, runner: Runner) -> None:
        self._runner, self._plan = runner, runner.plan
        self._base = base = Bundle.find(runner.plan.base) if runner.plan.base else None
        self._faces = faces = load_faces(data, np.random.default_rng(runner.plan.seed))
        if not (path := runner.checkpoints / "pseudo-labels.npz").exists():
            labels = own_teacher.pseudo_labels(faces, base) if base else PseudoLabeller(faces, runner).run()
            np.savez(path, **labels._asdict())
        faces.pseudo = PseudoLabels(**np.load(path))

    def detector(self) -> Parts:
        return train_detector(self._faces, self._runner, self._plan.recipe(DETECTOR))

    def start(self) -> Parts:
        scenes = np.flatnonzero(np.isin(self._faces.picture_sets, SCENES))
        false_alarms = mine_false_alarms(self._runner.bundle, self._faces, scenes, self._base)
        return train_start_shape(self._faces, false_alarms, self._runner, self._plan.recipe(START))

    def descriptor(self) -> Parts:
        faces, traits, settings = self._faces, Traits(self._faces), self._plan.recipe(DESCRIPTOR)
        if not (path := self._runner.checkpoints / "soft-targets.npz").exists():
            base, size = self._base, CROP if self._base else trait_teacher.CROP
            teacher = own_teacher.TraitAnswers(base) if base else train_trait_teacher(faces, traits, self._runner)
            np.savez(path, **soft_targets(faces, traits, teacher, size, self._plan, settings)._asdict())
        return train_descriptor(faces, traits, SoftTargets(**np.load(path)), self._runner, settings)
