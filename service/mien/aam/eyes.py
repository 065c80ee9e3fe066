"""A close look at each eye by itself: its lids, its iris and how open it is, and from those the gaze."""

import numpy as np

from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.eyes import EYE_VIEW, eye_affines, read_eyes

CROP = 32


class EyeReader:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("eyes"))
        self._eyeball = bundle.arrays("eyeball")["centre"]

    def __call__(
        self, picture: Pyramid, affines: Array, shapes: Array, angles: Array, looks: list[Array | None]
    ) -> tuple[Array, Array, Array]:
        """As `read_eyes`, for iBUG's landmarks. It fills in the `looks`, its network's answers, that are None."""
        eyes = eye_affines(affines, shapes, EYE_VIEW)
        if due := [row for row, look in enumerate(looks) if look is None]:
            wanted = eyes if len(due) == len(looks) else eyes.reshape(-1, 2, 2, 3)[due].reshape(-1, 2, 3)
            (outputs,) = self._network(picture.crops(wanted, CROP))
            for index, row in enumerate(due):
                looks[row] = outputs[2 * index : 2 * index + 2]
        return read_eyes(np.concatenate(looks), eyes, angles, self._eyeball)  # type: ignore[arg-type]
