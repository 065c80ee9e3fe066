"""The learned descriptor: what a small network sees in an aligned face."""

from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Array, compose, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend

CROP = 64

# No more than the tight training crops show, so that a face looks the same in a full photo.
_VIEW = square_affine(0, -0.055, 0.85)


def descriptor_affines(face_affines: Array) -> Array:
    return compose(face_affines, _VIEW)


class Descriptor:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("descriptor"))

    def __call__(self, picture: Pyramid, faces: Faces) -> Array:
        """Every face is shown turned to the left, so that its mirror image gets the same answer."""
        affines = descriptor_affines(faces.affines)
        for index, yaw in enumerate(faces.angles[:, 0].tolist()):
            if yaw > 0:
                affines[index, :, 0] *= -1
        return self._network(picture.crops(affines, CROP))[0]
