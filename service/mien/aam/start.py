"""The start shape: a small network's answer to "where are the landmarks in this crop?"."""

from typing import NamedTuple

import numpy as np

from mien.aam.scheme import Scheme
from mien.bundle import Bundle
from mien.geometry import Aligner, Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.boxes import box_frames
from mien.kernels.frames import follow

CROP = 64

_MOST_PASSES = 3
# The network is asked again while its answer lies further than this share of the crop from where it expects a face.
_SETTLED = 0.08
_HOPELESS_LOGIT = -1.0


class Starts(NamedTuple):
    shapes: Array  # (n, landmarks, 2) in image pixels
    frames: Array  # (n, 2, 3) aligned to the shapes
    face_logits: Array  # (n,) is there a face in the crop?
    log_errors: Array  # (n,) how far off the network expects to be
    turns: Array  # (n, 2) its guess at yaw and pitch

    def select(self, which: Array | list[int] | slice) -> "Starts":
        return Starts(*[part[which] for part in self])

    def first(self, count: int) -> "Starts":
        return self if len(self.shapes) <= count else self.select(slice(count))

    def joined(self, *others: "Starts") -> "Starts":
        groups = [group for group in (self, *others) if len(group.shapes)] or [self]
        return groups[0] if len(groups) == 1 else Starts(*map(np.concatenate, zip(*groups, strict=True)))


class StartShape:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("start"))
        template = bundle.arrays("template")
        self.template, self.scheme = template["points"], Scheme(template["points"], template["to_ibug"])
        self.align = Aligner(self.template)
        self._template_box = self.scheme.boxes(self.template[None])[0]
        self.nothing = Starts(
            *(np.empty((0, *shape), np.float32) for shape in (self.template.shape, (2, 3), (), (), (2,)))
        )

    def frames(self, boxes: Array) -> Array:
        return box_frames(np.ascontiguousarray(boxes, np.float32), self._template_box)

    def __call__(self, picture: Pyramid, frames: Array, passes: int = _MOST_PASSES) -> Starts:
        """Find the landmarks near each of (n, 2, 3) frames."""
        if not len(frames):
            return self.nothing
        (output,) = self._network(picture.crops(frames, CROP))
        shapes, aligned, drifts = follow(frames, output, self.align.solver)
        starts = Starts(shapes, aligned, output[:, 0], output[:, 1], output[:, 2:4])
        again = [i for i, drift in enumerate(drifts.tolist()) if drift > _SETTLED and output[i, 0] > _HOPELESS_LOGIT]
        if again and passes > 1:
            for part, better in zip(starts, self(picture, aligned[again], passes - 1), strict=True):
                part[again] = better
        return starts
