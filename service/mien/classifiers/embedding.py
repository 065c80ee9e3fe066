"""The identity embedding: a unit vector that changes little between views of one person."""

import numpy as np

from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Array, compose, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend

CROP, LENGTH = 64, 128

_VIEW = square_affine(0, -0.08, 1.0)  # with the hairline and the ears
# A face that is turned less than this is seen from both sides.
FRONTAL_YAW = 20


def embedding_affines(affines: Array, mirrored: Array) -> Array:
    views = compose(affines, _VIEW)
    views[mirrored, :, 0] *= -1
    return views


class EmbeddingNetwork:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("embedding"))

    def __call__(self, picture: Pyramid, faces: Faces) -> Array:
        """Like the descriptor, it sees a face turned to the left."""
        yaws = faces.angles[:, 0]
        frontal = np.flatnonzero(abs(yaws) < FRONTAL_YAW)
        views = (
            embedding_affines(faces.affines, yaws > 0),
            embedding_affines(faces.affines[frontal], yaws[frontal] <= 0),
        )
        (vectors,) = self._network(picture.crops(np.concatenate(views), CROP))
        vectors[frontal] += vectors[len(faces) :]
        return vectors[: len(faces)] / (np.linalg.norm(vectors[: len(faces)], axis=1, keepdims=True) + 1e-9)
