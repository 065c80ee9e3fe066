"""The start-shape network: landmarks, angles, whether there is a face at all, and its own expected error."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor, nn
from torch.nn import functional

from mien.aam.start import CROP, StartShape
from mien.bundle import Bundle
from mien.detection.detector import TURNED, UPRIGHT, Detector
from mien.geometry import Array, intersections
from mien.kernels.boxes import detection_affines, face_boxes
from mien.training.networks.bank import Sampler, augment, on_device, seen_angles, seen_shapes
from mien.training.networks.export import quantised
from mien.training.networks.faces import FaceTable
from mien.training.networks.layers import CropEncoder
from mien.training.networks.loop import begin, fit_student, infer, start_from_base
from mien.training.networks.weights import float_weights
from mien.training.progress import progress
from mien.training.runner import Parts, Runner

_LEAST_WIDTH = 14
# Far below the detector's threshold in use, since it knows these scenes.
_LEAST_LOGIT = -3.5
_MOST_PER_SCAN = 25
_MIN_FACES = 11, 15, 20, 27
# An alarm that an earlier start network did not rule out is shown so much more often, from where that network ended.
_FOOLED_LOGIT, _FOOLED_REPEATS = -4, 6


class StartNetwork(nn.Module):
    def __init__(self, template: Array) -> None:
        super().__init__()
        self.encoder = CropEncoder((16, 24, 48, 80), 192)
        self.head = nn.Linear(192, 4 + template.size)
        self.head.weight.data *= 0.1
        self.offset = nn.Buffer(torch.tensor([0, -4, 0, 0, *template.ravel().tolist()]))
        self.gain = nn.Buffer(torch.tensor([1, 0.3, 7.5, 7.5, *[0.03] * template.size]))

    def forward(self, crops: Tensor) -> Tensor:
        """For each crop: a face logit, the log of the expected error, yaw and pitch, then the points."""
        return self.head(self.encoder(crops).relu()) * self.gain + self.offset


def train_start_shape(
    faces: FaceTable, false_alarms: dict[int, Array], runner: Runner, settings: SimpleNamespace
) -> Parts:
    """`false_alarms` are affines that hold no face, by picture."""
    schedule = begin(runner, "start", settings)
    network = StartNetwork(faces.template)
    start_from_base(network, "start", runner)
    mirror = on_device(np.arange(len(faces.template)) if faces.mirror is None else faces.mirror)
    mirrored_share = 0 if faces.mirror is None else 0.5
    # The false alarms are rows after the faces'.
    scenes = np.repeat(list(false_alarms), list(map(len, false_alarms.values())))
    owners = on_device(np.append(faces.owners, scenes))
    aligned = on_device(np.concatenate([faces.affines(), *false_alarms.values()]))
    groups = faces.groups(settings.batch, _LEAST_WIDTH)
    wanted = [(np.isin(faces.picture_sets[scenes], sets.split()), n) for sets, n in settings.background.items()]
    alarms = [(len(faces.owners) + np.flatnonzero(among), n) for among, n in wanted if among.any()]
    real, background = sum(settings.batch.values()), sum(n for _, n in alarms)
    draw = Sampler([*groups, (np.concatenate([members for members, _ in groups]), settings.turned), *alarms])
    shapes, angles, uncertainties = map(on_device, faces.pseudo)
    places = np.arange(real + settings.turned + background)
    is_face, is_turned = (
        on_device(places < real).float(),
        on_device((places >= real) & (places < real + settings.turned)),
    )

    def batch_loss() -> Tensor:
        drawn = draw()
        count = len(drawn)
        face = drawn[:real]
        turns = augment.affines(0 * is_face, 0 * is_face, 1, is_turned * augment.uniform(85, 275, count))
        # Most affines come from the detector or an earlier answer; some from a rough box.
        amounts = 1.1 + 1.9 * augment.chance(0.25, count)
        affines = augment.vary(augment.compose(aligned[drawn], turns), amounts, mirror=mirrored_share)
        window = augment.tight_windows(count, 0.1)
        crops = faces.bank.crops(owners[drawn], affines, CROP, augment.chance(0.1, count), window)
        covers = crops[-background:].repeat(count // background + 1, 1, 1)[:count]
        output = infer(network, augment.degrade(augment.occlude(crops, 0.25, covers), 0.8))

        doubt = uncertainties[face].clamp(max=0.1)
        misses = output[:real, 4:].view(real, -1, 2) - seen_shapes(affines[:real], shapes[face], mirror)
        errors = (misses.square().sum(2) + 1e-8).sqrt().mean(1)
        misread = (output[:real, 2:4] - seen_angles(affines[:real], angles[face])).abs().mean(1)
        trust = uncertainties[face].isfinite() / (1 + doubt / 0.04)
        self_doubt = (output[:real, 1] - errors.detach().hypot(doubt).log()).abs().mean()
        face_loss = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
        return (trust * (100 * errors + 0.08 * misread)).mean() + 0.3 * self_doubt + 4 * face_loss

    fit_student("Start shape", network, batch_loss, schedule, settings.rate)
    drawn = draw()
    start = quantised(network, faces.bank.crops(owners[drawn], augment.vary(aligned[drawn]), CROP))
    template = {"points": faces.template, "to_ibug": faces.to_ibug}
    return {"start": start, "template": template} | float_weights("start", network)


def mine_false_alarms(bundle: Bundle, faces: FaceTable, scenes: Array, base: Bundle | None = None) -> dict[int, Array]:
    """Background in some pictures that the detector takes for a face: what this network learns most from."""
    detector, start = Detector(bundle.network("detector")), base and StartShape(base)

    def mine(scene: int) -> tuple[int, Array]:
        picture = faces.samples[scene].picture
        scans = [
            detector.scan(picture, size, _LEAST_LOGIT, turns)[:_MOST_PER_SCAN]
            for size, turns in [*product(_MIN_FACES, [UPRIGHT]), *product(_MIN_FACES[2:], [TURNED])]
        ]
        alarms = detection_affines((found := np.concatenate(scans))[is_faceless(found, faces, scene)])
        if start:
            ends = start(picture, alarms)
            fooled = (ends.face_logits > _FOOLED_LOGIT) & is_faceless(face_boxes(ends.shapes), faces, scene)
            alarms = np.concatenate([alarms, *[ends.affines[fooled]] * _FOOLED_REPEATS])
        return scene, alarms

    return dict(Parallel(-1, prefer="threads")(map(delayed(mine), progress(scenes.tolist(), "False alarms"))))


def is_faceless(found: Array, faces: FaceTable, scene: int) -> Array:
    """Which boxes or detections are not on one of a scene's faces."""
    boxes = faces.boxes[faces.owners == scene]
    area, areas = found[:, 2:4].prod(1, keepdims=True), boxes[:, 2:].prod(1)
    shared = intersections(found[:, :4], boxes)
    on_face = (shared > 0.25 * np.minimum(area, areas)) & (areas > area / 12) & (areas < area * 8)
    return ~on_face.any(1) & (found[:, 2] >= _LEAST_WIDTH)
