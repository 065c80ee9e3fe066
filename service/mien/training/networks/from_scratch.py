"""Trains the three networks on a user's pictures alone: no prebuilt weights, and no teacher."""

from types import SimpleNamespace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from mien.aam.scheme import IBUG
from mien.classifiers.descriptor import CROP, descriptor_affines
from mien.errors import BadData
from mien.geometry import Array
from mien.kernels.boxes import detection_affines
from mien.training.confidence import random_box
from mien.training.networks.bank import Sampler, augment, on_device
from mien.training.networks.descriptor import with_head
from mien.training.networks.detector import train_detector
from mien.training.networks.export import quantised
from mien.training.networks.faces import OWN, FaceTable, as_samples
from mien.training.networks.loop import begin, fit_student, infer
from mien.training.networks.start_shape import is_faceless, mine_false_alarms, train_start_shape
from mien.training.own.dataset import AGE
from mien.training.own.transfer import is_ibug, mirror_order
from mien.training.portraits import Portrait, make_template
from mien.training.runner import Parts, Runner
from mien.training.settings import DESCRIPTOR, DETECTOR, OWN_BATCH, START

_RANDOM_BOXES = 6
_YEARS_PER_CLASS = 8


class FromScratch:
    """Each picture is taken to show one face, so that the rest of it is background."""

    def __init__(self, portraits: list[Portrait], scenes: list[Portrait], runner: Runner) -> None:
        self._runner = runner
        template = make_template(portraits)
        to_ibug = IBUG if is_ibug(template) else np.empty((0, len(template)), np.float32)
        samples = as_samples(OWN, portraits) + as_samples("empty", scenes)
        self._faces = FaceTable(samples, template, to_ibug, mirror_order(template))

    def detector(self) -> Parts:
        sets = sorted(set(self._faces.picture_sets.tolist()))
        own = {"batch": {OWN: OWN_BATCH.faces}, "anywhere": dict.fromkeys(sets, OWN_BATCH.others // len(sets))}
        settings = SimpleNamespace(**vars(DETECTOR) | own | {"wholly_labelled": sets})
        return train_detector(self._faces, self._runner, settings)

    def start(self, rng: Generator) -> Parts:
        faces = self._faces
        false_alarms = mine_false_alarms(self._runner.bundle, faces, np.arange(len(faces.samples)))
        # The detector may raise no false alarm in pictures that it knows.
        for index, sample in enumerate(faces.samples):
            detections = np.pad([random_box(rng, sample.picture) for _ in range(_RANDOM_BOXES)], ((0, 0), (0, 2)))
            others = detection_affines(detections[is_faceless(detections, faces, index)])
            false_alarms[index] = np.concatenate([false_alarms[index], others])
        if not any(map(len, false_alarms.values())):
            raise BadData("The faces fill their pictures, which leaves no background. Name a folder of `backgrounds`.")
        own = {"batch": {OWN: OWN_BATCH.faces}, "background": {f"{OWN} empty": OWN_BATCH.others}, "turned": 2}
        settings = SimpleNamespace(**vars(START) | own)
        # Portraits give too few false alarms to weigh, so a face is believed when the two logits add up to it.
        presence = {"weights": np.array([1.0, 1, 0]), "threshold": np.zeros(1)}
        return train_start_shape(faces, false_alarms, self._runner, settings) | {"presence": presence}

    def descriptor(self, labels: list[dict[str, str]]) -> Parts:
        """It learns each face's labels, the person among them, through a head that the SVMs then replace."""
        columns = [_classes(labels, column) for column in sorted({column for face in labels for column in face})]
        sizes, targets = [int(column.max()) + 1 for column in columns], on_device(np.stack(columns))
        schedule = begin(self._runner, "descriptor", DESCRIPTOR)
        network = with_head(sum(sizes))
        draw = Sampler([(np.arange(len(labels)), OWN_BATCH.faces + OWN_BATCH.others)])
        affines = on_device(descriptor_affines(self._faces.affines()))

        def crops(drawn: Tensor) -> Tensor:
            return self._faces.bank.crops(drawn, augment.vary(affines[drawn]), CROP)

        def batch_loss() -> Tensor:
            outputs = infer(network, augment.degrade(augment.occlude(crops(drawn := draw()), 0.15)))
            losses = [
                functional.cross_entropy(logits, truths, ignore_index=-1, reduction="none", label_smoothing=0.1)
                for logits, truths in zip(outputs.split(sizes, 1), targets[:, drawn], strict=True)
            ]
            return torch.stack(losses).mean()

        fit_student("Descriptor", network, batch_loss, schedule)
        return {"descriptor": quantised(network[0], crops(draw()))}


def _classes(labels: list[dict[str, str]], column: str) -> Array:
    """Each face's class in a column, or -1."""
    values = [face.get(column, "") for face in labels]
    if column == AGE:
        values = [value and str(float(value) // _YEARS_PER_CLASS) for value in values]
    return np.unique(["", *values], return_inverse=True)[1][1:] - 1
