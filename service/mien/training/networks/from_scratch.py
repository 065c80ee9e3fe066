"""Trains the three networks on a user's pictures alone: no prebuilt weights, and no teacher."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from mien.aam.scheme import IBUG, Scheme
from mien.bundle import Bundle
from mien.classifiers.descriptor import CROP, descriptor_frames
from mien.detection.detector import Detector
from mien.errors import BadData
from mien.geometry import Array
from mien.training.confidence import random_box
from mien.training.data import Sample
from mien.training.false_alarms import faceless_affines, mine_false_alarms
from mien.training.networks import variation
from mien.training.networks.bank import Bank, Sampler, on_device
from mien.training.networks.descriptor import save_descriptor, with_head
from mien.training.networks.detector import Batch, train_detector
from mien.training.networks.faces import OWN, FaceTable, PseudoLabels
from mien.training.networks.loop import Schedule, begin, fit_student, infer
from mien.training.networks.start_shape import train_start_shape
from mien.training.own.dataset import AGE
from mien.training.own.scheme import is_ibug, mirror_order
from mien.training.portraits import Portrait, make_template
from mien.training.settings import Plan

_EMPTY = "empty"
# A user has far fewer faces than the labelled sets, so a batch is smaller.
_FACES, _OTHERS = 48, 16
_RANDOM_BOXES = 6
_YEARS_PER_CLASS = 8


class FromScratch:
    """Each picture is taken to show one face, so that the rest of it is background."""

    def __init__(
        self, portraits: list[Portrait], scenes: list[Portrait], bundle: Bundle, checkpoints: Path, plan: Plan
    ) -> None:
        self._bundle, self._checkpoints, self._plan = bundle, checkpoints, plan
        template = make_template(portraits)
        self._to_ibug = IBUG if is_ibug(template) else np.empty((0, len(template)), np.float32)
        shapes = np.stack([shape for _, shape in portraits])
        boxes = Scheme(template, self._to_ibug).boxes(shapes)
        samples = [Sample(OWN, b"", [{"landmarks": s, "box": box}]) for s, box in zip(shapes, boxes, strict=True)]
        samples += [Sample(_EMPTY, b"", []) for _ in scenes]
        for sample, (picture, _) in zip(samples, portraits + scenes, strict=True):
            sample.picture = picture
        self._faces = FaceTable(samples, template, self._to_ibug, mirror_order(template))
        self._pseudo = PseudoLabels(shapes, np.zeros((len(shapes), 2)), np.zeros(len(shapes)))
        self._bank = Bank([sample.picture for sample in samples])

    def detector(self) -> None:
        sets = sorted(set(self._faces.picture_sets.tolist()))
        batch = Batch({(OWN,): _FACES}, dict.fromkeys(sets, _OTHERS // len(sets)), tuple(sets))
        train_detector(self._faces, self._pseudo, self._bank, *self._schedule("detector"), batch)

    def start(self, rng: Generator) -> None:
        samples, detector = self._faces.samples, Detector(self._bundle.network("detector"))
        mined = mine_false_alarms(detector, samples, np.arange(len(samples)))
        # The detector may raise no false alarm in pictures that it knows.
        chance = [faceless_affines(_random_detections(rng, sample), sample) for sample in samples]
        owners = np.repeat(np.arange(len(samples)), [len(affines) for affines in chance])
        others = np.append(mined[0], owners), np.concatenate([mined[1], *chance])
        if not len(others[0]):
            raise BadData("The faces fill their pictures, which leaves no background. Name a folder of `backgrounds`.")
        train_start_shape(
            self._faces, self._pseudo, self._bank, others, *self._schedule("start"), {OWN: _FACES}, _OTHERS
        )
        self._bundle.save_arrays("template", {"points": self._faces.template, "to_ibug": self._to_ibug})
        # Portraits give too few false alarms to weigh, so a face is believed when the two logits add up to it.
        self._bundle.save_arrays("presence", {"weights": np.array([1.0, 1, 0]), "threshold": np.zeros(1)})

    def descriptor(self, labels: list[dict[str, str]]) -> None:
        """It learns each face's labels, the person among them, through a head that the SVMs then replace."""
        columns = [_classes(labels, column) for column in sorted({column for face in labels for column in face})]
        sizes, targets = [int(column.max()) + 1 for column in columns], on_device(np.stack(columns))
        schedule, path = self._schedule("descriptor")
        network, draw = with_head(sum(sizes)), Sampler([(np.arange(len(labels)), _FACES + _OTHERS)])
        affines = on_device(descriptor_frames(self._faces.affines(self._pseudo)))

        def crops(drawn: Tensor) -> Tensor:
            return self._bank.crops(drawn, variation.vary(affines[drawn], 1.0), CROP)

        def batch_loss() -> Tensor:
            seen = crops(drawn := draw())
            outputs = infer(network, variation.degrade(variation.occlude(seen, seen.roll(1, 0).transpose(1, 2), 0.15)))
            losses = [
                functional.cross_entropy(logits, truths, ignore_index=-1, reduction="none", label_smoothing=0.1)
                for logits, truths in zip(outputs.split(sizes, 1), targets[:, drawn], strict=True)
            ]
            return torch.stack(losses).mean()

        fit_student("Descriptor", network, batch_loss, schedule)
        save_descriptor(network, crops(draw()), path)

    def _schedule(self, name: str) -> tuple[Schedule, Path]:
        return begin(self._plan, name, self._checkpoints), self._bundle.folder / f"{name}.onnx"


def _random_detections(rng: Generator, sample: Sample) -> Array:
    return np.pad([random_box(rng, sample.picture) for _ in range(_RANDOM_BOXES)], ((0, 0), (0, 2)))


def _classes(labels: list[dict[str, str]], column: str) -> Array:
    """Each face's class in a column, or -1."""
    values = [face.get(column, "") for face in labels]
    if column == AGE:
        values = [value and str(float(value) // _YEARS_PER_CLASS) for value in values]
    return np.unique(["", *values], return_inverse=True)[1][1:] - 1
