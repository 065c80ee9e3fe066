"""A close look at each eye by itself: its lids, its iris and how open it is, and from those the gaze."""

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

    def __call__(self, picture: Pyramid, affines: Array, shapes: Array, angles: Array) -> tuple[Array, Array, Array]:
        """As `read_eyes`, for faces with iBUG's landmarks."""
        eyes = eye_affines(affines, shapes, EYE_VIEW)
        (outputs,) = self._network(picture.crops(eyes, CROP))
        return read_eyes(outputs, eyes, angles, self._eyeball)
