"""The start shape: a small network's answer to "where are the landmarks in this crop?"."""

import numpy as np

from mien.aam.scheme import Scheme
from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Aligner, Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import follow
from mien.kernels.backend import CPU, Backend
from mien.kernels.boxes import box_affines

CROP = 64

_MOST_PASSES = 3
# The network is asked again while its answer lies further than this share of the crop from where it expects a face.
_SETTLED = 0.08
_HOPELESS_LOGIT = -1.0


class StartShape:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("start"))
        template = bundle.arrays("template")
        self.template, self.scheme = template["points"], Scheme(template["points"], template["to_ibug"])
        self.align = Aligner(self.template)
        self._template_box = self.scheme.boxes(self.template[None])[0]
        sizes = {"shapes": self.template.shape, "affines": (2, 3), "face_logits": (), "log_errors": (), "turns": (2,)}
        self.nothing = Faces(**{name: np.empty((0, *size), np.float32) for name, size in sizes.items()})

    def affines(self, boxes: Array) -> Array:
        return box_affines(np.ascontiguousarray(boxes, np.float32), self._template_box)

    def __call__(self, picture: Pyramid, affines: Array, passes: int = _MOST_PASSES) -> Faces:
        """Find the landmarks near each of (n, 2, 3) affines."""
        if not len(affines):
            return self.nothing
        (output,) = self._network(picture.crops(affines, CROP))
        shapes, aligned, drifts = follow(affines, output, self.align.solver)
        guesses = {"face_logits": output[:, 0], "log_errors": output[:, 1], "turns": output[:, 2:4]}
        starts = Faces(shapes=shapes, affines=aligned, **guesses)
        hopes = zip(drifts.tolist(), starts.face_logits.tolist(), strict=True)
        again = [row for row, (drift, logit) in enumerate(hopes) if drift > _SETTLED and logit > _HOPELESS_LOGIT]
        if again and passes > 1:
            for name, better in vars(self(picture, starts.affines[again], passes - 1)).items():
                getattr(starts, name)[again] = better
        return starts
