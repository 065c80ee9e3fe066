"""The shape teacher. It learns landmarks and angles from the few faces that have them, and labels all the others."""

import numpy as np
import torch
from torch import Tensor, nn

from mien.geometry import Array, affine_side, apply, compose, overlaps, square_affine
from mien.kernels.boxes import face_boxes
from mien.landmarks import MIRRORED
from mien.training.networks.bank import Sampler, augment, on_device, seen_angles, seen_shapes
from mien.training.networks.faces import CROPS, LEAST_OVERLAP, UNBOXED, FaceTable, PseudoLabels
from mien.training.networks.loop import Schedule, begin, infer
from mien.training.networks.teacher import Teacher, in_batches
from mien.training.runner import Runner
from mien.training.settings import SHAPE_TEACHER

_DEGREES_PER_UNIT = 30
_CROP = 168
_WIDER_MIRROR = square_affine(0, 0, 1.05) * np.array([-1, 1, 1], np.float32)


class Votes(nn.Module):
    """Each cell of a grid says where every landmark is and how well it knows; the answer is the weighted mean."""

    def __init__(self, channels: int, cells: int, points: int) -> None:
        super().__init__()
        self.head = nn.Conv2d(channels, 3 * points, 1)
        self.head.weight.data *= 0.1
        ticks = (torch.arange(cells) + 0.5) / cells - 0.5
        self.centres = nn.Buffer(torch.stack(torch.meshgrid(ticks, ticks, indexing="xy")).view(1, 2, 1, -1))
        self.shape = -1, 3, points, cells * cells

    def forward(self, grid: Tensor) -> Tensor:
        """(n, channels, cells, cells) to (n, 2 × points)."""
        logits, offsets = self.head(grid).float().reshape(self.shape).split([1, 2], 1)
        return ((0.05 * offsets + self.centres) * logits.softmax(3)).sum(3).transpose(1, 2).flatten(1)


class ShapeTeacher(Teacher):
    def __init__(self, name: str, points: int) -> None:
        super().__init__(name)
        self.votes = Votes(self.width, _CROP // self.patch, points)
        self.angles = nn.Linear(self.width, 2)

    def forward(self, crops: Tensor) -> Tensor:
        """For each crop: yaw and pitch, then the points."""
        tokens = self.tokens(crops)
        grid = tokens.transpose(1, 2).unflatten(2, (_CROP // self.patch, -1))
        return torch.cat([_DEGREES_PER_UNIT * self.angles(tokens.mean(1)).float(), self.votes(grid)], 1)


class PseudoLabeller:
    def __init__(self, faces: FaceTable, runner: Runner) -> None:
        self.faces = faces
        self.shapes = faces.pseudo.shapes
        self.owners = on_device(faces.owners)
        self.schedule = begin(runner, "shape teacher", SHAPE_TEACHER)
        self.teacher = ShapeTeacher(runner.plan.shape_teacher, len(faces.template))

    def run(self) -> PseudoLabels:
        """Angles wait for a second round, since the faces that have them must first be found."""
        faces = self.faces
        self.learn("Shape teacher", {}, self.schedule.part("landmarks", 0.4))
        self.settle(faces.of(*UNBOXED, "pointing04"), passes=6)
        self.learn("Shape teacher, with angles", SHAPE_TEACHER.pose_batch, self.schedule.part("angles", 0.6))
        self.settle(faces.of("wider", "aflw2000"), passes=2)
        self.settle(faces.of(*CROPS, *UNBOXED, "pointing04"), passes=1)
        return self.label()

    def learn(self, title: str, posed: dict[str, int], schedule: Schedule) -> None:
        faces = self.faces
        split = sum(SHAPE_TEACHER.batch.values())
        draw = Sampler((faces.of(name), count) for name, count in (SHAPE_TEACHER.batch | posed).items())
        shapes, aligned = on_device(self.shapes), on_device(faces.align(self.shapes))
        mirror = on_device(MIRRORED)
        labels = (faces.sample(face).face for face in range(len(shapes)))
        angles = on_device(np.array([[face.get("yaw", 0), face.get("pitch", 0)] for face in labels], float))

        def batch_loss() -> Tensor:
            drawn = draw()
            count = len(drawn)
            affines = augment.vary(aligned[drawn], 1.3 + 2.7 * augment.chance(0.3, count))
            coarsen = augment.chance(0.3, count).long() + augment.chance(0.2, count)
            crops = faces.bank.crops(self.owners[drawn], affines, _CROP, coarsen, augment.tight_windows(count, 0.2))
            output = infer(self.teacher, augment.degrade(augment.occlude(crops, 0.35)))
            misses = output[:, 2:].view(count, -1, 2) - seen_shapes(affines, shapes[drawn], mirror)
            turns = output[:, :2] - seen_angles(affines, angles[drawn])
            return 100 * misses[:split].norm(dim=-1).mean() + 0.002 * turns[split:].abs().sum()

        self.teacher.learn(title, batch_loss, SHAPE_TEACHER.rate, schedule)

    def ask(self, which: Array, affines: Array) -> tuple[Array, Array]:
        """The landmarks in the pictures, and the angles in the crops."""
        pictures, views = self.owners[on_device(which)], on_device(affines)

        def answer(rows: Tensor) -> Tensor:
            return infer(self.teacher, self.faces.bank.crops(pictures[rows], views[rows], _CROP))

        output = in_batches(answer, on_device(np.arange(len(which)))).cpu().numpy()
        return apply(affines, output[:, 2:].reshape(len(which), -1, 2)), output[:, :2]

    def settle(self, which: Array, passes: int) -> None:
        for _ in range(passes):
            self.shapes[which] = self.ask(which, self.faces.align(self.shapes[which]))[0]

    def label(self) -> PseudoLabels:
        """The mean of the answers for each face and for its mirror image."""
        faces = self.faces
        which = np.flatnonzero(self.faces.clear)
        affines = faces.align(self.shapes[which])
        straight, angles = self.ask(which, affines)
        mirrored, mirrored_angles = self.ask(which, compose(affines, _WIDER_MIRROR))
        pseudo = faces.pseudo
        mirrored = mirrored[:, MIRRORED]
        pseudo.shapes[which] = (straight + mirrored) / 2
        pseudo.angles[which] = (angles + mirrored_angles * (-1, 1)) / 2
        pseudo.uncertainties[which] = np.linalg.norm(straight - mirrored, axis=2).mean(1) / affine_side(affines)
        for face in faces.of("wider"):
            if overlaps(face_boxes(pseudo.shapes[face, None]), faces.boxes[face, None]) < LEAST_OVERLAP:
                pseudo.uncertainties[face] = np.inf
        faces.keep_true_landmarks()
        return pseudo
