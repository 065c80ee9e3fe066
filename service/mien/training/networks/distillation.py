"""Trains the networks from teachers. Those run when a student first needs them, and their answers are kept."""

import numpy as np

from mien.training.data import Data
from mien.training.networks.descriptor import train_descriptor
from mien.training.networks.detector import train_detector
from mien.training.networks.faces import SCENES, PseudoLabels, load_faces
from mien.training.networks.shape_teacher import PseudoLabeller
from mien.training.networks.start_shape import mine_false_alarms, train_start_shape
from mien.training.networks.trait_teacher import SoftTargets, Traits, soft_targets
from mien.training.runner import Parts, Runner


class Distillation:
    def __init__(self, data: Data, runner: Runner) -> None:
        self._runner = runner
        self._faces = load_faces(data, np.random.default_rng(runner.plan.seed))
        if not (path := runner.checkpoints / "pseudo-labels.npz").exists():
            np.savez(path, **PseudoLabeller(self._faces, runner).run()._asdict())
        self._faces.pseudo = PseudoLabels(**np.load(path))

    def detector(self) -> Parts:
        return train_detector(self._faces, self._runner)

    def start(self) -> Parts:
        scenes = np.flatnonzero(np.isin(self._faces.picture_sets, SCENES))
        return train_start_shape(self._faces, mine_false_alarms(self._runner.bundle, self._faces, scenes), self._runner)

    def descriptor(self) -> Parts:
        traits = Traits(self._faces)
        if not (path := self._runner.checkpoints / "soft-targets.npz").exists():
            np.savez(path, **soft_targets(self._faces, traits, self._runner)._asdict())
        return train_descriptor(self._faces, traits, SoftTargets(**np.load(path)), self._runner)
