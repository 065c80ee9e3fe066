"""The learned descriptor: what a small network sees in an aligned face."""

from mien.bundle import Bundle
from mien.geometry import Array, compose, square_frame
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend

CROP = 64

# No more than the tight training crops show, so that a face looks the same in a full photo.
_VIEW = square_frame(0, -0.055, 0.85)


def descriptor_frames(face_frames: Array) -> Array:
    return compose(face_frames, _VIEW)


class Descriptor:
    def __init__(self, bundle: Bundle, backend: Backend = CPU) -> None:
        self._network = backend.network(bundle.network("descriptor"))

    def __call__(self, picture: Pyramid, face_frames: Array, yaws: Array) -> Array:
        """Every face is shown turned to the left, so that its mirror image gets the same answer."""
        frames = descriptor_frames(face_frames)
        for index, yaw in enumerate(yaws.tolist()):
            if yaw > 0:
                frames[index, :, 0] *= -1
        return self._network(picture.crops(frames, CROP))[0]
